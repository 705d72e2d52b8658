<?xml version="1.0"?>
<!-- Four hours' work on 16 nodes, with a checkpoint of 16 GB a rank every ten minutes. In async mode the flush
     runs beside the program, so the slower the file system, the more that saves. -->
<scenario name="sync or async" version="1">
  <sweep name="file-system" values="1GBps 10GBps"/>
  <sweep name="mode" values="sync async"/>
  <job program="programs/stand_in" args="${checkpoint} 14400 600" nodes="16"
       platform="../platforms/storage-cluster.xml" disk-bandwidth="shared=${file-system}"
       checkpoint-size="16GB" mtbf="4d" restarts="1000" downtime="2min" compute="declared"/>
  <checkpoint mode="${mode}" redundancy="xor" scratch_versions="1" max_versions="1"/>
  <repeat seeds="8"/>
  <minimize metric="makespan"/>
</scenario>
