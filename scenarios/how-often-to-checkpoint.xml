<?xml version="1.0"?>
<!-- A day's work on 32 hosts: 480 steps of 3 minutes. Each host crashes once in 8 days on average, so the job
     meets a crash every 6 hours. Checkpointing too often wastes time on storage, too seldom on work done twice. -->
<scenario name="how often to checkpoint" version="1">
  <sweep name="every" values="2 5 15 45 120"/>
  <job program="programs/heat" args="${checkpoint} 128 480 ${every} 180" n="32"
       platform="../platforms/fat-tree.xml" checkpoint-size="32GB"
       mtbf="8d" restarts="1000" downtime="2min" compute="declared"/>
  <checkpoint mode="sync" redundancy="none" max_versions="2" scratch_versions="2"/>
  <repeat seeds="16"/>
  <minimize metric="makespan"/>
</scenario>
