<coordinator-app xmlns="uri:oozie:coordinator:0.5" name="c" frequency="${coord:days(1)}" start="${start}" end="2025-01-01T00:00Z" timezone="Europe/London">
<controls><timeout>5</timeout><concurrency>2</concurrency><execution>LIFO</execution><throttle>3</throttle></controls>
<datasets><dataset name="d" frequency="${coord:hours(6)}" initial-instance="2024-01-01T00:00Z" timezone="PST"><uri-template>/d/${YEAR}/${HOUR}</uri-template></dataset>
<dataset name="m" frequency="${coord:endOfMonths(1)}" initial-instance="2023-01-01T00:00Z" timezone="UTC"><uri-template>hcat://h:1/db/t/m=${MONTH}</uri-template></dataset></datasets>
<input-events><data-in name="i" dataset="d"><start-instance>${coord:current(-3)}</start-instance><end-instance>${coord:offset(1, 'DAY')}</end-instance></data-in>
<data-in name="j" dataset="m"><instance>${coord:latest(-1)}</instance><instance>${coord:future(1, 5)}</instance></data-in></input-events>
<output-events><data-out name="o" dataset="m"><instance>${coord:current(coord:daysInMonth(0))}</instance></data-out></output-events>
<action><workflow><app-path>/w</app-path><configuration><property><name>p</name><value>${coord:formatTime(coord:dateOffset(coord:nominalTime(), -1, 'MONTH'), "yyyy-MM-dd'T'E w")} ${coord:dataOut('o')} ${coord:hoursInDay(1)} ${coord:epochTime(coord:actualTime(), 'true')}</value></property></configuration></workflow></action>
</coordinator-app>
