//! The gRPC SDK of Howdah.
