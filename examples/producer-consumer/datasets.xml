<?xml version="1.0" encoding="UTF-8"?>
<!-- Both coordinators include this. With no done-flag, an hour is there once its folder has _SUCCESS. -->
<datasets>
  <dataset name="readings" frequency="${coord:hours(1)}" initial-instance="${start}" timezone="UTC">
    <uri-template>${data}/${YEAR}-${MONTH}-${DAY}/${HOUR}</uri-template>
  </dataset>
</datasets>
