//! Parsing and evaluating a workflow's expressions.

use std::hint::black_box;

use anyhow::{Result, ensure};
use criterion::Criterion;
use howdah_common::el;
use howdah_common::time::ProcessingZone;

use crate::scope::Sample;

/// Each with its name and its value.
const CASES: [(&str, &str, &str); 5] = [
    ("plain text", "hdfs://prod/data/2024-01-31", "hdfs://prod/data/2024-01-31"),
    ("variables", "${root}/data/${day}", "hdfs://prod/data/2024-01-31"),
    ("operators", "${rows * 2 + 1 gt 10 * KB and not empty day ? 'large' : 'small'}", "large"),
    ("functions", "${concat(wf:conf('root'), concat('/', firstNotNull(wf:id(), 'none')))}", "hdfs://prod/1-W"),
    ("regular expression", "${replaceAll(day, '([0-9]+)-([0-9]+)-([0-9]+)', '$3.$2.$1')}", "31.01.2024"),
];

pub fn measure(criterion: &mut Criterion) -> Result<()> {
    let scope = Sample([("root", "hdfs://prod"), ("day", "2024-01-31"), ("rows", "70000")].into_iter().collect());
    let context = el::Workflow { scope: &scope, zone: ProcessingZone::default(), is_xml: true };
    let mut group = criterion.benchmark_group("expressions");
    for (name, text, expected) in CASES {
        let value = el::evaluate(text, &context)?;
        ensure!(value == expected, "{text} is {value}");
        group.bench_function(name, |bencher| bencher.iter(|| el::evaluate(black_box(text), &context)));
    }
    group.finish();
    Ok(())
}
