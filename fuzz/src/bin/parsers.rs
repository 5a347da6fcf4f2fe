//! Feeds libFuzzer's inputs to the parser that `PARSER` names. `fuzz/run` starts it.

#![no_main]

use std::sync::LazyLock;

static PARSER: LazyLock<fn(&[u8])> = LazyLock::new(|| {
    let wanted = std::env::var("PARSER").unwrap_or_default();
    howdah_fuzz::PARSERS.into_iter().find(|(name, _)| *name == wanted).expect("PARSER names no parser").1
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| PARSER(input));
