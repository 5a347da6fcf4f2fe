//! Tests of the real `howdah` binary, as its users run it: processes, ports, files and signals.

#![allow(clippy::unwrap_used, reason = "a harness that cannot set a test up should fail that test")]

mod alerts;
mod archive;
mod attempts;
mod backfill;
mod backup;
mod browser;
mod cli;
mod clients;
mod cluster;
mod console;
mod deploy;
mod dev;
mod doctor;
mod drills;
mod email;
mod example;
mod faults;
mod fs;
mod harness;
mod import;
mod lab;
mod logs;
mod manual;
mod membership;
mod rest;
mod restart;
mod run;
mod schedules;
mod schedules_run;
mod sdk;
mod security;
mod shell;
mod stores;
mod tools;
mod upkeep;
mod workers;
