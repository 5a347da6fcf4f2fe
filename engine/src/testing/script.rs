//! Tests as text: a script of steps goes in, and the trace comes out.

use std::time::Duration;

use howdah_proto::api::control_request::{self as control, Operation, set_sla::Change as SlaChange};
use howdah_proto::api::{self, job::Detail, submit_request::Mode};
use howdah_proto::model::{Property, SystemMode};
use howdah_proto::worker::{self, outcome::Ending};

use super::Rig;
use crate::{Input, Reply, Request, views};

impl Rig {
    /// Runs steps that are separated by `;`, and takes the trace since the last call. Jobs are named `W1`, `W2` and so
    /// on, and a step that names none means the first.
    pub fn play(&mut self, script: &str) -> String {
        for step in script.split(';').map(str::trim).filter(|step| !step.is_empty()) {
            let mut words: Vec<&str> = step.split_whitespace().collect();
            let verb = words.remove(0);
            let names = self.names();
            let named = words.first().and_then(|word| names.iter().find(|(_, name)| name == word));
            let job = named.or(names.first()).map(|(id, _)| id.clone()).unwrap_or_default();
            self.step(verb, job, &words[usize::from(named.is_some())..]);
        }
        let trace = std::mem::take(&mut self.trace);
        self.names().iter().fold(trace, |trace, (id, name)| trace.replace(id, name))
    }

    pub fn reading(&self) -> views::Reading<'_> {
        views::Reading::new(&self.stored, &self.settings, self.now)
    }

    /// Such as `RUNNING: SUCCEEDED WAITING`. A bundle shows its coordinators.
    fn slots_of(&self, job: &str) -> String {
        let view = self.reading().job(&api::GetJobRequest { id: job.into(), ..Default::default() }).unwrap();
        let parts: Vec<_> = match view.detail.clone().unwrap() {
            Detail::Coordinator(shown) => shown.slots.iter().map(|slot| slot.status().name()).collect(),
            Detail::Bundle(shown) => shown.coordinators.iter().map(|member| member.status().name()).collect(),
            Detail::Workflow(shown) => shown.nodes.iter().map(|node| node.status().name()).collect(),
        };
        format!("{}: {}", view.status(), parts.join(" ")).trim_end().to_owned()
    }

    /// Like [`Self::play`], without the jobs' logs.
    pub fn ask(&mut self, script: &str) -> String {
        let trace = self.play(script);
        let is_logged = |line: &str| self.names().iter().any(|(_, name)| line.split(' ').nth(1) == Some(name));
        trace.lines().filter(|line| !is_logged(line)).map(|line| format!("{line}\n")).collect()
    }

    /// Such as `W1@a`, with the job's id in place of its name.
    pub(super) fn spelled_out(&self, word: &str) -> String {
        let (job, rest) = word.split_at(word.find(['.', '@']).unwrap_or(word.len()));
        self.names().into_iter().find(|(_, name)| name == job).map_or(job.to_owned(), |(id, _)| id) + rest
    }

    fn names(&self) -> Vec<(String, String)> {
        let name = |job: &howdah_proto::record::Job| format!("{}{}", &job.id[job.id.len() - 1..], job.sequence);
        self.jobs().iter().map(|job| (job.id.clone(), name(job))).collect()
    }

    fn step(&mut self, verb: &str, job: String, words: &[&str]) {
        match (verb, words) {
            ("run", _) => self.submit(Mode::Start, words),
            ("submit", _) => self.submit(Mode::Submit, words),
            ("dryrun", _) => self.submit(Mode::DryRun, words),
            ("coordinator", _) => self.submit(Mode::Submit, &[words, &["oozie.coord.application.path=/c"]].concat()),
            ("bundle", _) => self.submit(Mode::Submit, &[words, &["oozie.bundle.application.path=/b"]].concat()),
            ("change", _) => self.control(job, Operation::Change(control::Change { value: words.join(";") })),
            ("update", _) => self.control(
                job,
                Operation::Update(control::Update { properties: properties(words), ..Default::default() }),
            ),
            ("kill", [slots]) => self.control(job, Operation::Kill(control::Kill { scope: scope(slots) })),
            ("ignore", [slots]) => self.control(job, Operation::Ignore(control::Ignore { scope: scope(slots) })),
            ("again", [slots, flags @ ..]) => {
                let [refresh, keep_outputs, failed_nodes] =
                    ["refresh", "nocleanup", "failed"].map(|flag| flags.contains(&flag));
                let rerun = control::RerunSlots {
                    scope: scope(slots),
                    refresh,
                    keep_outputs,
                    failed_nodes,
                    ..Default::default()
                };
                self.control(job, Operation::RerunSlots(rerun));
            }
            ("sla", [change]) => {
                let change =
                    Some(change.parse().map_or_else(|_| SlaChange::Limits(change.to_string()), SlaChange::Alerts));
                self.control(job, Operation::SetSla(control::SetSla { change, ..Default::default() }));
            }
            ("mode", [mode]) => {
                let mode = SystemMode::from_str_name(&format!("SYSTEM_MODE_{mode}")).unwrap();
                let operation = Some(api::administer_request::Operation::SetMode(mode.into()));
                self.trace_reply(Request::Administer(api::AdministerRequest { operation, ..Default::default() }));
            }
            ("slots", []) => {
                let line = self.slots_of(&job);
                self.note(&line);
            }
            ("start", []) => self.control(job, Operation::Start(control::Start {})),
            ("suspend", []) => self.control(job, Operation::Suspend(control::Suspend {})),
            ("resume", []) => self.control(job, Operation::Resume(control::Resume {})),
            ("kill", []) => self.control(job, Operation::Kill(control::Kill::default())),
            ("rerun", _) => self.control(job, Operation::Rerun(control::Rerun { properties: properties(words) })),
            ("ok", [node]) => self.finish(node, Ending::Succeeded, "", None),
            ("ok", [node, output]) => self.finish(node, Ending::Succeeded, "", Some(output)),
            ("error", [node, code]) => self.finish(node, Ending::ProgramFailed, code, None),
            ("transient", [node, code]) => self.finish(node, Ending::Transient, code, None),
            ("fatal", [node, code]) => self.finish(node, Ending::Failed, code, None),
            ("wait", [seconds]) => self.advance_to(self.now + Duration::from_secs(seconds.parse().unwrap())),
            ("outage", [seconds]) => self.stop_until(self.now + Duration::from_secs(seconds.parse().unwrap())),
            ("touch", [path]) => drop(self.files.contents.insert(path.to_string(), String::new())),
            ("remove", [path]) => drop(self.files.contents.remove(*path)),
            ("hang", [path]) => self.files.unreachable = Some(path.to_string()),
            ("unhang", []) => self.files.unreachable = None,
            ("cutoff", []) => self.commits_left = 0,
            ("cutoff", [commits]) => self.commits_left = commits.parse().unwrap(),
            ("failover", []) => self.fail_over(),
            ("connect", []) => self.connect(0),
            ("disconnect", []) => self.disconnect(0),
            ("connect", [id, traits @ ..]) => {
                let worker = self.worker(id);
                self.disconnect(worker);
                traits.iter().for_each(|word| self.workers[worker].take_on(word));
                self.connect(worker);
            }
            ("disconnect", [id]) => {
                let worker = self.worker(id);
                self.disconnect(worker);
            }
            ("trouble", [id, words @ ..]) => {
                let worker = self.worker(id);
                self.tell_trouble(worker, words.join(" "));
            }
            ("rise", []) => self.feed(Input::RaiseVersion(crate::CLUSTER_VERSION)),
            ("backup", []) => self.back_up(),
            ("restore", []) => self.restore(),
            ("cluster", [command, names @ ..]) => self.operate(command, names),
            ("explain", []) => self.explain(&job),
            ("explain", [part]) => self.explain(&self.spelled_out(part)),
            ("backfill", _) => self.backfill(job, words),
            ("stall", []) => self.is_stalled = true,
            ("deaf", []) => self.is_heard = false,
            ("hearing", []) => self.is_heard = true,
            ("quiet", []) => self.trace.clear(),
            ("why", []) => {
                let view = self.reading().job(&api::GetJobRequest { id: job, ..Default::default() }).unwrap();
                self.note(&format!("why: {}", view.reason));
            }
            _ => panic!("no such step: {verb} {words:?}"),
        }
    }

    /// Besides properties, the words may give a `#REQUEST_ID` and a `~USER`.
    fn submit(&mut self, mode: Mode, words: &[&str]) {
        let mut properties = properties(words);
        if !properties.iter().any(|property| property.name.ends_with(".application.path")) {
            properties.push(Property::new("oozie.wf.application.path", "/app"));
        }
        let request_id = words.iter().find_map(|word| word.strip_prefix('#')).unwrap_or_default().to_owned();
        let request = api::SubmitRequest {
            request_id,
            user: words.iter().find_map(|word| word.strip_prefix('~')).unwrap_or("alice").into(),
            properties,
            mode: mode.into(),
            ..Default::default()
        };
        self.trace_reply(Request::Submit(request));
    }

    fn control(&mut self, job_id: String, operation: Operation) {
        let request =
            api::ControlRequest { user: "alice".into(), job_id, operation: Some(operation), ..Default::default() };
        self.trace_reply(Request::Control(request));
    }

    fn trace_reply(&mut self, request: Request) {
        match self.request(request) {
            Some(Err(rejection)) => self.note(&format!("refused: {rejection}")),
            Some(Ok(Reply::Submit(reply))) if !reply.dry_run.is_empty() => self.note(&reply.dry_run),
            Some(Ok(_)) => {}
            None => self.note("no reply"),
        }
    }

    /// `node` may also be an attempt's id.
    fn finish(&mut self, node: &str, ending: Ending, code: &str, output: Option<&str>) {
        let id = self.spelled_out(node);
        let running = self.running().into_iter().find(|attempt| attempt.node == node || attempt.attempt_id == id);
        let attempt = running.unwrap_or_else(|| panic!("{node} is not running:\n{}", self.trace));
        let (error_code, captured_output) = (code.to_owned(), output.map(str::to_owned));
        let outcome = worker::Outcome { ending: ending.into(), error_code, captured_output, ..Default::default() };
        self.report(&attempt.attempt_id, outcome);
    }
}

fn properties(words: &[&str]) -> Vec<Property> {
    words.iter().filter_map(|word| word.split_once('=')).map(|(name, value)| Property::new(name, value)).collect()
}

fn scope(text: &str) -> Option<api::Scope> {
    let by = if text.contains('T') { api::scope::By::Dates } else { api::scope::By::Numbers };
    Some(api::Scope { by: Some(by(text.to_owned())) })
}
