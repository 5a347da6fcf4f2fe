//! The hold that follows a restore.

mod restore;

pub use self::restore::restore;
