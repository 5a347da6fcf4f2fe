//! Compiles the `.proto` files with `protox`, so that building needs no `protoc`.

use std::path::Path;

use protox::prost::Message;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=howdah");
    let names = ["model", "api", "cluster", "worker", "archive", "raft", "record", "access", "relay"];
    let files = names.map(|name| format!("howdah/{name}.proto"));
    tonic_prost_build::configure().bytes(".").compile_fds(protox::compile(files, ["."])?)?;
    let api = protox::compile(["howdah/api.proto", "howdah/cluster.proto", "howdah/access.proto"], ["."])?;
    std::fs::write(Path::new(&std::env::var("OUT_DIR")?).join("api.descriptors"), api.encode_to_vec())?;
    Ok(())
}
