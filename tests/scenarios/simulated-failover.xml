<?xml version="1.0"?>
<!-- A host loses its first rail for good. Its messages move to the second, and the job never restarts. -->
<scenario name="failover to a second rail" version="1">
  <job program="${shipped}/scenarios/programs/survivor" args="${checkpoint} 20 5 0.001 16" n="4" nodes="4"
       platform="${shipped}/platforms/fat-tree.xml" rails="2" timeout="5min"/>
  <fault kind="cut" host="node-1" rail="0" at="3ms"/>
  <expect metric="failovers" above="0"/>
  <expect same-as-fault-free="^digest"/>
</scenario>
