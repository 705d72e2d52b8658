<?xml version="1.0"?>
<!-- Pairs of ranks both send before they receive. Without buffering that is a deadlock, and is found at once. -->
<scenario name="deadlock" version="1">
  <job program="planted" args="buffering buggy" n="4" platform="${shipped}/platforms/fat-tree.xml" unbuffered="true"/>
  <expect outcome="deadlock" exit-status="111"/>
  <expect metric="makespan" below="1s"/>
</scenario>
