<?xml version="1.0" encoding="UTF-8"?>
<!-- Each evening, waits up to two hours for the day's file of orders. -->
<coordinator-app xmlns="uri:oozie:coordinator:0.5" name="cloud-round-trip"
                 frequency="${coord:days(1)}" start="${start}" end="${end}" timezone="UTC">
  <controls>
    <timeout>120</timeout>
  </controls>

  <datasets>
    <dataset name="orders" frequency="${coord:days(1)}" initial-instance="${start}" timezone="UTC">
      <uri-template>${home}/inbox/orders-${YEAR}-${MONTH}-${DAY}.csv</uri-template>
      <!-- Empty: the file itself is the sign. -->
      <done-flag/>
    </dataset>
  </datasets>

  <input-events>
    <data-in name="today" dataset="orders">
      <instance>${coord:current(0)}</instance>
    </data-in>
  </input-events>

  <action>
    <workflow>
      <app-path>${home}/app</app-path>
      <configuration>
        <property>
          <name>orders</name>
          <value>${coord:dataIn('today')}</value>
        </property>
        <property>
          <name>day</name>
          <value>${coord:formatTime(coord:nominalTime(), 'yyyy-MM-dd')}</value>
        </property>
      </configuration>
    </workflow>
  </action>
</coordinator-app>
