//! The engine's decisions, with one worker whose actions succeed at once.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use criterion::Criterion;
use howdah_engine::{
    About, CLUSTER_VERSION, Effect, Engine, Fact, FileStatus, Input, Question, Request, SessionId, Ticket,
};
use howdah_proto::ASSIGNMENT_VERSION;
use howdah_proto::api::{SubmitRequest, submit_request::Mode};
use howdah_proto::model::Property;
use howdah_proto::worker::{Hello, Outcome, Report, leader_message::Message, outcome::Ending};

use crate::NOW;
use crate::store::Store;
use crate::workload::workflow;

const DEFINITION: &str = "/app/workflow.xml";
const SESSION: SessionId = SessionId(1);
/// A new leader takes over after so many, so that the store is as large in a long measurement as in a short one.
const REPEATS_PER_LEADER: u64 = 100;

pub fn measure(criterion: &mut Criterion) -> Result<()> {
    let mut group = criterion.benchmark_group("engine");
    let step: fn(&mut Leader) -> Result<()> = |leader| {
        leader.succeed()?;
        ensure!(leader.attempt.is_some(), "a report led to no assignment");
        Ok(())
    };
    let whole: fn(&mut Leader) -> Result<()> = |leader| leader.succeed().and_then(|()| leader.submit());
    for (name, actions, work) in [("step", REPEATS_PER_LEADER as usize + 1, step), ("workflow of one action", 1, whole)]
    {
        let xml = Bytes::from(workflow(&vec!["load ${wf:id()}"; actions]));
        time(&xml, REPEATS_PER_LEADER, work)?;
        group.bench_function(name, |bencher| {
            bencher.iter_custom(|repeats| time(&xml, repeats, work).expect("the engine decides alike each time"));
        });
    }
    group.finish();
    Ok(())
}

fn time(xml: &Bytes, repeats: u64, work: fn(&mut Leader) -> Result<()>) -> Result<Duration> {
    let mut sum = Duration::ZERO;
    for done in (0..repeats).step_by(REPEATS_PER_LEADER as usize) {
        let (mut leader, began) = (Leader::with_a_job(xml.clone())?, Instant::now());
        (0..REPEATS_PER_LEADER.min(repeats - done)).try_for_each(|_| work(&mut leader))?;
        sum += began.elapsed();
    }
    Ok(sum)
}

struct Leader {
    engine: Engine,
    store: Store,
    xml: Bytes,
    /// The one that the worker holds.
    attempt: Option<String>,
}

impl Leader {
    fn with_a_job(xml: Bytes) -> Result<Self> {
        let store = Store::default();
        let engine = Engine::take_office(Box::new(store.clone()), Default::default(), NOW)?;
        let mut leader = Self { engine, store, xml, attempt: None };
        let hello = Hello {
            worker_id: "edge".into(),
            name: "edge".into(),
            slots: 1,
            action_types: vec!["shell".into()],
            assignment_version: ASSIGNMENT_VERSION,
            ..Hello::default()
        };
        leader.feed(Input::RaiseVersion(CLUSTER_VERSION))?;
        leader.feed(Input::WorkerJoined(SESSION, hello))?;
        leader.submit()?;
        Ok(leader)
    }

    fn submit(&mut self) -> Result<()> {
        let properties = vec![Property::new("oozie.wf.application.path", format!("file://{DEFINITION}"))];
        let request =
            SubmitRequest { user: "bench".into(), properties, mode: Mode::Start.into(), ..Default::default() };
        self.feed(Input::Request(Ticket(0), Request::Submit(request)))
    }

    fn succeed(&mut self) -> Result<()> {
        let attempt_id = self.attempt.take().context("the worker was given no attempt")?;
        let outcome = Some(Outcome { ending: Ending::Succeeded.into(), ..Outcome::default() });
        self.feed(Input::Report(SESSION, Report { attempt_id, outcome, child_ids: Vec::new() }))
    }

    /// Decides and commits all that follows from it.
    fn feed(&mut self, input: Input) -> Result<()> {
        self.engine.accept(input, NOW);
        while self.engine.has_work() {
            self.engine.work(NOW)?;
            for ask in self.engine.take_asks() {
                self.engine.accept(Input::Answer(ask.id, Ok(self.fact(&ask.question))), NOW);
            }
            let Some(decision) = self.engine.seal() else { continue };
            self.store.apply(decision.changes);
            self.engine.committed(Box::new(self.store.clone()));
            decision.effects.into_iter().try_for_each(|effect| self.start(effect))?;
        }
        Ok(())
    }

    fn start(&mut self, effect: Effect) -> Result<()> {
        match effect {
            Effect::Reply(_, reply) => drop(reply?),
            Effect::Tell(_, order) => {
                if let Message::Assignment(assignment) = *order {
                    self.attempt = Some(assignment.attempt_id);
                }
            }
            other => bail!("the work should not cause {other:?}"),
        }
        Ok(())
    }

    /// The definition is the only file.
    fn fact(&self, question: &Question) -> Fact {
        let xml = Some(&self.xml).filter(|_| question.path.ends_with(DEFINITION));
        if matches!(question.about, About::Content { .. }) {
            return Fact::Content(xml.cloned());
        }
        let uri = question.path.clone();
        Fact::Files(Vec::from_iter(xml.map(|xml| FileStatus {
            uri,
            is_folder: false,
            bytes: xml.len() as u64,
            block_bytes: 4096,
        })))
    }
}
