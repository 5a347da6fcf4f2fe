//! As much of Thrift's binary protocol as the metastore's calls on names need.

use std::io;

use bytes::BufMut;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, BufReader},
    net::TcpStream,
};

const VERSION: u32 = 0x8001_0000;
const CALL: u32 = 1;
const REPLY: u32 = 2;
const STOP: u8 = 0;
const BOOLEAN: u8 = 2;
const SHORT: u8 = 6;
const INTEGER: u8 = 8;
const TEXT: u8 = 11;
const STRUCTURE: u8 = 12;
const LIST: u8 = 15;
const MAX_TEXT_BYTES: u32 = 1 << 20;
const MAX_LIST_ITEMS: u32 = 1 << 20;

pub(super) enum Argument<'a> {
    Flag(bool),
    Short(i16),
    Text(&'a str),
    Texts(&'a [String]),
}

pub(super) enum Reply {
    /// Empty for a call that gives a flag or nothing.
    Texts(Vec<String>),
    /// The exception in this place of the call's list, with its message. Place 0 is the protocol's own.
    Thrown(i16, String),
}

pub(super) struct Connection(BufReader<TcpStream>);

fn put_text(message: &mut Vec<u8>, text: &str) {
    message.put_u32(text.len() as u32);
    message.put_slice(text.as_bytes());
}

fn foreign() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "the answer is not that of a Hive metastore without SASL")
}

impl Connection {
    pub async fn open(address: &str) -> io::Result<Self> {
        let socket = TcpStream::connect(address).await?;
        socket.set_nodelay(true)?;
        Ok(Self(BufReader::new(socket)))
    }

    pub async fn call(&mut self, name: &str, arguments: &[Argument<'_>]) -> io::Result<Reply> {
        let mut message = (VERSION | CALL).to_be_bytes().to_vec();
        put_text(&mut message, name);
        message.put_u32(0);
        for (argument, place) in arguments.iter().zip(1_i16..) {
            let mut value = Vec::new();
            let kind = match argument {
                Argument::Flag(flag) => (value.put_u8(u8::from(*flag)), BOOLEAN).1,
                Argument::Short(number) => (value.put_i16(*number), SHORT).1,
                Argument::Text(text) => (put_text(&mut value, text), TEXT).1,
                Argument::Texts(texts) => {
                    value.put_u8(TEXT);
                    value.put_u32(texts.len() as u32);
                    texts.iter().for_each(|text| put_text(&mut value, text));
                    LIST
                }
            };
            message.put_u8(kind);
            message.put_i16(place);
            message.extend(value);
        }
        message.put_u8(STOP);
        self.0.write_all(&message).await?;
        self.reply().await
    }

    async fn reply(&mut self) -> io::Result<Reply> {
        let header = self.0.read_u32().await?;
        if header & 0xffff_0000 != VERSION {
            return Err(foreign());
        }
        let _name_and_sequence = (self.text().await?, self.0.read_u32().await?);
        if header != VERSION | REPLY {
            return Ok(Reply::Thrown(0, self.exception().await?));
        }
        let mut reply = Reply::Texts(Vec::new());
        while let Some((kind, place)) = self.field().await? {
            match kind {
                BOOLEAN => drop(self.0.read_u8().await?),
                LIST => reply = Reply::Texts(self.texts().await?),
                STRUCTURE => reply = Reply::Thrown(place, self.exception().await?),
                _ => return Err(foreign()),
            }
        }
        Ok(reply)
    }

    async fn field(&mut self) -> io::Result<Option<(u8, i16)>> {
        match self.0.read_u8().await? {
            STOP => Ok(None),
            kind => Ok(Some((kind, self.0.read_i16().await?))),
        }
    }

    async fn exception(&mut self) -> io::Result<String> {
        let mut message = String::new();
        while let Some((kind, _)) = self.field().await? {
            match kind {
                TEXT => message = self.text().await?,
                INTEGER => drop(self.0.read_u32().await?),
                _ => return Err(foreign()),
            }
        }
        Ok(message)
    }

    async fn texts(&mut self) -> io::Result<Vec<String>> {
        let (kind, count) = (self.0.read_u8().await?, self.0.read_u32().await?);
        if kind != TEXT || count > MAX_LIST_ITEMS {
            return Err(foreign());
        }
        let mut texts = Vec::new();
        for _ in 0..count {
            texts.push(self.text().await?);
        }
        Ok(texts)
    }

    async fn text(&mut self) -> io::Result<String> {
        let length = Some(self.0.read_u32().await?).filter(|length| *length <= MAX_TEXT_BYTES).ok_or_else(foreign)?;
        let mut bytes = vec![0; length as usize];
        self.0.read_exact(&mut bytes).await?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}
