-- Gearboxes that are too hot.
IMPORT 'readings.macro';

readings = load_readings('$input');
found = FILTER readings BY gearbox_celsius > $limit;
alerts = FOREACH found GENERATE turbine, taken_at, 'overheating', gearbox_celsius;
STORE alerts INTO '$output';
