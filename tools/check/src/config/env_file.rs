//! `.env` files, read as JavaScript clients read them: a `$` is plain text, a value may have
//! spaces, and a line that is no assignment is passed over. Rust's dotenv crates differ on all three.

use std::path::Path;

use super::document;
use super::entry::Pairs;

pub fn read(path: &Path) -> Result<Pairs, String> {
    document::read(path).map(|bytes| parse(&String::from_utf8_lossy(&bytes)))
}

fn parse(text: &str) -> Pairs {
    let (mut rest, mut pairs) = (text.trim_start_matches('\u{feff}'), Vec::new());
    while !rest.is_empty() {
        let (line, mut next) = rest.split_once('\n').unwrap_or((rest, ""));
        if let Some((left, plain)) = line.split_once('=').filter(|_| !line.trim().starts_with('#'))
        {
            let name = left.trim().trim_start_matches("export ").trim();
            // A quoted value may go on over several lines.
            let onward = rest[left.len() + 1..].trim_start_matches([' ', '\t']);
            let quote = onward.chars().next().filter(|first| "\"'`".contains(*first));
            let value = match quote.and_then(|quote| onward[1..].split_once(quote)) {
                Some((inside, after)) => {
                    next = after.split_once('\n').map_or("", |(_, next)| next);
                    let inside = inside.replace("\r\n", "\n");
                    if quote == Some('"') { inside.replace("\\n", "\n") } else { inside }
                }
                None => plain.split('#').next().unwrap_or_default().trim().into(),
            };
            if !name.is_empty() && !name.contains(char::is_whitespace) {
                pairs.push((name.into(), value));
            }
        }
        rest = next;
    }
    pairs
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn values_are_read_as_people_write_them() {
        let text = "\u{feff}# A=0\r\nexport A = a b$c # note\r\n\r\nnonsense\r\nB=\"x#\r\ny\\n\" # n\r\nC='\\n'\nD=";
        let wanted = [("A", "a b$c"), ("B", "x#\ny\n"), ("C", "\\n"), ("D", "")];
        assert_eq!(parse(text), wanted.map(|(name, value)| (name.into(), value.into())));
    }

    #[test]
    fn no_text_panics_or_gives_a_blank_name() {
        let (pieces, mut random) =
            (["A", "=", "\"", "'", "\n", "\r", "#", " ", "é"], fastrand::Rng::with_seed(1));
        for _ in 0..5000 {
            let text: String =
                (0..random.usize(..14)).map(|_| random.choice(pieces).unwrap()).collect();
            assert!(parse(&text).iter().all(|(name, _)| !name.trim().is_empty()), "{text:?}");
        }
    }
}
