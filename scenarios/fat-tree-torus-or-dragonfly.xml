<?xml version="1.0"?>
<!-- An all-to-all among 64 hosts, on three networks with the same links. For another pattern, set the job's
     args to "neighbours 65536 20" or "allreduce 1048576 4". -->
<scenario name="fat tree, torus or dragonfly" version="1">
  <sweep name="network" values="fat-tree torus dragonfly"/>
  <job program="programs/traffic" args="alltoall 65536 1" n="64" platform="../platforms/${network}.xml"
       compute="declared"/>
  <minimize metric="makespan"/>
</scenario>
