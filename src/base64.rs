//! Bytes as text: Base64 (RFC 4648), hexadecimal, and the Base64 form of header values.

#[cfg(feature = "http")]
use std::borrow::Cow;

use crate::buffer::Buffer;

/// One of the two Base64 alphabets.
pub(crate) struct Alphabet {
    symbols: &'static [u8; 64],
    padded: bool,
}

pub(crate) const STANDARD: Alphabet = Alphabet {
    symbols: b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/",
    padded: true,
};

pub(crate) const URL_SAFE: Alphabet = Alphabet {
    symbols: b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_",
    padded: false,
};

impl Alphabet {
    pub fn encode_into(&self, bytes: &[u8], out: &mut Buffer) {
        out.reserve(bytes.len().div_ceil(3) * 4);
        let spell = |[a, b, c]: [u8; 3]| {
            let bits = u32::from_be_bytes([0, a, b, c]) as usize;
            let symbol = |shift: usize| self.symbols[bits >> shift & 63];
            [symbol(18), symbol(12), symbol(6), symbol(0)]
        };
        let (groups, rest) = bytes.as_chunks();
        for &group in groups {
            out.append_part(spell(group), 4);
        }
        if let [first, more @ ..] = rest {
            out.append_part(spell([*first, more.first().copied().unwrap_or(0), 0]), rest.len() + 1);
            if self.padded {
                out.append_part(*b"==", 3 - rest.len());
            }
        }
    }

    pub fn encode(&self, bytes: &[u8]) -> String {
        let mut out = Buffer::new();
        self.encode_into(bytes, &mut out);
        String::from_utf8_lossy(&out).into_owned()
    }

    /// Accepts only the one spelling that `encode` gives, so that no two texts decode alike.
    pub fn decode(&self, mut text: &[u8]) -> Option<Vec<u8>> {
        if self.padded {
            if !text.len().is_multiple_of(4) {
                return None;
            }
            text = text.strip_suffix(b"==").or(text.strip_suffix(b"=")).unwrap_or(text);
        }
        let mut values = [u8::MAX; 256];
        for (value, &symbol) in (0..).zip(self.symbols) {
            values[usize::from(symbol)] = value;
        }
        let mut out = Vec::with_capacity(text.len() * 3 / 4);
        let (mut bits, mut count) = (0u32, 0);
        for &symbol in text {
            let value = values[usize::from(symbol)];
            if value == u8::MAX {
                return None;
            }
            (bits, count) = (bits << 6 | u32::from(value), count + 6);
            if count >= 8 {
                count -= 8;
                out.push((bits >> count) as u8);
            }
        }
        // What is left over must be less than a symbol, and all zero.
        (count < 6 && bits & ((1 << count) - 1) == 0).then_some(out)
    }
}

/// The hexadecimal digit of a number's lowest four bits.
#[inline]
pub(crate) fn hex_digit(number: usize) -> u8 {
    b"0123456789abcdef"[number & 15]
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(2 * bytes.len());
    for &byte in bytes {
        text.push(hex_digit(usize::from(byte) >> 4).into());
        text.push(hex_digit(byte.into()).into());
    }
    text
}

#[cfg(feature = "http")]
const OPEN: &str = "=?base64?";
#[cfg(feature = "http")]
const CLOSE: &str = "?=";

#[cfg(feature = "http")]
fn is_header_byte(byte: &u8) -> bool {
    matches!(byte, b' '..=b'~' | b'\t')
}

#[cfg(feature = "http")]
fn wrapped(value: &[u8]) -> Option<&[u8]> {
    value.strip_prefix(OPEN.as_bytes())?.strip_suffix(CLOSE.as_bytes())
}

/// Reads an `Mcp-Name` or `Mcp-Param-*` header, which may be spelt `=?base64?…?=`. `None` if it is
/// malformed.
#[cfg(feature = "http")]
pub(crate) fn decode_header(value: &[u8]) -> Option<Cow<'_, [u8]>> {
    match wrapped(value) {
        Some(encoded) => STANDARD.decode(encoded).map(Cow::Owned),
        None => value.iter().all(is_header_byte).then_some(Cow::Borrowed(value)),
    }
}
