<?xml version="1.0"?>
<!-- Two ranks on one host bounce messages of 1 KiB to 256 KiB. An eager message is copied twice, and a larger one
     once, after a handshake. The best limit lies where the second copy costs as much as the handshake. -->
<scenario name="which eager limit" version="1">
  <sweep name="limit" values="1KiB 4KiB 8KiB 16KiB 64KiB 256KiB"/>
  <job program="programs/traffic" args="ladder 262144 100" n="2" nodes="1"
       platform="../platforms/two-socket.xml" compute="declared"/>
  <param name="shm.eager_limit" value="${limit}"/>
  <minimize metric="makespan"/>
</scenario>
