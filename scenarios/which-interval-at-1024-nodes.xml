<?xml version="1.0"?>
<!-- A day's work on 1024 nodes that each fail once a year, so that the job meets a crash every 8.6 hours. A
     checkpoint or a restart takes a minute. Daly's closed form gives 96,628 s, 92,570 s and 98,821 s. -->
<scenario name="which checkpoint interval at 1024 nodes" version="1">
  <sweep name="interval" values="600 1800 7200"/>
  <job program="programs/stand_in" args="${checkpoint} 86400 ${interval}" nodes="1024"
       platform="../platforms/storage-cluster.xml" checkpoint-time="60s" restart-time="60s"
       mtbf="1y" restarts="1000" downtime="2min" compute="declared"/>
  <checkpoint mode="sync" redundancy="none" scratch_versions="1" max_versions="1"/>
  <repeat seeds="12"/>
  <minimize metric="makespan"/>
</scenario>
