<?xml version="1.0" encoding="UTF-8"?>
<datasets>
  <!-- Where the supplier writes, ending with _SUCCESS. -->
  <dataset name="inbox" frequency="${coord:days(1)}" initial-instance="2025-01-01T06:00Z" timezone="UTC">
    <uri-template>${home}/data/inbox/${YEAR}-${MONTH}-${DAY}</uri-template>
  </dataset>

  <dataset name="accepted" frequency="${coord:days(1)}" initial-instance="2025-01-01T06:00Z" timezone="UTC">
    <uri-template>${home}/data/accepted/${YEAR}-${MONTH}-${DAY}</uri-template>
  </dataset>
</datasets>
