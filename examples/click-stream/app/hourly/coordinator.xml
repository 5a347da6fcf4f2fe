<?xml version="1.0" encoding="UTF-8"?>
<!-- Makes each hour of clicks a partition of the Hive table, as soon as it is complete. -->
<coordinator-app xmlns="uri:oozie:coordinator:0.5" name="add-partitions"
                 frequency="${coord:hours(1)}" start="${start}" end="${end}" timezone="Europe/Amsterdam">
  <datasets>
    <include>${home}/app/datasets.xml</include>
  </datasets>

  <input-events>
    <data-in name="hour" dataset="clicks">
      <instance>${coord:current(0)}</instance>
    </data-in>
  </input-events>

  <action>
    <workflow>
      <app-path>${home}/app/hourly</app-path>
      <configuration>
        <property>
          <name>folder</name>
          <value>${coord:dataIn('hour')}</value>
        </property>
        <property>
          <name>localDay</name>
          <value>${coord:formatTime(coord:dateTzOffset(coord:nominalTime(), 'Europe/Amsterdam'), 'yyyy-MM-dd')}</value>
        </property>
        <property>
          <name>utcHour</name>
          <value>${coord:formatTime(coord:nominalTime(), 'HH')}</value>
        </property>
      </configuration>
    </workflow>
  </action>
</coordinator-app>
