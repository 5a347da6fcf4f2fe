-- Places that are far from the middle of the delivery, as when latitude and longitude are swapped.
places = LOAD '$input' AS (id:chararray, name:chararray, postcode:chararray, latitude:double, longitude:double);
strays = FILTER places BY ABS($latitude - latitude) > $degrees OR ABS($longitude - longitude) > $degrees;
findings = FOREACH strays GENERATE id, 'far from the others';
STORE findings INTO '$output';
