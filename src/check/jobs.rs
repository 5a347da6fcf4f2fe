//! Follows each job from its properties through bundles, coordinators, includes and sub-workflows.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use howdah_common::bundle::{self, Bundle};
use howdah_common::code::Code;
use howdah_common::configuration::Configuration;
use howdah_common::coordinator::{self, CRON_TIMEZONE, Coordinator, Foreseen, Occasion};
use howdah_common::diagnostic::{Diagnostic, Diagnostics, Position, excerpt};
use howdah_common::parameters::{Request, Resolved};
use howdah_common::secrets::Secrets;
use howdah_common::settings::Settings;
use howdah_common::workflow::{self, Definition, File, Job, Purpose, Reference, Submission, UNKNOWN};
use howdah_common::xml::Element;
use howdah_common::{location, names, schema, text, traps};

use super::estate::{Estate, child};
use super::files::{self, DEFAULTS_FILE, Found};
use super::report::Report;
use crate::run::{BUNDLE, COORDINATOR, KINDS, Kind, WORKFLOW, as_oozies_client_sends, os_user};

/// Sub-workflows that each have several can multiply without end.
const MAX_WORKFLOWS_PER_JOB: usize = 2_000;
const MAX_NAMED_FILES: usize = 4;

pub fn follow(found: &[Found], definitions: &[(String, String)], estate: &mut Estate, report: &mut Report) {
    let workflows = found.iter().filter_map(|found| match found {
        Found::Workflow { file, definition } => Some((file.clone(), definition.clone())),
        Found::Job { .. } => None,
    });
    let mut walk = Walk {
        settings: estate.settings(),
        estate,
        report,
        workflows: workflows.collect(),
        reached: HashSet::new(),
        job: String::new(),
        secrets: Secrets::default(),
        chain: Vec::new(),
        steps: 0,
    };
    for found in found {
        if let Found::Job { file, properties } = found {
            walk.job(file, properties.clone(), definitions);
        }
    }
    for found in found {
        if let Found::Workflow { file, definition } = found
            && !walk.reached.contains(file)
        {
            walk.lone_workflow(file, definition);
        }
    }
}

struct Walk<'a, 'site> {
    estate: &'a mut Estate<'site>,
    report: &'a mut Report,
    settings: &'site Settings,
    workflows: HashMap<String, Rc<Definition>>,
    reached: HashSet<String>,
    /// The file of the job's properties.
    job: String,
    secrets: Secrets,
    /// The workflows that lead to the one at hand.
    chain: Vec<String>,
    steps: usize,
}

impl Walk<'_, '_> {
    fn job(&mut self, file: &str, mut written: Configuration, definitions: &[(String, String)]) {
        written.extend(definitions.iter().cloned());
        let (mut sent, folder) = (as_oozies_client_sends(&written), location::resolve(file, ".."));
        sent.set_default(names::USER, os_user());
        if !KINDS.iter().any(|kind| sent.contains(kind.path_name)) {
            // As `howdah run` does.
            let Some(kind) = KINDS.iter().find(|kind| self.estate.has(&folder, kind.file) == Some(true)) else {
                return;
            };
            sent.set(kind.path_name, &folder);
        }
        (self.job, self.secrets, self.steps) = (file.to_owned(), Secrets::among(sent.iter()), 0);
        self.report.summary.jobs += 1;
        let followed = workflow::requested_properties(&sent, None, self.settings).map_err(Diagnostics::from);
        let followed = followed.and_then(|properties| {
            if properties.contains(BUNDLE.path_name) {
                self.bundle(properties, file)
            } else if properties.contains(COORDINATOR.path_name) {
                self.coordinator(properties, file)
            } else {
                self.workflow(properties, file)
            }
        });
        self.note(file, followed.err().into_iter().flatten());
    }

    /// Those that name no file are about `file`.
    fn note(&mut self, file: &str, findings: impl IntoIterator<Item = Diagnostic>) {
        for finding in findings.into_iter().filter(|finding| !finding.message.contains(UNKNOWN)) {
            let mut finding = files::beyond_the_schema(finding);
            self.secrets.hide(&mut finding.message);
            let file = finding.file.clone().unwrap_or_else(|| file.to_owned());
            let job = Some(self.estate.shown(&self.job)).filter(|_| file != self.job && !self.job.is_empty());
            self.report.add_once(&file, finding, job);
        }
    }

    /// The accepted definition of this kind that `properties` name, if it is among the files at hand.
    fn definition(&mut self, kind: Kind, properties: &Configuration, near: &str) -> Option<String> {
        let path = properties.get(kind.path_name).filter(|path| !path.contains(UNKNOWN))?;
        if let Some((name, _)) = path.split_once("${").and_then(|(_, rest)| rest.split_once('}')) {
            let message = format!("nothing defines ${{{}}}, which is part of {}", excerpt(name), kind.path_name);
            self.note(near, [Diagnostic::warning(Code::W0002, message).with_remedy("set it here, or give it with -D")]);
        }
        let path = if path.ends_with(".xml") { path.to_owned() } else { child(path, kind.file) };
        let Some(file) = self.locate(&path, near) else {
            self.report.summary.elsewhere.insert(self.secrets.text(&path).into_owned());
            return None;
        };
        if let Some(Found::Workflow { definition, .. }) = files::judge(&file, true, self.estate, self.report) {
            self.workflows.insert(file.clone(), definition);
        }
        self.reached.insert(file.clone());
        self.report.accepts(&file).then_some(file)
    }

    fn locate(&mut self, path: &str, near: &str) -> Option<String> {
        let is_relative = !location::is_absolute(path) && !path.starts_with("${");
        let uri = if is_relative { location::resolve(&location::resolve(near, ".."), path) } else { path.to_owned() };
        self.estate.locate(&uri, near)
    }

    /// A file in the folder of `definition`, if it is there.
    fn beside(&mut self, definition: &str, name: &str) -> Option<(String, Rc<[u8]>)> {
        let folder = location::resolve(definition, "..");
        let file = Some(child(&folder, name)).filter(|_| self.estate.has(&folder, name) == Some(true))?;
        Some((file.clone(), self.estate.read(&file).ok()?))
    }

    /// Gives the place of the definition's root too.
    fn resolve(
        &mut self,
        file: &str,
        defaults_name: &str,
        properties: Configuration,
        resolve: impl FnOnce(&mut Self, &Request) -> Result<Resolved, Diagnostics>,
    ) -> Result<(Resolved, Position), Diagnostics> {
        let (bytes, defaults) = (self.estate.read(file).unwrap_or_default(), self.beside(file, defaults_name));
        let defaults = defaults.as_ref().map(|(name, bytes)| File { name, bytes });
        let text = text::decode(file, &bytes).text;
        let resolved = resolve(self, &Request { file, text: &text, properties, defaults })?;
        Ok((resolved, schema::parse(file, &text)?.position))
    }

    fn bundle(&mut self, properties: Configuration, near: &str) -> Result<(), Diagnostics> {
        let Some(file) = self.definition(BUNDLE, &properties, near) else { return Ok(()) };
        let resolve = |walk: &mut Self, request: &Request| bundle::resolve(request, walk.settings);
        let (resolved, _) = self.resolve(&file, bundle::DEFAULTS_FILE_NAME, properties, resolve)?;
        for member in Bundle::parse(&file, &resolved.xml)?.members {
            let properties =
                member.properties(UNKNOWN, &resolved.properties).resolved(self.settings.max_substitutions)?;
            let followed = self.coordinator(properties, &file);
            self.note(&file, followed.err().into_iter().flatten());
        }
        Ok(())
    }

    fn coordinator(&mut self, properties: Configuration, near: &str) -> Result<(), Diagnostics> {
        let Some(file) = self.definition(COORDINATOR, &properties, near) else { return Ok(()) };
        let mut lacks_include = false;
        let resolved = self.resolve(&file, coordinator::DEFAULTS_FILE_NAME, properties, |walk, request| {
            coordinator::resolve(request, walk.settings, &mut |path| {
                let bytes = walk.locate(path, &file).and_then(|found| walk.estate.read(&found).ok());
                if bytes.is_none() {
                    lacks_include = true;
                    walk.report.summary.elsewhere.insert(walk.secrets.text(path).into_owned());
                }
                Ok(bytes.map_or("<datasets/>".to_owned(), |bytes| text::decode(path, &bytes).text.into_owned()))
            })
        });
        // Without the file, its datasets would be called undefined.
        let (Resolved { mut properties, xml, .. }, root) = if lacks_include { return Ok(()) } else { resolved? };
        let coordinator = Coordinator::parse(&file, &xml)?;
        if properties.contains(CRON_TIMEZONE) {
            self.report.withdraw(&file, |finding| finding.remedy.contains(CRON_TIMEZONE));
        }
        let in_values = Element::parse(&xml).map(|root| traps::review(&file, &root, self.settings));
        let surprises =
            coordinator.surprises(&properties, self.settings).into_iter().chain(in_values.into_iter().flatten());
        self.note(&file, surprises.map(|surprise| surprise.at(root)));

        let passed = passed_at_first(&coordinator, &properties, self.settings).map_err(|fault| {
            let message = format!("the job will fail at its first slot: {}", fault.message);
            Diagnostic::warning(Code::W0002, message).in_file(&file).at(root).with_remedy(fault.remedy)
        })?;
        properties.extend(passed.into_iter().filter(|(_, value)| !value.is_empty()));
        properties.set(names::APP_PATH, coordinator.app_path());
        self.workflow(properties, &file)
    }

    fn workflow(&mut self, properties: Configuration, near: &str) -> Result<(), Diagnostics> {
        let Some(file) = self.definition(WORKFLOW, &properties, near) else { return Ok(()) };
        let Some(definition) = self.workflows.get(&file).cloned() else { return Ok(()) };
        self.steps += 1;
        if self.chain.contains(&file) || self.steps > MAX_WORKFLOWS_PER_JOB {
            return Ok(());
        }
        let (mut defaults, mut knows_all) = (Vec::new(), true);
        for path in properties.get_list(names::DEFAULT_CONFIGURATION_PATH) {
            let shared =
                self.locate(path, &file).and_then(|found| Some((found.clone(), self.estate.read(&found).ok()?)));
            knows_all &= shared.is_some();
            defaults.extend(shared);
        }
        defaults.extend(self.beside(&file, DEFAULTS_FILE));
        let defaults: Vec<_> = defaults.iter().map(|(name, bytes)| File { name, bytes }).collect();
        let submission = Submission { purpose: Purpose::Run, file: &file, properties, defaults: &defaults };
        let admitted = workflow::admit(&definition, submission, self.settings)?;
        let (properties, action_defaults) = (&admitted.properties, &admitted.action_defaults);
        let outline = Job { definition: &definition, properties, action_defaults, settings: self.settings }.outline();
        self.note(&file, outline.undefined.into_iter().filter(|_| knows_all));
        self.seek_files(&file, properties.get(names::APP_PATH), outline.files);
        self.chain.push(file.clone());
        for child in outline.children {
            let followed = self.workflow(child.properties, &file);
            self.note(&file, followed.err().into_iter().flatten());
        }
        self.chain.pop();
        Ok(())
    }

    /// No job leads to it, so only what it spells out is known.
    fn lone_workflow(&mut self, file: &str, definition: &Definition) {
        let (nothing, settings) = (&Configuration::new(), self.settings);
        (self.job, self.secrets) = (String::new(), Secrets::default());
        let mut properties = Configuration::from_iter([(names::APP_PATH, UNKNOWN), (names::USER, UNKNOWN)]);
        // `wf:conf` gives nothing for a property that is not set, and a job may set it.
        let asked = definition.text().split("wf:conf(").skip(1).filter_map(|rest| rest.split(['\'', '"']).nth(1));
        properties.extend(asked.map(|name| (name, UNKNOWN)));
        let outline = Job { definition, properties: &properties, action_defaults: nothing, settings }.outline();
        self.seek_files(file, None, outline.files);
    }

    /// Of the files that belong in the application's folder, which is `deployed` somewhere.
    fn seek_files(&mut self, definition: &str, deployed: Option<&str>, wanted: Vec<Reference>) {
        let folder = location::resolve(definition, "..");
        let deployed =
            deployed.map(|path| if path.ends_with(".xml") { location::resolve(path, "..") } else { path.to_owned() });
        let (mut missing, mut position) = (Vec::new(), None);
        for Reference { path, position: at } in wanted {
            let place = location::place_of(&path);
            let own = match deployed.as_deref().filter(|deployed| location::within(&path, deployed)) {
                _ if !location::is_absolute(&path) => Some(path.as_str()),
                Some(deployed) => {
                    place.strip_prefix(&location::place_of(deployed)).map(|own| own.trim_end_matches('/'))
                }
                None => None,
            };
            if let Some(own) = own.filter(|own| self.estate.has(&folder, own) == Some(false)).map(excerpt)
                && !missing.contains(&own)
            {
                missing.push(own);
                position = position.or(Some(at));
            }
        }
        let Some(position) = position else { return };
        let more = missing.len().checked_sub(MAX_NAMED_FILES).filter(|more| *more > 0);
        let more = more.map(|more| format!(" and {more} more")).unwrap_or_default();
        missing.truncate(MAX_NAMED_FILES);
        let warning =
            Diagnostic::warning(Code::W0002, format!("the workflow's folder lacks {}{more}", missing.join(", ")));
        self.note(definition, [warning.at(position).with_remedy("add what is missing before the job runs")]);
    }
}

/// What the first slot gives its workflow.
fn passed_at_first(
    coordinator: &Coordinator,
    properties: &Configuration,
    settings: &Settings,
) -> Result<Vec<(String, String)>, Diagnostic> {
    let (header, processing) = (&coordinator.header, settings.processing_zone);
    let nominal = header.schedule(properties, processing).first().unwrap_or(header.start);
    let occasion = Occasion { job_id: UNKNOWN, number: 1, nominal, created: nominal, properties, processing };
    let is_empty = |name: &String| coordinator.written_properties().any(|(own, text)| own == *name && text.is_empty());
    let known = |(name, value)| match value {
        // What is empty for the first slot alone has a warning of its own.
        Foreseen::Value(value) if !value.is_empty() || is_empty(&name) => (name, value),
        _ => (name, UNKNOWN.to_owned()),
    };
    Ok(coordinator
        .foreseen_properties(&occasion, &coordinator.materialise(&occasion)?)?
        .into_iter()
        .map(known)
        .collect())
}
