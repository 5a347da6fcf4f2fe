<?xml version="1.0" encoding="UTF-8"?>
<!-- Each day, names the delivery that has been kept for long enough. -->
<coordinator-app xmlns="uri:oozie:coordinator:0.5" name="expire"
                 frequency="${coord:days(1)}" start="${start}" end="${end}" timezone="UTC">
  <datasets>
    <include>${home}/app/datasets.xml</include>
  </datasets>

  <output-events>
    <data-out name="old" dataset="accepted">
      <instance>${coord:current(-keptDays)}</instance>
    </data-out>
  </output-events>

  <action>
    <workflow>
      <app-path>${home}/app/expire</app-path>
      <configuration>
        <property>
          <name>delivery</name>
          <value>${coord:dataOut('old')}</value>
        </property>
      </configuration>
    </workflow>
  </action>
</coordinator-app>
