#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| mcplet_fuzz::message::check(input));
