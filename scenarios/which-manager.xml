<?xml version="1.0"?>
<!-- Two resource managers serve the same stream of parallel jobs on eight hosts, three of which crash. First
     come, first served leaves hosts idle while a wide job waits; backfilling lends them to short jobs. -->
<scenario name="which manager" version="1">
  <sweep name="manager" values="fcfs backfill"/>
  <job program="programs/manager_${manager}" args="task_stream 40 8 600" n="1" nodes="9"
       platform="../platforms/fat-tree.xml" on-failure="continue" compute="declared"/>
  <fault kind="crash" host="node-1" at="40min"/>
  <fault kind="crash" host="node-4" at="80min"/>
  <fault kind="crash" host="node-2" at="120min"/>
  <metric name="turnaround" pattern="mean turnaround ([0-9.e+]+)"/>
  <metric name="reruns" pattern="([0-9]+) reruns"/>
  <repeat seeds="8"/>
  <minimize metric="turnaround"/>
</scenario>
