//! Lets a server be started the moment that the one before it was killed.
//!
//! A launcher that was being started just then holds its parent's port and locks until the kernel has loaded it.

use std::time::Duration;

use tokio::time::{Instant, sleep};

const PATIENCE: Duration = Duration::from_secs(2);
const LOOK_INTERVAL: Duration = Duration::from_millis(10);

/// Repeats `take` for a moment while it fails because something `is_held`.
pub async fn outwait<T, E, F>(take: impl Fn() -> F, is_held: fn(&E) -> bool) -> Result<T, E>
where
    F: Future<Output = Result<T, E>>,
{
    let deadline = Instant::now() + PATIENCE;
    loop {
        match take().await {
            Err(error) if is_held(&error) && Instant::now() < deadline => sleep(LOOK_INTERVAL).await,
            taken => return taken,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs::File;
    use std::net::TcpListener;

    use howdah_worker::Options;

    use crate::{master, worker};

    #[tokio::test]
    async fn a_port_is_taken_once_it_is_let_go_and_refused_while_it_is_kept() {
        // No outgoing connection takes a port of this address.
        let held = TcpListener::bind("127.0.0.2:0").unwrap();
        let address = held.local_addr().unwrap().to_string();
        let (taken, ()) = tokio::join!(biased; master::listen(&address), async { drop(held) });
        let _kept = taken.unwrap();
        let refusal = format!("{:#}", master::listen(&address).await.unwrap_err());
        assert!(refusal.starts_with(&format!("cannot listen on {address} (see --listen): Address already in use")));
    }

    #[tokio::test]
    async fn a_workers_folder_is_taken_once_it_is_let_go() {
        let data = tempfile::tempdir().unwrap();
        let held = File::create(data.path().join("worker.lock")).unwrap();
        held.lock().unwrap();
        let silent = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = silent.local_addr().unwrap().to_string();
        let options = Options {
            masters: vec![address],
            dial: howdah_worker::dial_tcp(),
            data: data.path().to_owned(),
            slots: 1,
            site: Default::default(),
            launcher: worker::launcher(),
        };
        let refusal = howdah_worker::Worker::start(options.clone()).await.err();
        assert!(matches!(refusal, Some(howdah_worker::StartError::InUse(_))));
        let (started, ()) = tokio::join!(biased; worker::start(options), async { drop(held) });
        started.unwrap().shutdown().await;
    }
}
