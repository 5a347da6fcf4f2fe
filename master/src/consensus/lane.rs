//! A thread of its own for applying entries.
//!
//! The store's cache is then allocated by one thread. Spread over a pool of hundreds, it would leave each of their heaps
//! as large as it once was.

use std::io;
use std::sync::mpsc;

use tokio::sync::oneshot;

/// The thread ends with the last clone.
#[derive(Clone)]
pub(super) struct Lane(mpsc::Sender<Box<dyn FnOnce() + Send>>);

impl Lane {
    pub fn start() -> io::Result<Self> {
        let (sender, queue) = mpsc::channel::<Box<dyn FnOnce() + Send>>();
        std::thread::Builder::new().name("store".into()).spawn(move || queue.into_iter().for_each(|work| work()))?;
        Ok(Self(sender))
    }

    /// `None` if this or earlier work has panicked.
    pub async fn run<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Option<T> {
        let (sender, result) = oneshot::channel();
        self.0.send(Box::new(move || _ = sender.send(work()))).ok()?;
        result.await.ok()
    }
}
