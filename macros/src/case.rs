//! The ways of joining words into a name, as `rename_all` gives them.

/// Spells the name of a field or a variant.
pub type Case = fn(&str) -> String;

pub const CASES: [(&str, Case); 8] = [
    ("lowercase", str::to_lowercase),
    ("UPPERCASE", str::to_uppercase),
    ("camelCase", |name| join_capitalized(name, 1)),
    ("PascalCase", |name| join_capitalized(name, 0)),
    ("snake_case", snake_case),
    ("SCREAMING_SNAKE_CASE", |name| snake_case(name).to_uppercase()),
    ("kebab-case", |name| snake_case(name).replace('_', "-")),
    ("SCREAMING-KEBAB-CASE", |name| snake_case(name).replace('_', "-").to_uppercase()),
];

pub fn named(name: &str) -> Option<Case> {
    CASES.iter().find(|(own, _)| *own == name).map(|&(_, case)| case)
}

/// The words of a name with nothing between them, and a capital on each from the word `first` on.
fn join_capitalized(name: &str, first: usize) -> String {
    let mut text = String::new();
    for (index, word) in snake_case(name).split('_').filter(|word| !word.is_empty()).enumerate() {
        let mut letters = word.chars();
        if index >= first {
            text.extend(letters.next().into_iter().flat_map(char::to_uppercase));
        }
        text.extend(letters);
    }
    text
}

/// `FileCount` is `file_count`, and `HTTPProxy` is `http_proxy`.
pub fn snake_case(name: &str) -> String {
    let letters: Vec<char> = name.chars().collect();
    let mut text = String::new();
    for (index, letter) in letters.iter().enumerate() {
        let before = index.checked_sub(1).map(|index| letters[index]);
        let ends_capitals = letters.get(index + 1).is_some_and(|next| next.is_lowercase());
        if letter.is_uppercase()
            && before
                .is_some_and(|before| before != '_' && (!before.is_uppercase() || ends_capitals))
        {
            text.push('_');
        }
        text.extend(letter.to_lowercase());
    }
    text
}
