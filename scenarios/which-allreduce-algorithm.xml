<?xml version="1.0"?>
<!-- 64 ranks sum a vector of 1 MiB. The ring and Rabenseifner's algorithm move the fewest bytes, but the ring
     takes 126 rounds. Recursive doubling takes the fewest, and so wins for a short vector: set bytes to 512. -->
<scenario name="which allreduce algorithm" version="1">
  <sweep name="bytes" values="1048576"/>
  <sweep name="algorithm" values="recursive_doubling rabenseifner ring reduce_bcast"/>
  <job program="programs/traffic" args="allreduce ${bytes} 4" n="64" platform="../platforms/fat-tree.xml"
       compute="declared"/>
  <param name="coll.allreduce" value="${algorithm}"/>
  <minimize metric="makespan"/>
</scenario>
