<?xml version="1.0"?>
<!-- Remote calls to a server on a port, from its own host and from another. -->
<scenario name="ping over remote calls" version="1">
  <job program="programs/ping" args="20" n="3" nodes="2" platform="../platforms/fat-tree.xml" timeout="1min"
       compute="declared"/>
  <expect outcome="completed"/>
  <expect output-contains="rank 1: 20 pongs from the server at node-0:4000"/>
  <expect output-contains="rank 2: 20 pongs from the server at node-0:4000"/>
</scenario>
