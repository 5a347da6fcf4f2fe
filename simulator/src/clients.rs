//! Users, who submit jobs and change them, and send each request again until it is answered.

use std::rc::Rc;
use std::time::Duration;

use howdah_engine::{RejectionKind, Reply, Request};
use howdah_proto::api::control_request::{Kill, Operation, Resume, Suspend};
use howdah_proto::api::{ControlRequest, SubmitRequest, submit_request::Mode};

use crate::applications::{self, Application};
use crate::checks::Promise;
use crate::master::{self, Answer};
use crate::tally::Work;
use crate::world::{Place, World};

const CALL_LIMIT: Duration = Duration::from_secs(3);
const MAX_OPEN_WORKFLOWS: u64 = 3;

/// A try that was given up may still arrive, even after later requests.
pub async fn call(world: &Rc<World>, mut request: Request) -> Answer {
    *request.id_mut() = world.runtime.next_id().to_string();
    loop {
        if let Some(index) = world.dice.try_pick(&master::claimants(world)) {
            let mut leader = master::call(world, index);
            leader.send(request.clone());
            match world.within(CALL_LIMIT, leader.receive()).await.flatten() {
                Some(Err(rejection)) if matches!(rejection.kind, RejectionKind::Busy { .. }) => {}
                Some(answer) => return answer,
                None => world.count(Work::Resent),
            }
        }
        world.dally(10..=2000).await;
    }
}

pub async fn control(world: &Rc<World>, job_id: &str, operation: Operation) {
    world.note(Place::Client, format_args!("asks of {job_id}: {operation:?}"));
    let request = ControlRequest { job_id: job_id.to_owned(), operation: Some(operation), ..Default::default() };
    match call(world, Request::Control(request)).await {
        Err(rejection) if rejection.kind == RejectionKind::NotFound => world.fail(Promise::NoJobLost, rejection),
        Err(rejection) => world.fail(Promise::NoOwnFault, rejection),
        Ok(_) => {}
    }
}

/// Keeps a few jobs under way for as long as the storm lasts. The first is more often a schedule than the others.
pub async fn submit_work(world: Rc<World>, scale: u64) {
    for number in 1.. {
        let application = match world.dice.below(if number == 1 { 6 } else { 80 }) {
            0 => applications::bundle(&world, format!("b{number}")),
            1..4 => applications::coordinator(&world, format!("c{number}")),
            _ => applications::workflow(&world, format!("w{number}")),
        };
        world.ledger.borrow_mut().busy_clients += 1;
        let user = world.clone();
        world.spawn(async move {
            own(&user, application).await;
            user.ledger.borrow_mut().busy_clients -= 1;
        });
        world.dally(if world.dice.percent(40) { 1..=50 } else { 1..=20_000 }).await;
        while world.is_storming() && world.ledger.borrow().open_workflows() >= scale * MAX_OPEN_WORKFLOWS {
            world.dally(1..=10_000).await;
        }
        if !world.is_storming() {
            return;
        }
    }
}

async fn own(world: &Rc<World>, Application { name, properties }: Application) {
    let (user, mode) = (world.dice.pick(&["alice", "bob"]).to_owned(), Mode::Start.into());
    world.note(Place::Client, format_args!("submits {name}"));
    let id = match call(world, Request::Submit(SubmitRequest { user, properties, mode, ..Default::default() })).await {
        Ok(Reply::Submit(reply)) => reply.job_id,
        answer => return world.fail(Promise::NoOwnFault, format!("the submission of {name} got {answer:?}")),
    };
    world.note(Place::Client, format_args!("is told that {name} is {id}"));
    world.check(|ledger| ledger.note_acknowledgement(&name, &id));
    if world.dice.percent(15) {
        world.dally(1..=20_000).await;
        world.ledger.borrow_mut().note_suspension(&name);
        control(world, &id, Operation::Suspend(Suspend {})).await;
        world.dally(1..=40_000).await;
        control(world, &id, Operation::Resume(Resume {})).await;
    }
    if world.dice.percent(12) {
        world.dally(world.dice.pick(&[1..=50, 1..=20_000])).await;
        world.ledger.borrow_mut().note_kill(&name);
        control(world, &id, Operation::Kill(Kill::default())).await;
    }
}
