<?xml version="1.0"?>
<!-- The first of three replicas dies in the second checkpoint. The client fails over, and no write is lost. -->
<scenario name="a replicated store fails over" version="1">
  <job program="programs/store" args="${checkpoint} 60 20" n="4" nodes="4" platform="../platforms/fat-tree.xml"
       on-failure="continue" timeout="1min" compute="declared"/>
  <checkpoint mode="sync" redundancy="xor"/>
  <fault kind="kill" rank="1" during="checkpoint" version="40"/>
  <expect outcome="completed"/>
  <expect output-contains="rank 0 fails over from replica 1"/>
  <expect same-as-fault-free="^digest"/>
</scenario>
