//! Definitions and properties in, verdicts and XML out.
