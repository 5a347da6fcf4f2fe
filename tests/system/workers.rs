//! Which worker gets an action, and what happens when it falls silent.
