<?xml version="1.0" encoding="UTF-8"?>
<!-- Waits for each day's delivery. -->
<coordinator-app xmlns="uri:oozie:coordinator:0.5" name="accept"
                 frequency="${coord:days(1)}" start="${start}" end="${end}" timezone="UTC">
  <datasets>
    <include>${home}/app/datasets.xml</include>
  </datasets>

  <input-events>
    <data-in name="delivered" dataset="inbox">
      <instance>${coord:current(0)}</instance>
    </data-in>
  </input-events>

  <output-events>
    <data-out name="kept" dataset="accepted">
      <instance>${coord:current(0)}</instance>
    </data-out>
  </output-events>

  <action>
    <workflow>
      <app-path>${home}/app/accept</app-path>
      <configuration>
        <property>
          <name>source</name>
          <value>${coord:dataIn('delivered')}</value>
        </property>
        <property>
          <name>target</name>
          <value>${coord:dataOut('kept')}</value>
        </property>
      </configuration>
    </workflow>
  </action>
</coordinator-app>
