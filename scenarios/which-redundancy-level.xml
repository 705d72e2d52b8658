<?xml version="1.0"?>
<!-- Four hours' work on 16 nodes, which crash singly and in racks of two. A checkpoint goes to scratch every ten
     minutes, and on to the file system every two hours. A crash that the redundancy cannot mend goes back to
     that copy. Only Reed-Solomon outlives the loss of two neighbours. -->
<scenario name="which redundancy level" version="1">
  <sweep name="redundancy" values="none partner xor rs"/>
  <job program="programs/stand_in" args="${checkpoint} 14400 600" nodes="16"
       platform="../platforms/storage-cluster.xml" checkpoint-size="8GB"
       mtbf="2d" rack-mtbf="2d" rack-size="2" restarts="1000" downtime="2min" compute="declared"/>
  <checkpoint mode="sync" redundancy="${redundancy}" persistent_interval="2h"
              scratch_versions="1" max_versions="1"/>
  <repeat seeds="20"/>
  <minimize metric="makespan"/>
</scenario>
