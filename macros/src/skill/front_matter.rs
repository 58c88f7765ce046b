//! The YAML at the top of a SKILL.md, as JSON. <https://agentskills.io/specification>
//!
//! A host parses the same YAML, and drops the skill if its reading differs from the manifest's. So
//! what the official SDKs refuse, or JSON cannot hold, is a mistake here.

use serde_json::{Map, Value};
use yaml_rust2::Yaml;
use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::scanner::TScalarStyle;

const MOST_CHARS: usize = 65_536;
const MOST_DEPTH: usize = 32;
const SAFE_IN_JAVASCRIPT: f64 = ((1u64 << 53) - 1) as f64;

pub struct FrontMatter {
    pub fields: Value,
    pub description: String,
    /// Where the instructions start in the file.
    pub body: usize,
}

impl FrontMatter {
    /// `directory` is the name of the one that holds the file.
    pub fn read(bytes: &[u8], directory: &str) -> Result<FrontMatter, String> {
        let text = str::from_utf8(bytes).map_err(|_| "save it as UTF-8")?;
        let (yaml, body) =
            split(text).ok_or("it must start with front matter between two `---` lines")?;
        let fields = parse(yaml)?;
        let name = text_field(&fields, "name", 64)?;
        let is_plain = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit();
        if !name.split('-').all(|word| !word.is_empty() && word.bytes().all(is_plain)) {
            return Err(format!(
                "the name `{name}` must be words of a-z and 0-9, with single hyphens"
            ));
        }
        if name != directory {
            return Err(format!("the name `{name}` must be that of its folder, `{directory}`"));
        }
        let description = text_field(&fields, "description", 1024)?.into();
        if !fields["compatibility"].is_null() {
            text_field(&fields, "compatibility", 500)?;
        }
        if !matches!(fields["metadata"], Value::Null | Value::Object(_)) {
            return Err("`metadata` must hold `key: value` lines".into());
        }
        let blank = body.split_inclusive('\n').take_while(|line| line.trim().is_empty());
        let body = text.len() - body.len() + blank.map(str::len).sum::<usize>();
        Ok(FrontMatter { fields, description, body })
    }
}

/// The YAML with its opening line, so that an error has the file's line numbers, and what follows.
fn split(text: &str) -> Option<(&str, &str)> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let is_fence = |line: &&str| line.trim_ascii_end() == "---";
    let mut lines = text.split_inclusive('\n');
    let mut end = lines.next().filter(is_fence)?.len();
    for line in lines {
        if is_fence(&line) {
            return Some((&text[..end], &text[end + line.len()..]));
        }
        end += line.len();
    }
    None
}

fn text_field<'a>(fields: &'a Value, key: &str, most: usize) -> Result<&'a str, String> {
    let text = fields[key].as_str().filter(|text| !text.trim().is_empty());
    text.filter(|text| text.chars().count() <= most)
        .ok_or_else(|| format!("the front matter needs `{key}`, a text of 1 to {most} characters"))
}

fn parse(yaml: &str) -> Result<Value, String> {
    if yaml.chars().count() > MOST_CHARS {
        return Err(format!("the front matter is over {MOST_CHARS} characters"));
    }
    for (line, text) in (1..).zip(yaml.lines()) {
        let is_unportable = |letter: &char| {
            (letter.is_control() && *letter != '\t') || "\u{2028}\u{2029}\u{feff}".contains(*letter)
        };
        if let Some(letter) = text.chars().find(is_unportable) {
            return Err(format!("line {line}: YAML readers disagree about {letter:?}; remove it"));
        }
    }
    let mut reader = Reader { parser: Parser::new_from_str(yaml), line: 1 };
    let fields = reader.value(0).and_then(|fields| match (fields, reader.value(0)?) {
        (Some(fields @ Value::Object(_)), None) => Ok(fields),
        _ => Err("the front matter must be `key: value` lines".into()),
    });
    fields.map_err(|why| format!("line {}: {why}", reader.line))
}

struct Reader<'a> {
    parser: Parser<std::str::Chars<'a>>,
    /// Where the last event or error was.
    line: usize,
}

impl Reader<'_> {
    fn event(&mut self) -> Result<Event, String> {
        let next = self.parser.next_token();
        self.line = next.as_ref().map_or_else(|error| error.marker().line(), |(_, at)| at.line());
        match next.map_err(|error| format!("{}; text with `: ` needs quotes", error.info()))?.0 {
            Event::StreamStart | Event::DocumentStart | Event::DocumentEnd => self.event(),
            Event::Alias(_)
            | Event::Scalar(.., Some(_))
            | Event::SequenceStart(_, Some(_))
            | Event::MappingStart(_, Some(_)) => {
                Err("hosts refuse aliases and tags; text that starts with * or ! needs quotes"
                    .into())
            }
            event => Ok(event),
        }
    }

    /// The next value, or `None` at the end of a list or of the text.
    fn value(&mut self, depth: usize) -> Result<Option<Value>, String> {
        if depth > MOST_DEPTH {
            return Err(format!("it is nested over {MOST_DEPTH} deep"));
        }
        Ok(Some(match self.event()? {
            Event::Scalar(text, TScalarStyle::Plain, ..) => unquoted(text)?,
            Event::Scalar(text, ..) => text.into(),
            Event::SequenceStart(..) => std::iter::from_fn(|| self.value(depth + 1).transpose())
                .collect::<Result<_, _>>()?,
            Event::MappingStart(..) => self.mapping(depth + 1)?.into(),
            _ => return Ok(None),
        }))
    }

    fn mapping(&mut self, depth: usize) -> Result<Map<String, Value>, String> {
        let mut members = Map::new();
        loop {
            match self.event()? {
                Event::MappingEnd => return Ok(members),
                Event::Scalar(key, ..) if members.contains_key(&key) => {
                    return Err(format!("`{key}` stands twice"));
                }
                Event::Scalar(key, ..) => members.insert(key, self.value(depth)?.into()),
                _ => return Err("a key must be text".into()),
            };
        }
    }
}

/// What YAML 1.2's core schema makes of a value without quotes.
fn unquoted(text: String) -> Result<Value, String> {
    let value = Yaml::from_str(&text);
    let number = value.as_f64().or(value.as_i64().map(|whole| whole as f64));
    if number.is_some_and(|number| number.is_nan() || number.abs() > SAFE_IN_JAVASCRIPT) {
        return Err(format!("hosts cannot hold the number {text}; put it in quotes"));
    }
    Ok(match value {
        Yaml::Boolean(truth) => truth.into(),
        Yaml::Integer(whole) => whole.into(),
        Yaml::Real(_) => number.into(),
        // The library knows only the lower-case spelling.
        Yaml::String(_) if !matches!(&*text, "Null" | "NULL") => text.into(),
        _ => Value::Null,
    })
}
