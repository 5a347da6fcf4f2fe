USE ${database};

CREATE EXTERNAL TABLE readings (
  turbine STRING, taken_at TIMESTAMP, wind_speed DOUBLE, rotor_rpm DOUBLE, gearbox_celsius DOUBLE, kilowatts INT)
ROW FORMAT DELIMITED FIELDS TERMINATED BY ','
LOCATION '${home}/data/readings';

CREATE TABLE alerts (turbine STRING, taken_at TIMESTAMP, kind STRING, reading DOUBLE)
ROW FORMAT DELIMITED FIELDS TERMINATED BY '\t'
LOCATION '${home}/warehouse/alerts';

LOAD DATA INPATH '${home}/filtered/overheating' INTO TABLE alerts;
LOAD DATA INPATH '${home}/filtered/overspeed' INTO TABLE alerts;
LOAD DATA INPATH '${home}/filtered/stalled' INTO TABLE alerts;
