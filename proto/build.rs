//! Compiles the `.proto` files with `protox`, so that building needs no `protoc`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=howdah");
    let files = ["model", "api", "worker", "raft", "record"].map(|name| format!("howdah/{name}.proto"));
    tonic_prost_build::configure().bytes(".").compile_fds(protox::compile(files, ["."])?)?;
    Ok(())
}
