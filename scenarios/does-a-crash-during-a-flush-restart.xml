<?xml version="1.0"?>
<!-- A regression test to copy. A node crashes halfway through flushing version 20, which by then is whole in
     scratch and guarded by XOR. So that version, not the last one flushed, must come back, rebuilt from the
     other nodes. Run it with `doppel test`. -->
<scenario name="does a crash during a flush restart" version="1">
  <job program="programs/survivor" args="${checkpoint} 40 5 0.01 64" n="4" nodes="4"
       platform="../platforms/fat-tree.xml" restarts="1" compute="declared"/>
  <checkpoint mode="async" redundancy="xor"/>
  <fault kind="crash" host="node-2" during="flush" version="20"/>
  <expect outcome="completed"/>
  <expect restored-version="20" restored-level="xor"/>
  <expect same-as-fault-free="^digest"/>
</scenario>
