-- Turbines that make no power although there is wind enough.
IMPORT 'readings.macro';

readings = load_readings('$input');
found = FILTER readings BY kilowatts == 0 AND wind_speed >= $limit;
alerts = FOREACH found GENERATE turbine, taken_at, 'stalled', wind_speed;
STORE alerts INTO '$output';
