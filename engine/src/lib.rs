//! The state machines of Howdah's jobs, free of I/O and clocks.
