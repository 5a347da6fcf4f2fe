//! One interface over the file systems that jobs use.
