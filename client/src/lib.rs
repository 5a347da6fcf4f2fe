//! The gRPC SDK of Howdah.
//!
//! A [`Client`] knows the masters of one cluster. It finds the leader among them, and moves on to another when one
//! fails. Every change carries a request id, so repeating it after a failure never makes a second job. Streams go on
//! from where they broke.
//!
//! ```
//! use futures::TryStreamExt;
//! use howdah_client::model::JobStatus;
//! use howdah_client::{Client, Mode, Property};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let (_folder, master, app) = include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doctest_master.rs"));
//! # let masters = [master];
//! // `masters` is such as ["master1:11000", "master2:11000"], and `app` such as "hdfs:///apps/nightly".
//! let client = Client::connect(masters)?.with_user("etl");
//! let path = Property::new("oozie.wf.application.path", app);
//! let job_id = client.submit(vec![path], Mode::Start).await?.job_id;
//!
//! let mut events = client.events(&job_id, 0, true);
//! while let Some(event) = events.try_next().await? {
//!     println!("{}", event.message);
//! }
//! assert_eq!(client.job(&job_id).await?.status(), JobStatus::Succeeded);
//! # Ok(()) }
//! ```

#![warn(missing_docs)]

mod access;
mod changes;
mod client;
mod cluster;
mod error;
mod login;
mod masters;
mod membership;
mod migration;
mod operations;
mod reads;
mod streams;

pub use changes::{Bulk, RerunOptions, Tool};
pub use client::Client;
pub use error::Error;
pub use howdah_proto::api::administer_request::Purge;
pub use howdah_proto::api::control_request::set_sla::Change as SlaChange;
pub use howdah_proto::api::get_graph_request::Format as GraphFormat;
pub use howdah_proto::api::read_log_request::Extent as LogExtent;
pub use howdah_proto::api::scope::By as Slots;
pub use howdah_proto::api::submit_request::Mode;
pub use howdah_proto::model::Property;
pub use howdah_proto::{access as access_api, api, cluster as cluster_api, model};
pub use login::{Login, Proof};
pub use operations::Selection;
pub use reads::{ListQuery, LogQuery, PageQuery, SlaQuery};
