//! The example pipelines, and the data that comes out of them.
