<?xml version="1.0"?>
<!-- A rank's shared memory breaks. Its messages move to the network, and the job never restarts. -->
<scenario name="failover from shared memory" version="1">
  <job program="${shipped}/scenarios/programs/survivor" args="${checkpoint} 20 5 0.001 16" n="2" nodes="1"
       platform="${shipped}/platforms/fat-tree.xml" timeout="5min"/>
  <fault kind="break" transport="shm" rank="1" during="checkpoint" version="10"/>
  <expect metric="failovers" above="0"/>
  <expect same-as-fault-free="^digest"/>
</scenario>
