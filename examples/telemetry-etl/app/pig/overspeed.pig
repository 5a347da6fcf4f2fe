-- Rotors that turn too fast.
IMPORT 'readings.macro';

readings = load_readings('$input');
found = FILTER readings BY rotor_rpm > $limit;
alerts = FOREACH found GENERATE turbine, taken_at, 'overspeed', rotor_rpm;
STORE alerts INTO '$output';
