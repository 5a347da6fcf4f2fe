<?xml version="1.0" encoding="UTF-8"?>
<!-- A dataset's zone says how long its days are. The names of its folders are in UTC all the same. -->
<datasets>
  <!-- The site opened at 22:00 on 14 June. No coordinator waits for an earlier hour. -->
  <dataset name="clicks" frequency="${coord:hours(1)}" initial-instance="2025-06-14T20:00Z" timezone="Europe/Amsterdam">
    <uri-template>${home}/data/clicks/${YEAR}/${MONTH}/${DAY}/${HOUR}</uri-template>
  </dataset>

  <!-- The same folders, once Hive knows them. -->
  <dataset name="partitions" frequency="${coord:hours(1)}" initial-instance="2025-06-14T20:00Z" timezone="Europe/Amsterdam">
    <uri-template>${home}/data/clicks/${YEAR}/${MONTH}/${DAY}/${HOUR}</uri-template>
    <done-flag>_IN_HIVE</done-flag>
  </dataset>

  <!-- Made at local midnight, when the date in UTC is still that of the day that has ended. -->
  <dataset name="totals" frequency="${coord:days(1)}" initial-instance="2025-06-14T22:00Z" timezone="Europe/Amsterdam">
    <uri-template>${home}/totals/${YEAR}-${MONTH}-${DAY}</uri-template>
  </dataset>
</datasets>
