//! A protobuf message behind its length and checksum, as it lies in the worker's files and crosses its sockets.

use std::io;

use bytes::Buf;
use prost::Message;
use tokio::io::{AsyncRead, AsyncReadExt};

const HEADER_BYTES: usize = 8;

pub(crate) fn encode(message: &impl Message) -> Vec<u8> {
    around(&message.encode_to_vec())
}

/// For a message that is encoded already.
pub(crate) fn around(body: &[u8]) -> Vec<u8> {
    [&(body.len() as u32).to_le_bytes()[..], &crc32fast::hash(body).to_le_bytes(), body].concat()
}

/// The message that `bytes` starts with, and what follows it. Zeros and a torn frame give `None`.
pub(crate) fn decode<M: Message + Default>(mut bytes: &[u8]) -> Option<(M, &[u8])> {
    let (length, checksum) = (bytes.try_get_u32_le().ok()?, bytes.try_get_u32_le().ok()?);
    let (body, rest) = bytes.split_at_checked(length as usize)?;
    if body.is_empty() || crc32fast::hash(body) != checksum {
        return None;
    }
    Some((M::decode(body).ok()?, rest))
}

pub(crate) async fn read<M: Message + Default>(from: &mut (impl AsyncRead + Unpin)) -> io::Result<M> {
    let mut frame = vec![0; HEADER_BYTES];
    from.read_exact(&mut frame).await?;
    let length = frame.as_slice().get_u32_le();
    from.take(length.into()).read_to_end(&mut frame).await?;
    decode(&frame).map(|(message, _)| message).ok_or_else(|| io::Error::other("the message is cut short or damaged"))
}
