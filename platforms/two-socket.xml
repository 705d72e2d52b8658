<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<!-- 64 hosts on one switch, at 100 Gb/s in each direction. Each has two sockets of four cores, with a NUMA node
     and an L3 cache in each socket and two hardware threads in each core. -->
<platform version="4.1">
  <cluster id="two-socket" prefix="node-" suffix="" radical="0-63" speed="10Gf" core="8"
           bw="12.5GBps" lat="1us" sharing_policy="SPLITDUPLEX">
    <prop id="topology" value="package:2 numa:1 l3cache:1 core:4 pu:2"/>
  </cluster>
</platform>
