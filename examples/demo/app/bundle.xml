<?xml version="1.0" encoding="UTF-8"?>
<!-- Each coordinator waits for what the one before it writes. -->
<bundle-app xmlns="uri:oozie:bundle:0.2" name="orders">
  <coordinator name="orders-ingest">
    <app-path>ingest</app-path>
  </coordinator>

  <coordinator name="orders-clean">
    <app-path>clean</app-path>
  </coordinator>

  <coordinator name="sales-report">
    <app-path>report</app-path>
  </coordinator>
</bundle-app>
