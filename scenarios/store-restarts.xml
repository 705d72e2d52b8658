<?xml version="1.0"?>
<!-- A replica dies in the second checkpoint. The job restarts from the first, and no write is lost. -->
<scenario name="a replicated store restarts" version="1">
  <job program="programs/store" args="${checkpoint} 60 20" n="4" nodes="4" platform="../platforms/fat-tree.xml"
       restarts="1" timeout="1min" compute="declared"/>
  <checkpoint mode="sync" redundancy="xor"/>
  <fault kind="kill" rank="1" during="checkpoint" version="40"/>
  <expect outcome="completed"/>
  <expect restored-version="20"/>
  <expect same-as-fault-free="^digest"/>
</scenario>
