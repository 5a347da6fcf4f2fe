-- Places whose phone number is not in international form. A place need not have one.
CREATE TEMPORARY EXTERNAL TABLE places (
  id STRING, name STRING, postcode STRING, latitude DOUBLE, longitude DOUBLE, phone STRING)
ROW FORMAT DELIMITED FIELDS TERMINATED BY '\t'
LOCATION '${input}';

INSERT OVERWRITE DIRECTORY '${output}'
ROW FORMAT DELIMITED FIELDS TERMINATED BY '\t'
SELECT id, 'bad phone number' FROM places WHERE phone != '' AND NOT phone RLIKE '^[+][0-9 ]{8,20}$';
