//! Checks what must hold once everything is healed and has had time to finish.

use super::{Checked, Ledger, Promise, descends, require};
use crate::world::{Place, World};

impl Ledger {
    /// Fails for as long as anything is under way.
    pub fn check_quiet(&self, world: &World) -> Checked {
        require!(self.busy_clients == 0, Promise::AllFinishes, "a client has no answer");
        for job in self.jobs.values() {
            let (id, status) = (&job.id, job.status());
            require!(status.has_ended(), Promise::AllFinishes, "{id} ({}) is still {status}", job.name);
            let is_announced = job.is_child
                || !id.ends_with('W')
                || self.notifications.contains(&format!("http://listener/{id}/{status}"));
            require!(is_announced, Promise::AllFinishes, "the end of {id} is not announced");
        }
        if let Some(id) = self.attempts.keys().next() {
            require!(false, Promise::AllFinishes, "the attempt {id} is still stored");
        }
        for (index, machine) in world.machines.iter().enumerate() {
            if let Some(id) = machine.leftover() {
                require!(false, Promise::AllFinishes, "{} still has {id}", Place::Worker(index));
            }
        }
        Ok(())
    }

    pub fn check_complete(&self) -> Checked {
        for (name, expected) in self.expected.iter().filter(|(name, it)| it.is_certain && !descends(name, &self.killed))
        {
            let promise = if expected.slot_of.is_some() { Promise::NoSlotMissed } else { Promise::NoJobLost };
            require!(self.ids_by_name.contains_key(name), promise, "there is no job {name}");
        }
        Ok(())
    }
}
