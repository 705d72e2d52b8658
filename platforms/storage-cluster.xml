<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<!-- 1024 single-core hosts on one switch, at 100 Gb/s in each direction. Each has an NVMe drive, and all share a
     file system that takes 5 GB/s: as much as three of those drives. -->
<platform version="4.1">
  <cluster id="storage-cluster" prefix="node-" suffix="" radical="0-1023" speed="10Gf"
           bw="12.5GBps" lat="1us" sharing_policy="SPLITDUPLEX">
    <prop id="doppel.storage.local_read" value="3GBps"/>
    <prop id="doppel.storage.local_write" value="1.7GBps"/>
    <prop id="doppel.storage.shared_read" value="5GBps"/>
    <prop id="doppel.storage.shared_write" value="5GBps"/>
  </cluster>
</platform>
