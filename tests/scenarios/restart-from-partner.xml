<?xml version="1.0"?>
<!-- A host's scratch is lost, and its partner has a copy. -->
<scenario name="restart from partner" version="1">
  <job program="${shipped}/scenarios/programs/survivor" args="${checkpoint} 20 5 0.001 16" n="4" nodes="4"
       platform="${shipped}/platforms/fat-tree.xml" restarts="1" timeout="5min"/>
  <checkpoint mode="sync" redundancy="partner"/>
  <fault kind="crash" host="node-1" during="checkpoint" version="15"/>
  <expect restored-version="10" restored-level="partner"/>
  <expect metric="restarts" equals="1"/>
  <expect same-as-fault-free="^digest"/>
</scenario>
