//! Damaged disks and cut networks.
