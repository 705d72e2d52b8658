<?xml version="1.0"?>
<!-- A rank dies halfway through version 15. Its files stay, so version 10 comes from scratch. -->
<scenario name="restart from scratch" version="1">
  <job program="${shipped}/scenarios/programs/survivor" args="${checkpoint} 20 5 0.001 16" n="4" nodes="4"
       platform="${shipped}/platforms/fat-tree.xml" restarts="1" timeout="5min"/>
  <checkpoint mode="sync" redundancy="none"/>
  <fault kind="kill" rank="1" during="checkpoint" version="15"/>
  <expect restored-version="10" restored-level="scratch"/>
  <expect metric="restarts" equals="1"/>
  <expect same-as-fault-free="^digest"/>
</scenario>
