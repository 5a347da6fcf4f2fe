//! Asks the leader when it looks for a waiting slot's input. Only its memory knows: a look is not worth a commit.

use howdah_common::code::Code;
use howdah_common::diagnostic::{Diagnostic, excerpt};
use howdah_common::id::JobId;
use howdah_proto::api::{GetJobRequest, InputCheck, job::Detail};
use howdah_proto::model::SlotStatus;
use howdah_proto::relay::{SlotName, relay_client::RelayClient};
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};
use tonic::Status;

use super::routing::{LEADER_WAIT, RETRY_PAUSE};
use super::{Service, unavailable};
use crate::consensus::{Leadership, Unavailable};
use crate::leader::Mail;

impl Service {
    pub(super) async fn input_check(&self, slot_id: String) -> Result<InputCheck, Status> {
        let job_id = JobId::split(&slot_id).0.to_string();
        let request = GetJobRequest { id: slot_id, limit: Some(0), ..Default::default() };
        let slot = self.read(move |records| {
            let slots = match records.job(&request)?.detail {
                Some(Detail::Coordinator(coordinator)) if request.id.contains('@') => coordinator.slots,
                _ => Vec::new(),
            };
            slots.into_iter().next().ok_or_else(|| {
                let problem = Diagnostic::error(Code::E0303, format!("{} is no slot's id", excerpt(&request.id)));
                problem.with_remedy("give a coordinator's id and a number, as JOB@NUMBER").into()
            })
        });
        match slot.await? {
            slot if slot.status() == SlotStatus::Waiting => {
                let asking = self.ask_leader(SlotName { job_id, number: slot.number });
                timeout(LEADER_WAIT, asking).await.map_err(|_| unavailable(Unavailable))
            }
            _ => Ok(InputCheck::default()),
        }
    }

    /// Follows the leader through an election.
    async fn ask_leader(&self, slot: SlotName) -> InputCheck {
        let mut leadership = self.consensus.leadership();
        loop {
            let known = leadership.borrow_and_update().clone();
            let answer = match known {
                Leadership::Following { id, .. } => tokio::select! {
                    answer = self.ask_master(id, slot.clone()) => answer,
                    _ = leadership.changed() => None,
                },
                _ => self.ask_own_engine(slot.clone()).await,
            };
            match answer {
                Some(check) => return check,
                None => sleep(RETRY_PAUSE).await,
            }
        }
    }

    async fn ask_master(&self, id: u64, slot: SlotName) -> Option<InputCheck> {
        match RelayClient::new(self.consensus.channel(id)?).ask_input_check(slot).await {
            // An earlier release, which does not say.
            Err(status) if status.code() == tonic::Code::Unimplemented => Some(InputCheck::default()),
            answer => answer.ok().map(tonic::Response::into_inner),
        }
    }

    /// `None` if this master does not lead.
    pub(super) async fn ask_own_engine(&self, slot: SlotName) -> Option<InputCheck> {
        let (inbox, (reply, replied)) = (self.leader.inbox().borrow().clone()?, oneshot::channel());
        inbox.send(Mail::InputCheck(slot, reply)).ok()?;
        replied.await.ok()
    }
}
