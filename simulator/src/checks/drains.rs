//! Knows when a worker must get no work: from the answer to its drain until it is undrained or forgotten.

#[derive(Default)]
pub struct Drains {
    /// The worker, and whether the drain has been answered. There is one at a time.
    current: Option<(String, bool)>,
    /// The requests to forget a worker that may yet take effect. A late copy of one that was refused may.
    forgettings: Vec<String>,
}

impl Drains {
    pub fn ask_drain(&mut self, worker_id: &str) {
        self.current = (!self.forgettings.iter().any(|id| id == worker_id)).then(|| (worker_id.to_owned(), false));
    }

    pub fn note_drained(&mut self) {
        self.current.iter_mut().for_each(|(_, is_answered)| *is_answered = true);
    }

    pub fn ask_undrain(&mut self) {
        self.current = None;
    }

    pub fn ask_forget(&mut self, worker_id: &str) {
        self.current.take_if(|(id, _)| id == worker_id);
        self.forgettings.push(worker_id.to_owned());
    }

    pub fn note_forgotten(&mut self) {
        self.forgettings.pop();
    }

    pub(super) fn bars(&self, worker_id: &str) -> bool {
        self.current.as_ref().is_some_and(|(id, is_answered)| id == worker_id && *is_answered)
    }
}
