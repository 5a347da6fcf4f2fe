<?xml version="1.0" encoding="UTF-8"?>
<datasets>
  <dataset name="raw-orders" frequency="${coord:hours(1)}" initial-instance="${firstHour}" timezone="UTC">
    <uri-template>${data}/raw/${YEAR}-${MONTH}-${DAY}/${HOUR}</uri-template>
  </dataset>

  <dataset name="clean-orders" frequency="${coord:hours(1)}" initial-instance="${firstHour}" timezone="UTC">
    <uri-template>${data}/clean/${YEAR}-${MONTH}-${DAY}/${HOUR}</uri-template>
  </dataset>

  <dataset name="sales-reports" frequency="${coord:hours(6)}" initial-instance="${firstReport}" timezone="UTC">
    <uri-template>${data}/reports/${YEAR}-${MONTH}-${DAY}/${HOUR}</uri-template>
  </dataset>

  <dataset name="bank-rates" frequency="${coord:days(1)}" initial-instance="${firstDay}" timezone="UTC">
    <uri-template>${data}/inbox/rates-${YEAR}-${MONTH}-${DAY}.csv</uri-template>
    <done-flag/>
  </dataset>
</datasets>
