//! The operator, who upgrades the cluster, drains workers, and settles what waits for a person.
//!
//! Nothing else is resumed or retried, so a job that the engine has forgotten stays unfinished, and fails the run.

use std::rc::Rc;
use std::time::Duration;

use howdah_engine::views::Reading;
use howdah_engine::{CLUSTER_VERSION, RejectionKind, Reply, Request};
use howdah_proto::api::administer_request::{Operation, Selection};
use howdah_proto::api::{AdministerRequest, control_request};

use crate::checks::Promise;
use crate::clients;
use crate::master::Master;
use crate::tally::Work;
use crate::worker;
use crate::world::{EPOCH, World};

/// Stranded attempts cannot be settled at version 1, so the healing brings the upgrade at the latest.
pub async fn upgrade(world: Rc<World>, delay: Duration) {
    world.endure(delay).await;
    world.note("operator", format_args!("has upgraded every master"));
    if !delay.is_zero() && world.is_storming() {
        world.count(Work::LateRise);
    }
    world.is_upgraded.set(true);
    world.masters.iter().for_each(Master::raise_version);
}

/// Gives what it changed. Its subject may have gone by the time that it arrives.
async fn administer(world: &Rc<World>, operation: Operation) -> Vec<String> {
    world.note("operator", format_args!("asks: {operation:?}"));
    let request = AdministerRequest { operation: Some(operation), ..Default::default() };
    match clients::call(world, Request::Administer(request)).await {
        Ok(Reply::Administer(reply)) => return reply.subjects,
        Err(refusal) if matches!(refusal.kind, RejectionKind::NotFound | RejectionKind::WrongState) => {}
        answer => world.fail(Promise::NoOwnFault, format!("the operator got {answer:?}")),
    }
    Vec::new()
}

pub async fn drain_workers(world: Rc<World>) {
    loop {
        world.dally(1..=120_000).await;
        let id = worker::worker_id(&world, world.dice.below(world.machines.len()));
        if !world.is_storming() {
            return;
        } else if world.ledger.borrow().version() < CLUSTER_VERSION || !world.ledger.borrow().knows_worker(&id) {
            continue;
        }
        world.ledger.borrow_mut().busy_clients += 1;
        world.ledger.borrow_mut().drains.ask_drain(&id);
        if !administer(&world, Operation::Drain(id.clone())).await.is_empty() {
            world.count(Work::Drain);
            world.ledger.borrow_mut().drains.note_drained();
        }
        world.endure(world.dice.time(1..=30_000)).await;
        world.ledger.borrow_mut().drains.ask_undrain();
        administer(&world, Operation::Undrain(id)).await;
        world.ledger.borrow_mut().busy_clients -= 1;
    }
}

pub async fn attend(world: Rc<World>) {
    loop {
        world.dally(1..=20_000).await;
        let held = world.ledger.borrow().jobs_with_held_nodes();
        for job in held {
            clients::control(&world, &job, control_request::Operation::Resume(control_request::Resume {})).await;
        }
        if world.ledger.borrow().has_stranded() {
            settle_stranded(&world).await;
        }
        if world.is_storming() && world.ledger.borrow().version() >= CLUSTER_VERSION && world.dice.percent(10) {
            forget_a_worker(&world).await;
        }
    }
}

/// It may well come back.
async fn forget_a_worker(world: &Rc<World>) {
    let Some(id) = world.dice.try_pick(&world.ledger.borrow().silent_workers()) else { return };
    world.ledger.borrow_mut().note_forgetting(id.clone());
    if !administer(world, Operation::Forget(id)).await.is_empty() {
        world.count(Work::Forgotten);
        world.ledger.borrow_mut().drains.note_forgotten();
    }
}

async fn settle_stranded(world: &Rc<World>) {
    let records = world.raft.store.borrow().clone();
    let overview = match Reading::new(&records, &world.settings, EPOCH + world.runtime.now()).overview() {
        Ok(overview) => overview,
        Err(fault) => return world.fail(Promise::NoOwnFault, fault),
    };
    for stranded in overview.stranded.into_iter().filter(|_| world.dice.percent(70)) {
        let selection = Selection { names: vec![stranded.attempt_id.clone()], ..Default::default() };
        let choice = if world.dice.percent(70) { Operation::Retry(selection) } else { Operation::Fail(selection) };
        world.ledger.borrow_mut().give_up(stranded.attempt_id);
        if !administer(world, choice).await.is_empty() {
            world.count(Work::Settled);
        }
    }
}
