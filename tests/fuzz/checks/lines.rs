//! stdio's framing gives the lines that splitting the whole input gives, however it is read.

use std::io::Read;

use mcplet::wire::{Line, Lines};

pub fn check(input: &[u8]) {
    let [limit, step, input @ ..] = input else { return };
    let (limit, step) = (usize::from(*limit), u64::from(*step) + 1);
    let wanted = input.split(|&byte| byte == b'\n').filter_map(|line| {
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        match line.trim_ascii_end() {
            _ if line.len() > limit => Some(Line::TooLong),
            [] => None,
            text => Some(Line::Text(text)),
        }
    });
    for step in [step, u64::MAX] {
        let (mut lines, mut rest, mut wanted) = (Lines::new(limit), input, wanted.clone());
        let mut more = true;
        while more {
            more = lines.fill(&mut (&mut rest).take(step)).unwrap();
            while let Some(line) = lines.take() {
                assert_eq!(Some(line), wanted.next(), "in reads of {step}");
            }
        }
        assert_eq!(wanted.next(), None, "in reads of {step}");
    }
}
