//! Any RPC by its path, with messages as bytes.

use bytes::{Buf, BufMut};
use howdah_security::tls::Dialer;
use tonic::{
    Status,
    codec::{Codec, DecodeBuf, Decoder, EncodeBuf, Encoder},
    transport::Endpoint,
};

use crate::harness::secured::Secured;

struct Raw;

impl Codec for Raw {
    type Encode = Vec<u8>;
    type Decode = Vec<u8>;
    type Encoder = Self;
    type Decoder = Self;

    fn encoder(&mut self) -> Self {
        Self
    }

    fn decoder(&mut self) -> Self {
        Self
    }
}

impl Encoder for Raw {
    type Item = Vec<u8>;
    type Error = Status;

    fn encode(&mut self, item: Vec<u8>, into: &mut EncodeBuf<'_>) -> Result<(), Status> {
        into.put_slice(&item);
        Ok(())
    }
}

impl Decoder for Raw {
    type Item = Vec<u8>;
    type Error = Status;

    fn decode(&mut self, from: &mut DecodeBuf<'_>) -> Result<Option<Vec<u8>>, Status> {
        Ok(Some(from.copy_to_bytes(from.remaining()).to_vec()))
    }
}

/// Sends one message. Gives all that came back, or of a stream that never ends its first message.
pub fn call(cluster: &Secured, holder: &str, method: &str, message: Vec<u8>) -> Result<String, Status> {
    cluster.runtime.block_on(async {
        let dialer = Dialer::for_user(Some(cluster.authorities()), cluster.identity(holder)).unwrap();
        let mut grpc =
            tonic::client::Grpc::new(dialer.channel(&Endpoint::from_static("http://m"), &cluster.addresses[0]));
        grpc.ready().await.unwrap();
        let path = format!("/{method}").parse().unwrap();
        let mut replies = grpc.server_streaming(tonic::Request::new(message), path, Raw).await?.into_inner();
        let mut all = String::new();
        while let Some(reply) = replies.message().await? {
            all += &String::from_utf8_lossy(&reply);
            if method.ends_with("/Watch") {
                break;
            }
        }
        Ok(all)
    })
}
