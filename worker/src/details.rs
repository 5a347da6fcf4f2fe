//! The file beside an attempt's output that says what the attempt ran.
//!
//! It is a series of frames, each a part of one [`Details`], so that adding to it is one write and a torn end loses
//! nothing earlier. It is never synced, and a fault in writing it is no reason to stop the work.

use std::{
    fs::File,
    io::{self, Read, Write},
};

use howdah_proto::{MAX_DETAILS_BYTES, archive::Details};
use prost::Message;

use crate::{
    frame,
    layout::{Key, Layout},
};

/// `part` is encoded.
pub(crate) fn add(layout: &Layout, key: &Key, part: &[u8]) {
    if !part.is_empty() {
        let file = File::options().append(true).create(true).open(layout.details(key));
        let _ = file.and_then(|mut file| file.write_all(&frame::around(part)));
    }
}

/// The work folder, which lists them while the attempt runs, is removed at its end.
pub(crate) fn add_children(layout: &Layout, key: &Key, child_ids: &[String]) {
    add(layout, key, &Details { child_ids: child_ids.to_vec(), ..Details::default() }.encode_to_vec());
}

/// Empty if the attempt has started no program.
pub(crate) fn read(layout: &Layout, key: &Key) -> io::Result<Details> {
    let (mut bytes, mut whole) = (Vec::new(), Details::default());
    match File::open(layout.details(key)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(whole),
        file => file?.take(MAX_DETAILS_BYTES as u64).read_to_end(&mut bytes)?,
    };
    let mut rest = &bytes[..];
    while let Some((part, later)) = frame::decode::<Details>(rest) {
        whole.merge(&part.encode_to_vec()[..])?;
        rest = later;
    }
    Ok(whole)
}
