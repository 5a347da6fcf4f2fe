<?xml version="1.0" encoding="UTF-8"?>
<!-- One coordinator writes a reading each hour. The other adds up each two hours, as soon as both are there. -->
<bundle-app xmlns="uri:oozie:bundle:0.2" name="producer-consumer">
  <coordinator name="producer">
    <app-path>producer</app-path>
  </coordinator>

  <coordinator name="consumer">
    <app-path>consumer</app-path>
  </coordinator>
</bundle-app>
