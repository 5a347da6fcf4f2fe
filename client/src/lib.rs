//! The gRPC SDK of Howdah.
//!
//! A [`Client`] knows the masters of one cluster. Any master answers any call, so it keeps to one until that one
//! fails, and then moves on to the next. Every change carries a request id, so repeating it after a failure never
//! makes a second job. Streams go on from where they broke.
//!
//! ```no_run
//! use futures::TryStreamExt;
//! use howdah_client::{Client, Mode, Property};
//!
//! # async fn example() -> Result<(), howdah_client::Error> {
//! let client = Client::connect(["master1:11000", "master2:11000", "master3:11000"])?.with_user("etl");
//! let path = Property::new("oozie.wf.application.path", "file:///apps/nightly");
//! let job_id = client.submit(vec![path], Mode::Start).await?.job_id;
//!
//! let mut events = client.events(&job_id, 0, true);
//! while let Some(event) = events.try_next().await? {
//!     println!("{}", event.message);
//! }
//! println!("{}", client.job(&job_id).await?.status());
//! # Ok(())
//! # }
//! ```

#![warn(missing_docs)]

mod calls;
mod error;
mod masters;
mod streams;

pub use calls::{Client, ListQuery};
pub use error::Error;
pub use howdah_proto::api::submit_request::Mode;
pub use howdah_proto::model::Property;
pub use howdah_proto::{api, model};
