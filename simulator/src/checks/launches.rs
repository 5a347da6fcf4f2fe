//! Checks each launch of an action's process, as it happens.

use howdah_common::names::SWEEP_TYPE;
use howdah_proto::worker::{Assignment, outcome::Ending};

use super::{Checked, Ledger, Promise, require};
use crate::tally::Work;
use crate::worker;
use crate::world::World;

pub(super) struct Launch {
    pub job_id: String,
    pub node: String,
    worker_id: String,
    takes_slot: bool,
    /// `None` while it runs.
    pub ending: Option<Ending>,
}

impl Ledger {
    pub fn note_launch(&mut self, world: &World, worker_id: &str, assignment: &Assignment) -> Checked {
        let Assignment { attempt_id: id, job_id, node, .. } = assignment;
        if let Some(first) = self.launches.get(id) {
            require!(false, Promise::LaunchedOnce, "{id} ran on {}, and now runs on {worker_id}", first.worker_id);
        }
        let is_placed = self.placements.get(id).is_some_and(|placed| placed == worker_id);
        require!(is_placed, Promise::CommittedFirst, "{id} runs on {worker_id}, and no commit has put it there");
        if assignment.action_type == SWEEP_TYPE {
            return self.note_sweep(world, worker_id, assignment);
        }

        // An attempt that was given up may reach its worker late, so the order of two launches says nothing.
        let needs = self.needs(job_id, node);
        let rivals = self.launches.iter().filter(|(_, launch)| launch.job_id == *job_id && launch.node == *node);
        for (rival, launch) in rivals.filter(|_| !self.may_be_abandoned(id, needs)) {
            let is_harmless = match launch.ending {
                None => self.may_be_abandoned(rival, needs),
                Some(Ending::Succeeded) => self.may_be_overruled(rival, needs),
                Some(_) => true,
            };
            require!(is_harmless, Promise::LaunchedOnce, "{id} repeats {rival}, which is running or has succeeded");
        }

        let takes_slot = needs.is_some_and(|needs| needs.takes_slot);
        let (job_id, node) = (job_id.clone(), node.clone());
        self.launches
            .insert(id.clone(), Launch { job_id, node, worker_id: worker_id.into(), takes_slot, ending: None });
        // A process whose launcher has died is about to be killed.
        let fills_slot = |(id, launch): &(&String, &Launch)| {
            launch.worker_id == worker_id && launch.takes_slot && launch.ending.is_none() && !self.excused.contains(*id)
        };
        let running = self.launches.iter().filter(fills_slot).count();
        let slots = worker::machine_of(worker_id).map_or(0, |index| world.machines[index].profile.slots as usize);
        require!(running <= slots, Promise::WithinLimits, "{worker_id} runs {running} actions in {slots} slots");
        Ok(())
    }

    /// It kills what another attempt has started on YARN, and may be repeated.
    fn note_sweep(&mut self, world: &World, worker_id: &str, sweep: &Assignment) -> Checked {
        let Assignment { attempt_id: id, job_id, action_xml, .. } = sweep;
        let victim =
            action_xml.split_once("<attempt>").and_then(|(_, rest)| rest.split('<').next()).unwrap_or_default();
        let is_due = self.were_stranded.contains(victim) || self.were_overdue.contains(victim);
        require!(is_due, Promise::GraceKept, "{id} sweeps {victim:?}, whose worker has not outlasted its grace period");
        let has_hadoop = worker::machine_of(worker_id).is_some_and(|index| world.machines[index].profile.has_hadoop);
        require!(has_hadoop, Promise::WellPlaced, "{id} goes to {worker_id}, which lacks Hadoop");
        world.count(Work::Sweep);
        let (job_id, worker_id) = (job_id.clone(), worker_id.to_owned());
        self.launches
            .insert(id.clone(), Launch { job_id, node: String::new(), worker_id, takes_slot: false, ending: None });
        Ok(())
    }

    pub fn note_exit(&mut self, attempt: &str, ending: Ending) {
        if let Some(launch) = self.launches.get_mut(attempt) {
            launch.ending = Some(ending);
        }
    }
}
