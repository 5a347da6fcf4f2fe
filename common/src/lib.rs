//! Oozie's languages: definitions, expressions, properties, calendars, ids and error codes.
//!
//! Nothing here reads a file or a clock.

pub mod alerts;
pub mod bundle;
pub mod calendar;
pub mod catalogue;
pub mod code;
pub mod configuration;
pub mod coordinator;
pub mod credentials;
pub mod diagnostic;
pub mod el;
pub mod hadoop;
mod hash_order;
pub mod hosts;
pub mod id;
pub mod location;
pub mod names;
pub mod parameters;
pub mod principals;
pub mod properties;
pub mod schema;
pub mod secrets;
pub mod settings;
pub mod spark_options;
pub mod text;
pub mod time;
pub mod tools;
pub mod traps;
pub mod workflow;
pub mod xml;
