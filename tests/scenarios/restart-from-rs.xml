<?xml version="1.0"?>
<!-- Two hosts are lost at once, which Reed-Solomon bears. -->
<scenario name="restart from rs" version="1">
  <job program="${shipped}/scenarios/programs/survivor" args="${checkpoint} 20 5 0.001 16" n="4" nodes="4"
       platform="${shipped}/platforms/fat-tree.xml" restarts="1" timeout="5min"/>
  <checkpoint mode="sync" redundancy="rs" parity="2"/>
  <fault kind="crash" host="node-1 node-2" during="checkpoint" version="15"/>
  <expect restored-version="10" restored-level="rs"/>
  <expect metric="restarts" equals="1"/>
  <expect same-as-fault-free="^digest"/>
</scenario>
