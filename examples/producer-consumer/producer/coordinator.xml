<?xml version="1.0" encoding="UTF-8"?>
<coordinator-app xmlns="uri:oozie:coordinator:0.5" name="producer"
                 frequency="${coord:hours(1)}" start="${start}" end="${end}" timezone="UTC">
  <datasets>
    <include>../datasets.xml</include>
  </datasets>

  <!-- When a slot ends, whoever waits for its output looks for it at once. -->
  <output-events>
    <data-out name="hour" dataset="readings">
      <instance>${coord:current(0)}</instance>
    </data-out>
  </output-events>

  <action>
    <workflow>
      <app-path>workflow.xml</app-path>
      <configuration>
        <property>
          <name>output</name>
          <value>${coord:dataOut('hour')}</value>
        </property>
        <property>
          <name>hour</name>
          <value>${coord:formatTime(coord:nominalTime(), 'H')}</value>
        </property>
      </configuration>
    </workflow>
  </action>
</coordinator-app>
