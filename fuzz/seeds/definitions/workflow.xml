<workflow-app xmlns="uri:oozie:workflow:1.0" name="${a}"><parameters><property><name>p</name><value>1</value></property></parameters>
<global><resource-manager>r</resource-manager><name-node>n</name-node></global><start to="f"/>
<fork name="f"><path start="x"/><path start="d"/></fork>
<action name="x" retry-max="${a}"><fs><mkdir path="/a"/></fs><ok to="j"/><error to="k"/></action>
<decision name="d"><switch><case to="j">${a gt 1}</case><default to="k"/></switch></decision>
<join name="j" to="e"/><kill name="k"><message>&lt;</message></kill><end name="e"/>
<info xmlns="uri:oozie:sla:0.2"><nominal-time>${start}</nominal-time><should-end>${2 * MINUTES}</should-end></info></workflow-app>
