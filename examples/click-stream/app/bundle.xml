<?xml version="1.0" encoding="UTF-8"?>
<!-- The daily work. The dataset of totals makes the second coordinator follow the first. -->
<bundle-app xmlns="uri:oozie:bundle:0.2" name="click-stream-daily">
  <coordinator name="aggregate">
    <app-path>${home}/app/aggregate</app-path>
  </coordinator>

  <coordinator name="publish">
    <app-path>${home}/app/publish</app-path>
  </coordinator>
</bundle-app>
