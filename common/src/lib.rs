//! Oozie's languages: definitions, expressions, properties, calendars, ids and error codes.
//!
//! Nothing here reads a file or a clock.

pub mod id;
pub mod time;
