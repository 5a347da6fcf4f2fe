//! Moves the bytes of a remote file into memory or a local file, and those of a local file out.

use std::path::Path;

use bytes::{Bytes, BytesMut};
use futures::{Stream, StreamExt, stream};
use tokio::{
    fs::File,
    io::{AsyncReadExt, AsyncWriteExt},
};

use crate::{Error, ErrorKind, Result, Uri};

const CHUNK_BYTES: usize = 1 << 20;

pub(crate) fn too_large(path: &Uri, max_bytes: u64) -> Error {
    Error::new(ErrorKind::TooLarge, path, format_args!("is larger than the limit of {max_bytes} bytes"))
}

pub(crate) async fn collect(chunks: impl Stream<Item = Result<Bytes>>, path: &Uri, max_bytes: u64) -> Result<Bytes> {
    let (mut chunks, mut content) = (std::pin::pin!(chunks), BytesMut::new());
    while let Some(chunk) = chunks.next().await {
        content.extend_from_slice(&chunk?);
        if content.len() as u64 > max_bytes {
            return Err(too_large(path, max_bytes));
        }
    }
    Ok(content.freeze())
}

/// A fault of the local file must not be taken for the absence of the remote one.
fn local_fault(file: &Path) -> impl Fn(std::io::Error) -> Error + Clone + use<> {
    let name = file.display().to_string();
    move |error| match Error::from_io(&name, &error) {
        error if error.is_not_found() => Error { kind: ErrorKind::Other, ..error },
        error => error,
    }
}

pub(crate) async fn save(chunks: impl Stream<Item = Result<Bytes>>, destination: &Path) -> Result<()> {
    let (mut chunks, fault) = (std::pin::pin!(chunks), local_fault(destination));
    let mut file = File::create_new(destination).await.map_err(&fault)?;
    while let Some(chunk) = chunks.next().await {
        file.write_all(&chunk?).await.map_err(&fault)?;
    }
    file.flush().await.map_err(fault)
}

pub(crate) async fn load(source: &Path) -> Result<impl Stream<Item = Result<Bytes>> + Send + use<>> {
    let fault = local_fault(source);
    let file = File::open(source).await.map_err(&fault)?;
    Ok(stream::try_unfold((file, fault), async |(mut file, fault)| {
        let mut chunk = BytesMut::with_capacity(CHUNK_BYTES);
        let count = file.read_buf(&mut chunk).await.map_err(&fault)?;
        Ok((count > 0).then(|| (chunk.freeze(), (file, fault))))
    }))
}
