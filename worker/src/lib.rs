//! Howdah's worker: the agent, the launcher and the action types.
