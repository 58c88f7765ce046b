//! Reading a gzip file (RFC 1952) as a stream. The inflating is miniz_oxide's.

use miniz_oxide::inflate::stream::{InflateState, inflate};
use miniz_oxide::{DataFormat, MZFlush, MZStatus};
use std::io::{self, BufRead};

pub const MAGIC: [u8; 2] = [0x1f, 0x8b];

fn damaged() -> io::Error {
    io::Error::other("it is damaged or cut short")
}

/// Gives `sink` the content, for as long as it returns true. A file may hold several members.
pub fn read(input: &mut impl BufRead, sink: &mut dyn FnMut(&[u8]) -> bool) -> io::Result<()> {
    let mut output = vec![0; super::tail::BLOCK];
    while input.fill_buf()?.first() == MAGIC.first() {
        skip_header(input)?;
        let mut state = InflateState::new_boxed(DataFormat::Raw);
        let mut length = 0u32;
        loop {
            let step = inflate(&mut state, input.fill_buf()?, &mut output, MZFlush::None);
            input.consume(step.bytes_consumed);
            length = length.wrapping_add(step.bytes_written as u32);
            if !sink(&output[..step.bytes_written]) {
                return Ok(());
            }
            if step.status.map_err(|_| damaged())? == MZStatus::StreamEnd {
                break;
            }
        }
        let [_, _, _, _, stated @ ..] = take::<8>(input)?;
        if u32::from_le_bytes(stated) != length {
            return Err(damaged());
        }
    }
    Ok(())
}

fn take<const N: usize>(input: &mut impl BufRead) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    input.read_exact(&mut bytes).map_err(|_| damaged())?;
    Ok(bytes)
}

fn skip_header(input: &mut impl BufRead) -> io::Result<()> {
    let [0x1f, 0x8b, 8, flags, ..] = take::<10>(input)? else { return Err(damaged()) };
    let [checksum, extra, name, comment] = [2, 4, 8, 16].map(|bit| flags & bit != 0);
    if extra {
        let length = u16::from_le_bytes(take(input)?);
        input.read_exact(&mut vec![0; length.into()])?;
    }
    for _ in 0..u8::from(name) + u8::from(comment) {
        input.skip_until(0)?;
    }
    if checksum {
        take::<2>(input)?;
    }
    Ok(())
}
