<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<!-- 64 single-core hosts on a two-level fat tree: 8 leaf switches of 8 hosts each, under 4 spine switches, so
     traffic that leaves a leaf is oversubscribed 2:1. Every link is 100 Gb/s in each direction. -->
<platform version="4.1">
  <cluster id="fat-tree" prefix="node-" suffix="" radical="0-63" speed="10Gf"
           bw="12.5GBps" lat="1us" sharing_policy="SPLITDUPLEX"
           topology="FAT_TREE" topo_parameters="2;8,8;1,4;1,1"/>
</platform>
