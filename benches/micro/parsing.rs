//! Reading definitions and properties.

use std::hint::black_box;

use anyhow::{Result, ensure};
use criterion::{Criterion, Throughput};
use howdah_common::code::Code;
use howdah_common::configuration::Configuration;
use howdah_common::coordinator::resolve;
use howdah_common::diagnostic::Diagnostic;
use howdah_common::parameters::Request;
use howdah_common::properties;
use howdah_common::settings::Settings;
use howdah_common::workflow::Definition;

use crate::NOW;
use crate::workload::{coordinator, workflow};

const PROPERTIES: usize = 100;
const DATASETS: &str = "<datasets><dataset name='logs' frequency='${coord:hours(1)}' initial-instance='${start}' \
    timezone='UTC'><uri-template>${root}/${YEAR}/${MONTH}/${DAY}/${HOUR}</uri-template></dataset></datasets>\
    <input-events><data-in name='day' dataset='logs'><start-instance>${coord:current(-23)}</start-instance>\
    <end-instance>${coord:current(0)}</end-instance></data-in></input-events>";

pub fn measure(criterion: &mut Criterion) -> Result<()> {
    let mut group = criterion.benchmark_group("parsing");
    let mut time = |name: &str, text: &str, parse: &dyn Fn(&str) -> Result<()>| {
        parse(text)?;
        group.throughput(Throughput::Bytes(text.len() as u64));
        group.bench_function(name, |bencher| bencher.iter(|| parse(black_box(text))));
        anyhow::Ok(())
    };
    for actions in [10, 1000] {
        time(&format!("workflow of {actions}"), &workflow(&vec!["load ${day}"; actions]), &|text| {
            ensure!(Definition::parse("workflow.xml", text)?.nodes().len() > actions, "nodes are missing");
            Ok(())
        })?;
    }

    let (settings, calendar) = (Settings::default(), "frequency='0 2 * * *' start='${start}' end='2099-01-01T00:00Z'");
    let given = [("user.name", "bench"), ("start", "2024-01-01T00:00Z"), ("root", "hdfs://prod/logs")];
    time("coordinator", &coordinator("daily", calendar, DATASETS, "${root}/app", ""), &|text| {
        let request =
            Request { file: "coordinator.xml", text, properties: given.into_iter().collect(), defaults: None };
        black_box(resolve(&request, &settings, &mut |_| Err(Diagnostic::error(Code::E1002, "nothing is included")))?);
        Ok(())
    })?;

    let mut job = Configuration::new();
    (0..PROPERTIES).for_each(|number| job.set(format!("table.{number}.path"), format!("${{nameNode}}/data/{number}")));
    let has_all = |read: Configuration| {
        ensure!(read.len() == PROPERTIES, "properties are missing");
        Ok(())
    };
    time("job.properties", &properties::write(&job, NOW), &|text| has_all(properties::parse("job.properties", text)?))?;
    time("job.xml", &job.to_xml(), &|text| has_all(Configuration::parse("job.xml", text)?))?;
    group.finish();
    Ok(())
}
