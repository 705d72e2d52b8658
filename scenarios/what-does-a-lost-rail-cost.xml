<?xml version="1.0"?>
<!-- 16 ranks swap 1 MiB with their neighbours, and one host loses its first rail for two seconds. With one rail
     the job waits that long. With two it fails over in about a millisecond. -->
<scenario name="what does a lost rail cost" version="1">
  <sweep name="rails" values="1 2"/>
  <job program="programs/traffic" args="neighbours 1048576 20" n="16" rails="${rails}"
       platform="../platforms/storage-cluster.xml" compute="declared"/>
  <fault kind="cut" host="node-3" rail="0" at="1ms" for="2s"/>
  <minimize metric="makespan"/>
</scenario>
