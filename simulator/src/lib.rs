//! A seeded simulator of Howdah's engine, leader and workers.
