<?xml version="1.0"?>
<!-- A host crashes while a token goes round. The survivors hear of it, and close the ring. -->
<scenario name="a token ring outlives a host" version="1">
  <job program="programs/ring" args="100 0.005" n="4" nodes="4" platform="../platforms/fat-tree.xml"
       on-failure="continue" timeout="1min" compute="declared"/>
  <fault kind="crash" host="node-2" at="200ms"/>
  <expect outcome="completed"/>
  <expect output-contains="rank 1 closes the ring over rank 2"/>
  <expect output-contains="the token made 100 hops"/>
  <expect metric="restarts" equals="0"/>
</scenario>
