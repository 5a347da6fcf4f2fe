//! One leadership: inputs go to the engine, its decisions go to Raft, and only then do their effects start.
//!
//! One commit is under way at a time. What is decided meanwhile goes into the next, so batches grow with the load
//! and an idle leader never waits to fill one. The master and the simulator each drive it through a [`Driver`].

use std::collections::HashMap;
use std::sync::Arc;

use howdah_common::settings::Settings;
use howdah_common::time::Timestamp;
use howdah_proto::api::InputCheck;
use howdah_proto::raft::Batch;
use howdah_proto::worker::{Hello, leader_message};

use crate::{Effect, Engine, Input, Rejection, Reply, Request, SessionId, Snapshot, StorageFault, Ticket};

/// Whether a committed entry that was made in `entry_term` may be applied to a store at `revision`.
///
/// A master that lost office and won it back could otherwise commit what it decided on stale records.
pub fn is_current(batch: &Batch, entry_term: u64, revision: u64) -> bool {
    batch.term == entry_term && batch.revision == revision
}

/// The way out of an office. A client or worker that has gone away learns the outcome when it asks again.
pub trait Driver {
    /// Where one request's reply goes.
    type Client;
    /// Where one session's orders go. Dropping it ends the session.
    type Worker;

    /// Once the batch is applied, call [`Office::committed`]. After any other outcome, drop the office.
    fn propose(&mut self, batch: Batch);
    fn reply(&mut self, client: Self::Client, reply: Result<Reply, Rejection>);
    fn tell(&mut self, worker: &Self::Worker, order: leader_message::Message);
    /// Gets every effect that is neither a reply nor an order.
    fn start(&mut self, effect: Effect);
}

pub struct Office<D: Driver> {
    pub driver: D,
    term: u64,
    revision: u64,
    engine: Engine,
    /// The effects of the batch that has been proposed.
    withheld: Option<Vec<Effect>>,
    last_ticket: u64,
    clients: HashMap<Ticket, D::Client>,
    sessions: HashMap<SessionId, D::Worker>,
}

impl<D: Driver> Office<D> {
    /// `committed` is the store at `revision`, and must hold everything that earlier leaders committed.
    pub fn take(
        driver: D,
        term: u64,
        (committed, revision): (Box<dyn Snapshot>, u64),
        settings: Arc<Settings>,
        now: Timestamp,
    ) -> Result<Self, StorageFault> {
        let engine = Engine::take_office(committed, settings, now)?;
        let (clients, sessions) = Default::default();
        Ok(Self { driver, term, revision, engine, withheld: None, last_ticket: 0, clients, sessions })
    }

    pub fn request(&mut self, request: Request, client: D::Client, now: Timestamp) {
        self.last_ticket += 1;
        self.clients.insert(Ticket(self.last_ticket), client);
        self.engine.accept(Input::Request(Ticket(self.last_ticket), request), now);
    }

    pub fn join(&mut self, session: SessionId, hello: Hello, worker: D::Worker, now: Timestamp) {
        self.sessions.insert(session, worker);
        self.engine.accept(Input::WorkerJoined(session, hello), now);
    }

    pub fn accept(&mut self, input: Input, now: Timestamp) {
        if let Input::WorkerLeft(session) = &input {
            self.sessions.remove(session);
        }
        self.engine.accept(input, now);
    }

    /// Decides a bounded amount, and proposes it unless a commit is under way. Call it after each of the other calls,
    /// while [`Self::has_work`], and at [`Self::next_timer`].
    pub fn work(&mut self, now: Timestamp) -> Result<(), StorageFault> {
        self.engine.work(now)?;
        for ask in self.engine.take_asks() {
            self.driver.start(Effect::Ask(ask));
        }
        // A decision without changes is committed too: that proves to its replies that this master still leads.
        if self.withheld.is_none()
            && let Some(decision) = self.engine.seal()
        {
            self.withheld = Some(decision.effects);
            self.driver.propose(Batch { term: self.term, revision: self.revision, changes: decision.changes });
        }
        Ok(())
    }

    /// The batch that was proposed last is committed and current, but not applied yet. The call may be left out.
    ///
    /// Workers get their orders now. Clients must wait, since they may go on to read the store.
    pub fn accepted(&mut self) {
        let is_order = |effect: &mut Effect| matches!(effect, Effect::Tell(..));
        let orders: Vec<_> = self.withheld.iter_mut().flat_map(|effects| effects.extract_if(.., is_order)).collect();
        orders.into_iter().for_each(|order| self.start(order));
    }

    /// `committed` holds the batch that was proposed last.
    pub fn committed(&mut self, committed: Box<dyn Snapshot>) {
        for effect in self.withheld.take().unwrap_or_default() {
            self.start(effect);
        }
        self.revision += 1;
        self.engine.committed(committed);
    }

    pub fn has_work(&self) -> bool {
        self.engine.has_work()
    }

    pub fn next_timer(&self) -> Option<Timestamp> {
        self.engine.next_timer()
    }

    /// When a waiting slot's missing input was last looked for, and when it is next.
    pub fn input_check(&self, job: String, number: u64, now: Timestamp) -> InputCheck {
        self.engine.input_check(job, number, now)
    }

    fn start(&mut self, effect: Effect) {
        match effect {
            Effect::Reply(ticket, reply) => {
                if let Some(client) = self.clients.remove(&ticket) {
                    self.driver.reply(client, reply);
                }
            }
            Effect::Tell(session, order) => {
                if let Some(worker) = self.sessions.get(&session) {
                    self.driver.tell(worker, *order);
                }
            }
            effect => self.driver.start(effect),
        }
    }
}

#[cfg(test)]
mod tests {
    use howdah_proto::api::{AdministerRequest, administer_request::Operation};
    use howdah_proto::model::SystemMode;

    use super::*;
    use crate::testing::{EPOCH, Memory};

    impl Driver for Vec<&'static str> {
        type Client = ();
        type Worker = ();

        fn propose(&mut self, _: Batch) {
            self.push("batch");
        }

        fn reply(&mut self, (): (), _: Result<Reply, Rejection>) {
            self.push("reply");
        }

        fn tell(&mut self, (): &(), _: leader_message::Message) {
            self.push("order");
        }

        fn start(&mut self, _: Effect) {}
    }

    #[test]
    fn an_order_goes_once_when_its_batch_is_accepted_and_a_reply_only_when_that_is_applied() {
        let mut office = Office::take(Vec::new(), 1, (Box::new(Memory::default()), 0), Arc::default(), EPOCH).unwrap();
        office.join(SessionId(1), Hello { worker_id: "edge".into(), ..Hello::default() }, (), EPOCH);
        let operation = Some(Operation::SetMode(SystemMode::Normal.into()));
        office.request(Request::Administer(AdministerRequest { operation, ..Default::default() }), (), EPOCH);
        office.work(EPOCH).unwrap();
        assert_eq!(office.driver, ["batch"]);
        office.accepted();
        assert_eq!(office.driver, ["batch", "order"]);
        office.committed(Box::new(Memory::default()));
        assert_eq!(office.driver, ["batch", "order", "reply"]);
    }
}
