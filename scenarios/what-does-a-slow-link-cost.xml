<?xml version="1.0"?>
<!-- 16 ranks swap 1 MiB with their neighbours, and one host's link is slow. Each rank waits for the next, so all
     go at that link's pace. -->
<scenario name="what does a slow link cost" version="1">
  <sweep name="speed" values="1 0.5 0.1"/>
  <job program="programs/traffic" args="neighbours 1048576 20" n="16" platform="../platforms/storage-cluster.xml"
       compute="declared"/>
  <fault kind="slow" link="storage-cluster_link_3" factor="${speed}" at="0"/>
  <minimize metric="makespan"/>
</scenario>
