//! What each parser is put through. Any input may be refused, and none may panic, hang or take much memory.

mod filters;
mod scope;

use std::sync::LazyLock;

use howdah_common::calendar::{Cron, Zone};
use howdah_common::code::Code;
use howdah_common::configuration::Configuration;
use howdah_common::coordinator::{self, Coordinator, Occasion};
use howdah_common::diagnostic::Diagnostic;
use howdah_common::parameters::Request;
use howdah_common::secrets::Secrets;
use howdah_common::settings::Settings;
use howdah_common::time::Timestamp;
use howdah_common::workflow::{self, Definition, Purpose, Submission};
use howdah_common::{bundle, el, properties, schema, text};

type Parser = (&'static str, fn(&[u8]));

/// Each has its seeds in the folder of its name.
pub const PARSERS: [Parser; 5] = [
    ("definitions", definitions),
    ("expressions", expressions),
    ("properties", properties),
    ("cron", cron),
    ("filters", filters::all),
];

const NOW: Timestamp = Timestamp::from_millis(1_711_846_800_000);
static SETTINGS: LazyLock<Settings> = LazyLock::new(Settings::default);

fn job_properties() -> Configuration {
    [("user.name", "ann"), ("a", "7"), ("b", "x,y"), ("start", "2024-03-30T00:00Z")].into_iter().collect()
}

fn definitions(input: &[u8]) {
    let (text, settings) = (text::decode("f", input).text, &*SETTINGS);
    let Ok(root) = schema::parse("f", &text) else { return };
    let request = Request { file: "file:///f", text: &text, properties: job_properties(), defaults: None };
    match root.name.as_str() {
        "coordinator-app" => {
            coordinator::review("f", &root, settings);
            first_slots(&request);
        }
        "bundle-app" => {
            bundle::review("f", &root, settings);
            _ = bundle::resolve(&request, settings).map(|it| bundle::Bundle::parse("f", &it.xml));
        }
        _ => {
            let Ok(definition) = Definition::parse("f", &text) else { return };
            definition.review("f", settings);
            let submission =
                Submission { purpose: Purpose::Run, file: "f", properties: request.properties, defaults: &[] };
            _ = workflow::admit(&definition, submission, settings);
        }
    }
}

fn first_slots(request: &Request) -> Option<()> {
    let resolved =
        coordinator::resolve(request, &SETTINGS, &mut |_| Err(Diagnostic::error(Code::E1002, "none"))).ok()?;
    let (coordinator, processing) = (Coordinator::parse("f", &resolved.xml).ok()?, SETTINGS.processing_zone);
    for (number, nominal) in coordinator.header.schedule(&resolved.properties, processing).slots().take(2) {
        let occasion =
            Occasion { job_id: "1-C", number, nominal, created: NOW, properties: &resolved.properties, processing };
        coordinator.foreseen_properties(&occasion, &coordinator.materialise(&occasion).ok()?).ok()?;
    }
    Some(())
}

fn expressions(input: &[u8]) {
    let scope = scope::Sample(job_properties());
    let context = el::Workflow { scope: &scope, zone: SETTINGS.processing_zone, is_xml: true };
    _ = el::evaluate(&String::from_utf8_lossy(input), &context);
}

/// What is read must also be read back the same once it is written.
fn properties(input: &[u8]) {
    let read = properties::read("f", input).ok().or_else(|| Configuration::from_xml("f", input).ok());
    let Some((read, _)) = read else { return };
    let again = properties::parse("f", &properties::write(&read, NOW));
    assert!(
        again.is_ok_and(|again| again.len() == read.len() && read.iter().all(|(name, it)| again.get(name) == Some(it)))
    );
    _ = read.resolved(SETTINGS.max_substitutions);
    let secrets = Secrets::among(read.iter());
    read.iter().for_each(|(name, value)| drop(secrets.value(name, value)));
}

/// A schedule must move forward.
fn cron(input: &[u8]) {
    let Ok(cron) = Cron::parse(&String::from_utf8_lossy(input)) else { return };
    for zone in ["UTC", "Europe/London"].into_iter().filter_map(Zone::parse) {
        assert!(cron.next_after(NOW, zone).is_none_or(|next| next > NOW));
        cron.count_between(NOW, NOW.plus_minutes(3000), zone);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_parser_has_seeds_and_survives_each_start_of_them() {
        for (name, parser) in super::PARSERS {
            let folder = std::fs::read_dir(format!("{}/seeds/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap();
            let seeds: Vec<_> = folder.map(|file| std::fs::read(file.unwrap().path()).unwrap()).collect();
            assert!(!seeds.is_empty(), "{name}");
            seeds.iter().for_each(|seed| (0..=seed.len()).for_each(|end| parser(&seed[..end])));
        }
    }
}
