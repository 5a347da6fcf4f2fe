//! What `deploy/` holds.
