//! URI templates (RFC 6570): checking one at build time, and matching a URI against it.
//!
//! Three forms are known. `{name}` is one path segment, `{+name}` may hold slashes, and a closing
//! `{?a,b}` is a query. A variable ends at the first place where the text after it follows, so
//! matching never backtracks.

use crate::constant::{fail, same};
use crate::json::Writer;
use crate::schema::Field;

/// Fails the build unless the template is well formed and its variables are exactly `fields`.
#[track_caller]
pub(super) const fn check(template: &str, fields: &[Field]) {
    let (mut rest, mut variables) = (template.as_bytes(), 0);
    // A bit for each field that has stood as a variable. There are at most 64.
    let mut named = 0u128;
    while let [first, after @ ..] = rest {
        rest = after;
        if *first == b'}' || first.is_ascii_whitespace() {
            fail(&["`", template, "` holds a stray `}` or white space"]);
        }
        if *first != b'{' {
            continue;
        }
        let query = matches!(rest, [b'?', ..]);
        if let [b'?' | b'+', names @ ..] = rest {
            rest = names;
        }
        loop {
            let mut length = 0;
            while length < rest.len()
                && (rest[length].is_ascii_alphanumeric() || rest[length] == b'_')
            {
                length += 1;
            }
            let (name, after) = rest.split_at(length);
            let mut at = 0;
            while at < fields.len() && !same(fields[at].name.as_bytes(), name) {
                at += 1;
            }
            variables += 1;
            named |= 1 << at;
            match after {
                [b',', more @ ..] if query && at < fields.len() => rest = more,
                [b'}', more @ ..] if length > 0 && at < fields.len() => {
                    if (query && !more.is_empty())
                        || matches!(more, [b'{', b'+' | b'0'..=b'9' | b'A'.., ..])
                    {
                        fail(&[
                            "in `",
                            template,
                            "`, text must part the variables, and a query must come last",
                        ]);
                    }
                    rest = more;
                    break;
                }
                _ => fail(&[
                    "each variable of `",
                    template,
                    "` must be {name}, {+name} or {?a,b}, and be named after a parameter",
                ]),
            }
        }
    }
    if !crate::uri::is_uri(template) {
        let needs = "it needs a scheme of A-Z a-z 0-9 + - ., as in notes://today, and no \" < > \\";
        fail(&["`", template, "` is not a URI: ", needs]);
    }
    if variables != fields.len() || named.count_ones() as usize != variables {
        fail(&["each parameter must stand once as a variable in `", template, "`"]);
    }
}

/// The decoded variables of `uri` as a JSON object of strings, if it fits the template.
pub(crate) fn variables(template: &str, uri: &str) -> Option<String> {
    read(template, uri, is_safe)
}

/// Like [`variables`], but a value need not be safe.
pub(crate) fn any_variables(template: &str, uri: &str) -> Option<String> {
    read(template, uri, |_, _| true)
}

fn read(template: &str, uri: &str, allows: fn(&str, bool) -> bool) -> Option<String> {
    let decode = |value, rooted| decode(value).filter(|value| allows(value, rooted));
    let mut out = Writer::new();
    out.open_object();
    let (mut template, mut uri) = (template, uri);
    if let Some((path, names)) = template.split_once("{?") {
        let (uri_path, query) = uri.split_once('?').unwrap_or((uri, ""));
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
            if names.trim_end_matches('}').split(',').any(|name| name == key) {
                out.key(key).string(&decode(value, false)?);
            }
        }
        (template, uri) = (path, uri_path);
    }
    while let Some((literal, rest)) = template.split_once('{') {
        let (name, after) = rest.split_once('}')?;
        uri = uri.strip_prefix(literal)?;
        let end = match after.split_once('{') {
            Some((next, _)) => uri.find(next)?,
            None => uri.strip_suffix(after)?.len(),
        };
        let (value, slashes) = (uri.get(..end)?, name.starts_with('+'));
        if value.is_empty() || value.contains(['?', '#']) || (!slashes && value.contains('/')) {
            return None;
        }
        // The value may start a path: after `file://`, or where no slash comes before it.
        let rooted = slashes
            && (literal.ends_with("://") && literal.starts_with("file:")
                || !literal.ends_with('/'));
        out.key(name.trim_start_matches('+')).string(&decode(value, rooted)?);
        (template, uri) = (after, uri.get(end..)?);
    }
    (uri == template).then(|| out.close_object().to_text())
}

/// The URI whose variables have `values`, in order, if there is one for each.
pub(super) fn expand(template: &str, values: &[&str]) -> Option<String> {
    let (mut uri, mut rest, mut values) = (String::new(), template, values.iter());
    while let Some((literal, variable)) = rest.split_once('{') {
        let (name, after) = variable.split_once('}')?;
        uri.push_str(literal);
        if let Some(names) = name.strip_prefix('?') {
            let mut mark = '?';
            for name in names.split(',') {
                if let Some(value) = Some(values.next()?).filter(|value| !value.is_empty()) {
                    uri.push(std::mem::replace(&mut mark, '&'));
                    uri.extend([name, "=", &encode(value, |_| None)]);
                }
            }
        } else {
            // A variable ends where the text before the next one first stands.
            let end = after.split_once('{').filter(|(_, next)| !next.starts_with('?'));
            let end = end.and_then(|(text, _)| text.bytes().next());
            uri.push_str(&encode(values.next()?, |byte| match byte {
                _ if Some(byte) == end => Some(false),
                b'/' => Some(name.starts_with('+')),
                _ => None,
            }));
        }
        rest = after;
    }
    values.next().is_none().then(|| uri + rest)
}

/// Percent-encodes all but the unreserved bytes, except where `keeps` decides.
fn encode(value: &str, keeps: impl Fn(u8) -> Option<bool>) -> String {
    let mut text = String::new();
    for byte in value.bytes() {
        match keeps(byte).unwrap_or(byte.is_ascii_alphanumeric() || b"-._~".contains(&byte)) {
            true => text.push(byte.into()),
            false => text.push_str(&format!("%{byte:02X}")),
        }
    }
    text
}

/// Percent-decodes a value.
pub(crate) fn decode(value: &str) -> Option<String> {
    let (mut bytes, mut rest) = (Vec::new(), value.bytes());
    while let Some(byte) = rest.next() {
        let mut digit = || char::from(rest.next()?).to_digit(16);
        bytes.push(if byte == b'%' { (digit()? << 4 | digit()?) as u8 } else { byte });
    }
    String::from_utf8(bytes).ok()
}

/// Authors join values to paths, so one that would climb out of a directory does not match: a `..`
/// segment, a NUL, or unless it is `rooted` a leading slash or a Windows drive.
fn is_safe(value: &str, rooted: bool) -> bool {
    let (bytes, is_separator) = (value.as_bytes(), |byte: &u8| matches!(byte, b'/' | b'\\'));
    let has_root =
        bytes.first().is_some_and(is_separator) || (cfg!(windows) && bytes.get(1) == Some(&b':'));
    let climbs = bytes.split(is_separator).any(|segment| segment == b"..") || (!rooted && has_root);
    !climbs && !bytes.contains(&0)
}
