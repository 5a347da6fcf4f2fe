//! Runs futures on one thread, in an order that the seed decides, against a clock that moves only when all of them wait.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::pin::Pin;
use std::rc::Rc;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

/// Tasks that are killed or paused together.
#[derive(Clone, Default)]
pub struct Process(Rc<Life>);

#[derive(Default)]
struct Life {
    is_dead: Cell<bool>,
    paused_until: Cell<Duration>,
}

struct Task {
    process: Process,
    waker: Waker,
    future: Pin<Box<dyn Future<Output = ()>>>,
}

/// A set, so that the order of wakes counts for nothing: hash maps and tokio's channels each have a random one.
#[derive(Default)]
struct Ready(Mutex<BTreeSet<u64>>);

impl Ready {
    fn tasks(&self) -> MutexGuard<'_, BTreeSet<u64>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

struct Bell(u64, Arc<Ready>);

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        self.1.tasks().insert(self.0);
    }
}

#[derive(Default)]
pub struct Runtime {
    now: Cell<Duration>,
    last_id: Cell<u64>,
    tasks: RefCell<BTreeMap<u64, Task>>,
    ready: Arc<Ready>,
    timers: RefCell<BTreeMap<(Duration, u64), Waker>>,
}

impl Runtime {
    /// The true time since the run began.
    pub fn now(&self) -> Duration {
        self.now.get()
    }

    /// A number that no other call gives.
    pub fn next_id(&self) -> u64 {
        self.last_id.set(self.last_id.get() + 1);
        self.last_id.get()
    }

    pub fn spawn(&self, process: &Process, future: impl Future<Output = ()> + 'static) {
        if !process.0.is_dead.get() {
            let id = self.next_id();
            let waker = Waker::from(Arc::new(Bell(id, self.ready.clone())));
            waker.wake_by_ref();
            self.tasks.borrow_mut().insert(id, Task { process: process.clone(), waker, future: Box::pin(future) });
        }
    }

    /// Each of its tasks ends at the `await` where it stands.
    pub fn kill(&self, process: &Process) {
        process.0.is_dead.set(true);
        let dead: Vec<_> = self.tasks.borrow_mut().extract_if(.., |_, task| task.process.0.is_dead.get()).collect();
        drop(dead);
    }

    pub fn pause(&self, process: &Process, time: Duration) {
        process.0.paused_until.set(self.now() + time);
    }

    /// Frees the tasks, which hold the world that holds them.
    pub fn clear(&self) {
        drop(self.tasks.take());
    }

    pub fn sleep_until(&self, end: Duration) -> impl Future<Output = ()> {
        Sleep { runtime: self, key: (end, self.next_id()) }
    }

    /// Polls one of the tasks that are ready, or else moves the clock. False if nothing will ever happen again.
    pub fn step(&self, choose: impl FnOnce(usize) -> usize) -> bool {
        let chosen = {
            let mut ready = self.ready.tasks();
            let place = if ready.len() > 1 { choose(ready.len()) } else { 0 };
            ready.iter().nth(place).copied().inspect(|id| _ = ready.remove(id))
        };
        match chosen {
            Some(id) => self.poll(id),
            None => {
                let mut timers = self.timers.borrow_mut();
                let Some(((next, _), _)) = timers.first_key_value() else { return false };
                self.now.set(*next);
                while let Some(timer) = timers.first_entry().filter(|timer| timer.key().0 == self.now()) {
                    timer.remove().wake();
                }
            }
        }
        true
    }

    fn poll(&self, id: u64) {
        let Some(mut task) = self.tasks.borrow_mut().remove(&id) else { return };
        let paused_until = task.process.0.paused_until.get();
        if paused_until > self.now() {
            self.timers.borrow_mut().insert((paused_until, id), task.waker.clone());
        } else if task.future.as_mut().poll(&mut Context::from_waker(&task.waker)).is_ready() {
            return;
        }
        if !task.process.0.is_dead.get() {
            self.tasks.borrow_mut().insert(id, task);
        }
    }
}

struct Sleep<'a> {
    runtime: &'a Runtime,
    key: (Duration, u64),
}

impl Future for Sleep<'_> {
    type Output = ();

    fn poll(self: Pin<&mut Self>, context: &mut Context) -> Poll<()> {
        if self.runtime.now() >= self.key.0 {
            return Poll::Ready(());
        }
        self.runtime.timers.borrow_mut().entry(self.key).or_insert_with(|| context.waker().clone());
        Poll::Pending
    }
}

impl Drop for Sleep<'_> {
    fn drop(&mut self) {
        self.runtime.timers.borrow_mut().remove(&self.key);
    }
}
