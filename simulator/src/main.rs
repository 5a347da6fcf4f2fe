//! Runs a range of the simulator's seeds, or prints the trace of one.

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use howdah_simulator::Tally;

/// Runs Howdah's engine, leader and workers through seeded faults. Exits with 1 if a seed fails.
#[derive(Parser)]
#[command(name = "howdah-simulator")]
struct Options {
    /// How many seeds to run
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u64).range(1..))]
    seeds: u64,
    /// The first of them
    #[arg(long, default_value_t = 1)]
    first: u64,
    /// Go on after a seed has failed
    #[arg(long)]
    keep_going: bool,
    /// Run this seed alone, and print all that happens in it
    #[arg(long, value_name = "SEED", conflicts_with_all = ["seeds", "first", "keep_going"])]
    trace: Option<u64>,
}

fn main() -> io::Result<ExitCode> {
    let (options, out) = (Options::parse(), &mut io::stdout());
    let passed = match options.trace {
        Some(seed) => trace(seed, out),
        None => sweep(&options, out),
    };
    match passed {
        Ok(true) => Ok(ExitCode::SUCCESS),
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error),
        _ => Ok(ExitCode::FAILURE),
    }
}

fn trace(seed: u64, out: &mut impl Write) -> io::Result<bool> {
    let run = howdah_simulator::trace(seed);
    out.write_all(run.trace.as_bytes())?;
    match &run.verdict {
        Ok(()) => writeln!(out, "seed {seed} passed")?,
        Err(broken) => writeln!(out, "seed {seed} failed: {broken}")?,
    }
    Ok(run.verdict.is_ok())
}

fn sweep(options: &Options, out: &mut impl Write) -> io::Result<bool> {
    let (start, mut total, mut failed) = (Instant::now(), Tally::default(), 0);
    for seed in (0..options.seeds).map(|offset| options.first.wrapping_add(offset)) {
        let run = howdah_simulator::run(seed);
        total.merge(&run.tally);
        if let Err(broken) = run.verdict {
            failed += 1;
            writeln!(out, "seed {seed} failed: {broken}")?;
            if !options.keep_going {
                writeln!(out, "Replay it with --trace {seed}.")?;
                return Ok(false);
            }
        }
    }
    let (passed, seconds) = (options.seeds - failed, start.elapsed().as_secs_f64());
    writeln!(out, "{total}{passed} of {} seeds passed, in {seconds:.1} s", options.seeds)?;
    Ok(failed == 0)
}
