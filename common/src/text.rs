//! Turns the bytes of a user's file into text.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};

use crate::code::Code;
use crate::diagnostic::{Diagnostic, Position};

const MAX_DECLARATION_BYTES: usize = 200;

#[derive(Debug)]
pub struct Decoded<'a> {
    pub text: Cow<'a, str>,
    /// Names the first line with bytes that did not decode. They became U+FFFD.
    pub warning: Option<Diagnostic>,
}

/// For definitions and `.properties`: UTF-8 whatever they declare, unless a byte order mark says otherwise.
pub fn decode<'a>(file: &str, bytes: &'a [u8]) -> Decoded<'a> {
    decode_as(UTF_8, file, bytes)
}

/// For configuration XML, which is in the encoding that it declares.
pub fn decode_as_declared<'a>(file: &str, bytes: &'a [u8]) -> Decoded<'a> {
    decode_as(declared_encoding(bytes).unwrap_or(UTF_8), file, bytes)
}

fn decode_as<'a>(encoding: &'static Encoding, file: &str, bytes: &'a [u8]) -> Decoded<'a> {
    let (text, used, damaged) = encoding.decode(bytes);
    let warning = damaged.then(|| {
        let sound = text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default();
        Diagnostic::warning(Code::W0001, format!("bytes that are not {} are read as U+FFFD", used.name()))
            .in_file(file)
            .at(Position::START.after(sound))
    });
    Decoded { text, warning }
}

fn declared_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    let head = bytes.get(..MAX_DECLARATION_BYTES).unwrap_or(bytes);
    match quick_xml::Reader::from_reader(head).read_event().ok()? {
        // A declaration that can be read as ASCII is not in UTF-16, whatever it says.
        quick_xml::events::Event::Decl(declaration) => {
            Encoding::for_label(&declaration.encoding()?.ok()?).map(Encoding::output_encoding)
        }
        _ => None,
    }
}

/// Java's `String.trim`, which strips control characters too, but no Unicode spaces.
pub fn trim(text: &str) -> &str {
    text.trim_matches(|character| character <= ' ')
}

/// `1 slot`, or `2 slots`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_order_mark_decides_the_encoding() {
        assert_eq!(decode("f", b"\xEF\xBB\xBF\xC3\xA9").text, "é");
        assert_eq!(decode("f", b"\xFF\xFE\xE9\x00").text, "é");
    }

    #[test]
    fn only_configuration_follows_its_declaration() {
        let bytes = b"<?xml version='1.0' encoding='ISO-8859-1'?>\n<a>\xE9</a>";
        assert!(decode_as_declared("f", bytes).text.ends_with("<a>é</a>"));
        assert_eq!(
            decode("f", bytes).warning.unwrap().to_string(),
            "f:2:4: warning: W0001 bytes that are not UTF-8 are read as U+FFFD; save the file as UTF-8"
        );
    }
}
