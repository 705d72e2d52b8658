<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<!-- 64 single-core hosts on a 4 by 4 by 4 torus, with no switch. Every link is 100 Gb/s in each direction. -->
<platform version="4.1">
  <cluster id="torus" prefix="node-" suffix="" radical="0-63" speed="10Gf"
           bw="12.5GBps" lat="1us" sharing_policy="SPLITDUPLEX"
           topology="TORUS" topo_parameters="4,4,4"/>
</platform>
