//! Every filter and scope of the API, on a store that has one coordinator under any id.

use bytes::Bytes;
use howdah_engine::views::Reading;
use howdah_engine::{Entries, Order, Range, Snapshot, StorageFault};
use howdah_proto::api::{self, scope::By};
use howdah_proto::model::JobKind;
use howdah_proto::record::{self, job::Detail};
use prost::Message;

struct OneCoordinator;

impl Snapshot for OneCoordinator {
    fn get(&self, key: &[u8]) -> Result<Option<Bytes>, StorageFault> {
        let detail = Some(Detail::Coordinator(Default::default()));
        Ok(key.starts_with(b"j").then(|| record::Job { detail, ..Default::default() }.encode_to_vec().into()))
    }

    fn scan(&self, _: Range, _: Order) -> Result<Entries<'_>, StorageFault> {
        Ok(Box::new(std::iter::empty()))
    }
}

pub fn all(input: &[u8]) {
    let reading = Reading::new(&OneCoordinator, &crate::SETTINGS, crate::NOW);
    let (text, id) = (|| String::from_utf8_lossy(input).into_owned(), || "1-C".to_owned());
    _ = reading.list(&api::ListJobsRequest { filter: text(), kind: JobKind::Coordinator.into(), ..Default::default() });
    _ = reading.bundle_slots(&api::ListBundleSlotsRequest { filter: text(), ..Default::default() });
    _ = reading.slas(&api::ListSlasRequest { filter: text(), ..Default::default() });
    _ = reading.sla_events(&api::ListSlaEventsRequest { filter: text(), ..Default::default() });
    _ = reading.log(&api::ReadLogRequest { id: id(), filter: text(), ..Default::default() });
    _ = reading.job(&api::GetJobRequest { id: id(), filter: text(), ..Default::default() });
    for by in [By::Numbers(text()), By::Dates(text())] {
        _ = reading.job(&api::GetJobRequest {
            id: id(),
            scope: Some(api::Scope { by: Some(by) }),
            ..Default::default()
        });
    }
}
