//! The fuzz targets' checks on their seeds and on seeded edits of them, for `cargo test`.

mod checks;

use fastrand::Rng;

const JSON: &str = include_str!("seeds/json.txt");
const MESSAGES: &str = include_str!("seeds/message.txt");
const URIS: &str = include_str!("seeds/template.txt");

/// Checks each seed, then edits that put parts of any seed, or a random byte, into one.
fn run<'a>(check: fn(&[u8]), seeds: impl Iterator<Item = &'a str>, rounds: usize) {
    let (seeds, mut random): (Vec<_>, _) = (seeds.map(str::as_bytes).collect(), Rng::with_seed(1));
    let part = |length: usize, random: &mut Rng| {
        let start = random.usize(..=length);
        start..length.min(start + random.usize(..6))
    };
    for round in 0..rounds {
        let mut input = seeds[round % seeds.len()].to_vec();
        for _ in 0..if round < seeds.len() { 0 } else { random.usize(1..3) } {
            let (other, byte) = (seeds[random.usize(..seeds.len())], [random.u8(..)]);
            let put = if random.bool() { &other[part(other.len(), &mut random)] } else { &byte };
            input.splice(part(input.len(), &mut random), put.iter().copied());
        }
        let outcome = std::panic::catch_unwind(|| check(&input));
        assert!(outcome.is_ok(), "the input was {}", input.escape_ascii());
    }
}

#[test]
fn a_request_state_opens_once_and_only_unaltered() {
    let mut random = Rng::with_seed(2);
    for seed in JSON.lines().cycle().take(600) {
        let text = format!("{}{seed}", random.alphanumeric());
        let back = if random.bool() { 0 } else { random.u8(..) };
        checks::state::check(&[&[back, random.u8(..)], text.as_bytes()].concat());
    }
}

#[test]
fn json_agrees_with_serde_json() {
    run(checks::json::check, JSON.lines(), 5000);
}

#[test]
fn any_message_gets_a_well_formed_reply_or_none() {
    run(checks::message::check, MESSAGES.lines(), 3000);
}

#[test]
fn a_template_matches_only_its_expansions() {
    run(checks::template::check, URIS.lines(), 500);
}

#[test]
fn lines_do_not_depend_on_the_reads() {
    run(checks::lines::check, include_str!("seeds/lines.txt").split("--\n"), 2000);
}
