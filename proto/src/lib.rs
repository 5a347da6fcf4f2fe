//! Howdah's gRPC services and stored records, generated from the `.proto` files in `howdah/`.

mod node;
mod pieces;
mod refusal;
mod search;
mod slot;
mod status;

#[allow(clippy::large_enum_variant, reason = "the layout of generated code is not ours")]
mod generated {
    macro_rules! packages {
        ($($name:ident),*) => {$(
            pub mod $name {
                pub mod v1 {
                    include!(concat!(env!("OUT_DIR"), "/howdah.", stringify!($name), ".v1.rs"));
                }
            }
        )*};
    }
    packages!(access, api, archive, cluster, model, raft, record, relay, worker);
}

pub use generated::{
    access::v1 as access, api::v1 as api, archive::v1 as archive, cluster::v1 as cluster, model::v1 as model,
    raft::v1 as raft, record::v1 as record, relay::v1 as relay, worker::v1 as worker,
};

pub use search::Search;

/// The largest gRPC message that any part of Howdah sends or accepts. It has room for the largest definition.
pub const MAX_MESSAGE_BYTES: usize = 64 << 20;

/// The most that is kept of what an attempt ran, as an encoded [`archive::Details`].
pub const MAX_DETAILS_BYTES: usize = 512 << 10;

/// The most logs in one call to the archive. A master has the first part of each in memory until all have arrived.
pub const MAX_BATCH_LOGS: usize = 128;

/// The most jobs, slots or SLAs in one reply.
pub const MAX_PAGE_ENTRIES: u32 = 10_000;

/// The public API as an encoded `FileDescriptorSet`, for gRPC reflection.
pub const API_DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/api.descriptors"));

/// The metadata with which a proxy user names the user that a call is for.
pub const DO_AS: &str = "howdah-do-as";

/// The newest [`worker::Assignment::version`] of this build.
pub const ASSIGNMENT_VERSION: u32 = 1;

/// How often a leader and a worker show each other that they are alive.
pub const HEARTBEAT_MS: u32 = 1000;

impl archive::Findings {
    pub fn bytes_of(&self, stream: model::OutputStream) -> u64 {
        if stream == model::OutputStream::Stderr { self.stderr_bytes } else { self.stdout_bytes }
    }
}

impl model::Finding {
    pub fn ok(topic: &str, text: impl Into<String>) -> Self {
        Self { topic: topic.to_owned(), text: text.into(), ..Self::default() }
    }

    pub fn warning(topic: &str, text: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { level: model::finding::Level::Warning.into(), remedy: remedy.into(), ..Self::ok(topic, text) }
    }

    pub fn fault(topic: &str, text: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { level: model::finding::Level::Fault.into(), ..Self::warning(topic, text, remedy) }
    }
}

impl model::Property {
    pub fn new(name: impl Into<String>, value: impl Into<String>) -> Self {
        Self { name: name.into(), value: value.into() }
    }
}
