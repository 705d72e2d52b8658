<?xml version="1.0"?>
<!-- Two hosts are lost at once, which XOR does not bear. -->
<scenario name="restart from persistent" version="1">
  <job program="${shipped}/scenarios/programs/survivor" args="${checkpoint} 20 5 0.001 16" n="4" nodes="4"
       platform="${shipped}/platforms/fat-tree.xml" restarts="1" timeout="5min"/>
  <checkpoint mode="sync" redundancy="xor"/>
  <fault kind="crash" host="node-1 node-2" during="checkpoint" version="15"/>
  <expect restored-version="10" restored-level="persistent"/>
  <expect metric="restarts" equals="1"/>
  <expect same-as-fault-free="^digest"/>
</scenario>
