//! Connections as TCP gives them: in order, and once a message is lost, so is all that follows it.

use std::cell::RefCell;
use std::future::pending;
use std::rc::{Rc, Weak};
use std::time::Duration;

use howdah_proto::HEARTBEAT_MS;
use tokio::sync::{mpsc, watch};

use crate::tally::Glitch;
use crate::world::{Place, World};

/// Heartbeats are not sent. Each end just learns of a dead connection when five of them would have been missed.
pub const MAX_SILENCE: Duration = Duration::from_millis(5 * HEARTBEAT_MS as u64);

#[derive(Default)]
pub struct Network {
    links: RefCell<Vec<Weak<Link>>>,
    /// Once for each fault that cuts it off.
    cut_off: RefCell<Vec<Place>>,
}

struct Link {
    places: [Place; 2],
    /// Nothing arrives after this time.
    dead_since: watch::Sender<Option<Duration>>,
}

impl Link {
    fn die(&self, now: Duration) {
        self.dead_since.send_modify(|since| _ = since.get_or_insert(now));
    }

    fn carries_at(&self, time: Duration) -> bool {
        self.dead_since.borrow().is_none_or(|since| time < since)
    }
}

/// Dropping it closes the connection, behind what has been sent.
pub struct End<Out, In> {
    world: Rc<World>,
    place: Place,
    link: Rc<Link>,
    outbox: mpsc::UnboundedSender<(Duration, Out)>,
    inbox: mpsc::UnboundedReceiver<(Duration, In)>,
    /// With its time of arrival.
    next: Option<(Duration, In)>,
}

pub fn connect<A, B>(world: &Rc<World>, from: Place, to: Place) -> (End<A, B>, End<B, A>) {
    let is_cut = world.network.cut_off.borrow().iter().any(|place| [from, to].contains(place));
    let link =
        Rc::new(Link { places: [from, to], dead_since: watch::Sender::new(is_cut.then(|| world.runtime.now())) });
    world.network.links.borrow_mut().push(Rc::downgrade(&link));
    let ((there, arriving), (back, returning)) = (mpsc::unbounded_channel(), mpsc::unbounded_channel());
    (
        End { world: world.clone(), place: from, link: link.clone(), outbox: there, inbox: returning, next: None },
        End { world: world.clone(), place: to, link, outbox: back, inbox: arriving, next: None },
    )
}

/// Its connections die without a word, as when a machine loses power.
pub fn sever(world: &World, place: Place) {
    let mut links = world.network.links.borrow_mut();
    links.retain(|link| link.strong_count() > 0);
    for link in links.iter().filter_map(Weak::upgrade).filter(|link| link.places.contains(&place)) {
        link.die(world.runtime.now());
    }
}

pub async fn partition(world: &World, place: Place, time: Duration) {
    sever(world, place);
    world.network.cut_off.borrow_mut().push(place);
    world.endure(time).await;
    let mut cut_off = world.network.cut_off.borrow_mut();
    if let Some(index) = cut_off.iter().position(|cut| *cut == place) {
        cut_off.remove(index);
    }
}

impl<Out: Clone, In> End<Out, In> {
    pub fn send(&self, message: Out) {
        let (world, now) = (&self.world, self.world.runtime.now());
        if !self.link.carries_at(now) {
            return;
        } else if world.glitch(Glitch::LostMessage, self.place) {
            return self.link.die(now);
        }
        let delay = if world.glitch(Glitch::LateMessage, self.place) { 50..=8000 } else { 1..=5 };
        let arrival = now + world.dice.time(delay);
        if world.glitch(Glitch::RepeatedMessage, self.place) {
            _ = self.outbox.send((arrival, message.clone()));
        }
        _ = self.outbox.send((arrival, message));
    }

    /// `None` once the connection is closed or known to be dead. Dropping the future loses no message.
    pub async fn receive(&mut self) -> Option<In> {
        let Self { world, link, inbox, next, .. } = self;
        let arrival = async {
            if next.is_none() {
                *next = inbox.recv().await;
            }
            let time = next.as_ref().map_or(world.runtime.now(), |(time, _)| *time);
            world.runtime.sleep_until(time).await;
            if link.carries_at(time) { next.take().map(|(_, message)| message) } else { pending().await }
        };
        let silence = async {
            let since = link.dead_since.subscribe().wait_for(Option::is_some).await.ok().and_then(|since| *since);
            world.runtime.sleep_until(since.unwrap_or_default() + MAX_SILENCE).await;
        };
        tokio::select! {
            biased;
            message = arrival => message,
            () = silence => None,
        }
    }
}
