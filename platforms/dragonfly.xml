<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<!-- 64 single-core hosts on a dragonfly: 4 groups of 4 routers, with 4 hosts on each router. Every link is
     100 Gb/s in each direction, and four of them join each pair of groups. -->
<platform version="4.1">
  <cluster id="dragonfly" prefix="node-" suffix="" radical="0-63" speed="10Gf"
           bw="12.5GBps" lat="1us" sharing_policy="SPLITDUPLEX"
           topology="DRAGONFLY" topo_parameters="4,4;1,1;4,1;4"/>
</platform>
