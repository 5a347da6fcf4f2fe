//! Howdah's gRPC services and stored records.
