//! A master: it drives the real [`Office`] as `howdah-master` does, with simulated Raft, clock, files and network.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use howdah_common::time::Timestamp;
use howdah_engine::office::{Driver, Office};
use howdah_engine::{CLUSTER_VERSION, Effect, Input, Rejection, Reply, Request, SessionId, StorageFault};
use howdah_proto::raft::Batch;
use howdah_proto::worker::{Hello, leader_message, worker_message};
use tokio::sync::{mpsc, oneshot, watch};

use crate::checks::Promise;
use crate::network::{self, End};
use crate::raft;
use crate::runtime::Process;
use crate::tally::{Glitch, Step, Work};
use crate::world::{EPOCH, Place, World};

/// As in the real master, where timers follow the wall clock and sleeps do not.
const MAX_SLEEP: Duration = Duration::from_secs(10);

pub type Answer = Result<Reply, Rejection>;
pub type Order = leader_message::Message;
pub type News = worker_message::Message;

enum Mail {
    Request(Request, oneshot::Sender<Answer>),
    Session(SessionId, Hello, mpsc::UnboundedSender<Order>),
    Input(Input),
    /// Whether the batch that was proposed is known to be applied.
    Commit(bool),
}

#[derive(Default)]
pub struct Master {
    pub process: RefCell<Option<Process>>,
    /// The term in which it thinks that it leads.
    pub believed_term: watch::Sender<Option<u64>>,
    /// How many faults keep it from its peers.
    pub isolations: Cell<u32>,
    pub clock_error_millis: Cell<i64>,
    inbox: RefCell<Option<mpsc::UnboundedSender<Mail>>>,
}

impl Master {
    pub fn can_vote(&self) -> bool {
        self.process.borrow().is_some() && self.isolations.get() == 0
    }

    /// Every master supports the newest cluster version.
    pub fn raise_version(&self) {
        if let Some(inbox) = &*self.inbox.borrow() {
            _ = inbox.send(Mail::Input(Input::RaiseVersion(CLUSTER_VERSION)));
        }
    }
}

/// The masters that think they lead. Any other would only send its caller on.
pub fn claimants(world: &World) -> Vec<usize> {
    (0..world.masters.len()).filter(|index| world.masters[*index].inbox.borrow().is_some()).collect()
}

pub fn start(world: &Rc<World>, index: usize) {
    let process = Process::default();
    world.masters[index].process.replace(Some(process.clone()));
    world.runtime.spawn(&process, serve(world.clone(), index, process.clone()));
    world.raft.stir();
}

/// False if it was down already.
pub fn crash(world: &World, index: usize) -> bool {
    let master = &world.masters[index];
    let Some(process) = master.process.take() else { return false };
    world.runtime.kill(&process);
    master.believed_term.send_replace(None);
    master.inbox.take();
    world.raft.note_crash(index);
    true
}

/// Opens a client's connection.
pub fn call(world: &Rc<World>, index: usize) -> End<Request, Answer> {
    accept(world, Place::Client, index, async |mut client: End<Answer, Request>, inbox| {
        while let Some(request) = client.receive().await {
            let (reply, replied) = oneshot::channel();
            _ = inbox.send(Mail::Request(request, reply));
            let Ok(answer) = replied.await else { return };
            client.send(answer);
        }
    })
}

/// Opens a worker's session.
pub fn dial(world: &Rc<World>, worker: usize, index: usize) -> End<News, Order> {
    let (host, term) = (world.clone(), world.masters[index].believed_term.borrow().unwrap_or_default());
    accept(world, Place::Worker(worker), index, async move |mut worker: End<Order, News>, inbox| {
        let Some(News::Hello(hello)) = worker.receive().await else { return };
        let (session, (decided, mut orders)) = (SessionId(host.runtime.next_id()), mpsc::unbounded_channel());
        let (id, mut is_welcome) = (hello.worker_id.clone(), false);
        _ = inbox.send(Mail::Session(session, hello, decided));
        loop {
            tokio::select! {
                biased;
                order = orders.recv() => match order {
                    Some(order) => {
                        if !std::mem::replace(&mut is_welcome, true) {
                            host.ledger.borrow_mut().note_welcome(term, &id);
                        }
                        worker.send(order);
                    }
                    None => break,
                },
                news = worker.receive() => match news {
                    Some(News::Report(report)) => _ = inbox.send(Mail::Input(Input::Report(session, report))),
                    Some(News::Condition(said)) => _ = inbox.send(Mail::Input(Input::Condition(session, said))),
                    Some(_) => {}
                    None => break,
                },
            }
        }
        if is_welcome {
            host.ledger.borrow_mut().note_parting(term, &id, host.runtime.now());
        }
        _ = inbox.send(Mail::Input(Input::WorkerLeft(session)));
    })
}

fn accept<A: 'static, B: 'static>(
    world: &Rc<World>,
    from: Place,
    index: usize,
    serve: impl AsyncFnOnce(End<B, A>, mpsc::UnboundedSender<Mail>) + 'static,
) -> End<A, B> {
    let ((near, far), master) = (network::connect(world, from, Place::Master(index)), &world.masters[index]);
    if let (Some(process), Some(inbox)) = (&*master.process.borrow(), master.inbox.borrow().clone()) {
        world.runtime.spawn(process, async move { serve(far, inbox).await });
    }
    near
}

async fn serve(world: Rc<World>, index: usize, process: Process) {
    let master = &world.masters[index];
    let mut belief = master.believed_term.subscribe();
    loop {
        let Some(term) = belief.wait_for(Option::is_some).await.ok().and_then(|term| *term) else { return };
        if raft::commit(&world, index, None).await && *belief.borrow() == Some(term) {
            if let Err(fault) = hold_office(&world, index, &process, term).await {
                world.fail(Promise::NoOwnFault, fault);
            }
            master.inbox.take();
            world.note(Place::Master(index), format_args!("leaves the office of term {term}"));
        }
    }
}

async fn hold_office(world: &Rc<World>, index: usize, process: &Process, term: u64) -> Result<(), StorageFault> {
    let (master, place) = (&world.masters[index], Place::Master(index));
    let now = || Timestamp::from_millis((EPOCH + world.runtime.now()).millis() + master.clock_error_millis.get());
    let snapshot = || Box::new(world.raft.store.borrow().clone());
    let (inbox, mut mailbox) = mpsc::unbounded_channel();
    let outside = Outside { world: world.clone(), index, process: process.clone(), inbox: inbox.clone() };
    let revision = world.raft.store.borrow().revision();
    let mut office = Office::take(outside, term, (snapshot(), revision), world.settings.clone(), now())?;
    master.inbox.replace(Some(inbox));
    if world.is_upgraded.get() {
        master.raise_version();
    }
    world.note(place, format_args!("takes office in term {term}, at revision {revision}"));
    world.count(Work::Office);
    world.office_taken.notify_waiters();
    world.ledger.borrow_mut().note_office(term, world.runtime.now());
    world.traps.reach(Step::TookOffice, place);
    let mut belief = master.believed_term.subscribe();
    loop {
        office.work(now())?;
        let pause = office.next_timer().map_or(MAX_SLEEP, |at| at.since(now()).min(MAX_SLEEP));
        let pause = if office.has_work() { Duration::ZERO } else { pause };
        let mut next = tokio::select! {
            biased;
            mail = mailbox.recv() => mail,
            _ = belief.wait_for(|belief| *belief != Some(term)) => return Ok(()),
            () = world.sleep(pause.max(Duration::from_millis(1))) => None,
        };
        while let Some(mail) = next {
            match mail {
                Mail::Request(request, client) => office.request(request, client, now()),
                Mail::Session(session, hello, worker) => {
                    world.note(place, format_args!("reads the hello of {}: {:?}", hello.worker_id, hello.attempt_ids));
                    office.join(session, hello, worker, now());
                }
                Mail::Input(input) => office.accept(input, now()),
                Mail::Commit(true) => {
                    office.accepted();
                    office.committed(snapshot());
                    world.traps.reach(Step::Acted, place);
                }
                Mail::Commit(false) => return Ok(()),
            }
            next = mailbox.try_recv().ok();
        }
    }
}

/// What it starts belongs to the process, and so may outlive the office.
#[derive(Clone)]
struct Outside {
    world: Rc<World>,
    index: usize,
    process: Process,
    inbox: mpsc::UnboundedSender<Mail>,
}

impl Driver for Outside {
    type Client = oneshot::Sender<Answer>;
    type Worker = mpsc::UnboundedSender<Order>;

    fn propose(&mut self, batch: Batch) {
        let Self { world, index, inbox, .. } = self.clone();
        world.traps.reach(Step::Proposed, Place::Master(index));
        self.world.runtime.spawn(&self.process, async move {
            if world.glitch(Glitch::LateProposal, Place::Master(index)) {
                // What stalls a master often costs it its office, which it may have won back when the batch arrives.
                for _ in 0..2 {
                    if world.dice.percent(40) {
                        world.raft.call_election();
                    }
                    world.dally(100..=6000).await;
                }
            }
            world.dally(1..=2).await;
            _ = inbox.send(Mail::Commit(raft::commit(&world, index, Some(batch)).await));
        });
    }

    fn reply(&mut self, client: Self::Client, answer: Answer) {
        _ = client.send(answer);
    }

    fn tell(&mut self, worker: &Self::Worker, order: Order) {
        _ = worker.send(order);
    }

    fn start(&mut self, effect: Effect) {
        let (Self { world, inbox, .. }, place) = (self.clone(), Place::Master(self.index));
        match effect {
            Effect::Ask(ask) => self.world.runtime.spawn(&self.process, async move {
                let answer = crate::files::answer(&world, place, &ask.question).await;
                _ = inbox.send(Mail::Input(Input::Answer(ask.id, answer)));
            }),
            Effect::Deliver(alert) => _ = inbox.send(Mail::Input(Input::Delivered(alert, Ok(())))),
            Effect::Notify(call) => self.world.runtime.spawn(&self.process, async move {
                world.dally(1..=500).await;
                world.ledger.borrow_mut().note_notification(&call.url);
                _ = inbox.send(Mail::Input(Input::Notified(call, Ok(()))));
            }),
            // One with an error code is a fault that the engine met. The others are news for an operator.
            Effect::Alert(message) if message.starts_with("E0") => world.fail(Promise::NoOwnFault, message),
            Effect::Alert(message) => world.note(place, format_args!("alerts: {message}")),
            _ => {}
        }
    }
}
