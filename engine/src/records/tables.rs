//! Every table, with its key. The prefixes are part of the stored format: never change or reuse one.

use howdah_proto::{access, model, record};

use super::Table;

/// Starts the keys of the records that a list reads by the thousand, and that a store does well to keep in memory.
pub const DIGEST_PREFIX: u8 = b'G';

/// No key.
pub const CLUSTER: Table<record::Cluster> = Table::new(b'c');
/// By job id.
pub const JOBS: Table<record::Job> = Table::new(b'j');
/// By job id.
pub const SETUPS: Table<record::Setup> = Table::new(b's');
/// By the letter of the job's kind, then its sequence number.
pub const LISTINGS: Table<record::Listing> = Table::new(b'l');
/// The jobs that a new leader must look at, by sequence number.
pub const LIVE_JOBS: Table<record::JobRef> = Table::new(b'v');
/// By `oozie.wf.external.id`.
pub const EXTERNAL_IDS: Table<record::JobRef> = Table::new(b'x');
/// By hash.
pub const DEFINITIONS: Table<record::Definition> = Table::new(b'd');
/// By hash. Apart from the definition, so that counting a use does not write the XML again.
pub const DEFINITION_USES: Table<record::DefinitionUses> = Table::new(b'u');
/// By job id, then name.
pub const NODES: Table<record::Node> = Table::new(b'n');
/// By job id, then sequence number.
pub const EVENTS: Table<model::Event> = Table::new(b'e');
/// By attempt id.
pub const ATTEMPTS: Table<record::Attempt> = Table::new(b'a');
/// By job id, then attempt id.
pub const PLACEMENTS: Table<record::Placement> = Table::new(b'p');
/// By worker id.
pub const WORKERS: Table<record::Worker> = Table::new(b'w');
/// By job id, then the sequence number of the event.
pub const NOTIFICATIONS: Table<record::Notification> = Table::new(b'o');
/// By user, then request id.
pub const RECEIPTS: Table<record::Receipt> = Table::new(b'r');
/// By time, user and request id.
pub const RECEIPT_TIMES: Table<record::ReceiptRef> = Table::new(b't');
/// By job id, then the number of the record's first slot.
pub const SLOTS: Table<record::Slot> = Table::new(b'S');
/// The slots that have not ended, by job id, the letter of their stage, and number.
pub const OPEN_SLOTS: Table<record::SlotRef> = Table::new(b'O');
/// What a coordinator ran before each update, by job id, then revision.
pub const EARLIER_SETUPS: Table<record::Setup> = Table::new(b'U');
/// By the parent's id, the number of the slot that started the child or else 0, and the child's id.
pub const CHILDREN: Table<record::JobRef> = Table::new(b'C');
/// The finished jobs that are nobody's child, by the letter of their kind, end time and id.
pub const ENDINGS: Table<record::Ending> = Table::new(b'E');
/// The purged jobs that still have records to be swept away, by id.
pub const RETIRED: Table<record::JobRef> = Table::new(b'R');
/// By job id, then the SLA's own.
pub const SLAS: Table<record::Sla> = Table::new(b'L');
/// The SLAs that have a deadline to come, keyed like those.
pub const OPEN_SLAS: Table<record::JobRef> = Table::new(b'D');
/// By sequence number.
pub const SLA_EVENTS: Table<model::SlaEvent> = Table::new(b'V');
/// Version 2. By job id.
pub const DOUBTS: Table<record::Doubt> = Table::new(b'H');
/// Version 2. By attempt id.
pub const STRAYS: Table<record::Stray> = Table::new(b'Y');
/// Version 2. By worker id.
pub const LOADS: Table<record::Load> = Table::new(b'W');
/// Version 2. By id.
pub const TOKENS: Table<record::Token> = Table::new(b'T');
/// Version 2. By sequence number.
pub const AUDIT: Table<access::AuditEntry> = Table::new(b'A');
/// Version 3. By the number of the block.
pub const DIGESTS: Table<record::Digest> = Table::new(DIGEST_PREFIX);
/// Version 3. By the alert's id, then the number of the copy.
pub const ALERTS: Table<record::Alert> = Table::new(b'M');
