//! Hiding the secrets in a log line or a configuration file before a model sees it.
//!
//! A secret is known by what stands before it (`password=`, `Authorization:`, `user:` in a URL) or
//! by its own shape (a JWT, a password hash). That can miss one, so the allow-list stays the boundary.

use std::borrow::Cow;
use std::ops::Range;

const MASK: &str = "***";

/// How the name of a secret ends, in lower case.
const SECRET_ENDINGS: &[&str] = &[
    "password",
    "passwd",
    "passphrase",
    "secret",
    "token",
    "apikey",
    "privatekey",
    "presharedkey",
    "secretkey",
    "accesskey",
    "authkey",
    "credential",
    "credentials",
    "requirepass",
    "masterauth",
    "signature",
    "sessionid",
    "sessid",
    "session_id",
    "key_base",
    "rootpw",
    "bindpw",
    "authtok",
    "community",
];
/// Too short to be looked for inside a word: `monkey` and `bypass` name no secret.
const SECRET_WORDS: &[&str] = &["pass", "pwd", "pw", "key", "psk", "sig", "auth", "jwt", "salt"];
/// nginx's `proxy_pass` and its kin name an upstream, which a diagnosis needs.
const UPSTREAMS: &[&str] = &["proxy", "fastcgi", "uwsgi", "scgi", "grpc", "memcached"];
/// Headers whose whole value is secret, spaces included.
const HEADERS: &[&str] = &["authorization", "cookie"];
/// Directives whose first argument is the name of what they set.
const SETTERS: &[&str] =
    &["proxy_set_header", "add_header", "fastcgi_param", "uwsgi_param", "SetEnv"];
/// How the tokens of well-known issuers start. `eyJ` starts every JWT.
const TOKEN_PREFIXES: &[&str] = &[
    "eyJ",
    "ghp_",
    "gho_",
    "ghs_",
    "ghu_",
    "github_pat_",
    "glpat-",
    "xoxb-",
    "xoxp-",
    "sk-",
    "sk_live_",
    "AKIA",
    "AIza",
];
const HASH_PREFIXES: &[&str] =
    &["$1$", "$2a$", "$2b$", "$2y$", "$5$", "$6$", "$y$", "$apr1$", "$argon2"];
/// A value that starts so names the file that holds a secret, and is none itself.
const DIRECTORIES: &[&str] =
    &["/etc/", "/var/", "/run/", "/usr/", "/srv/", "/opt/", "/home/", "/root", "/tmp/"];
const SWITCHES: &[&str] = &["yes", "no", "on", "off", "true", "false", "null", "none"];

/// `text` with each secret replaced by `***`. Lines keep their number.
pub fn mask(text: &str) -> Cow<'_, str> {
    let (mut masked, mut copied, mut offset) = (String::new(), 0, 0);
    for raw in text.split_inclusive('\n') {
        let line = raw.trim_end();
        let mut from = 0;
        while let Some(secret) = next_secret(line, from) {
            masked += &text[copied..offset + secret.start];
            masked += MASK;
            (copied, from) = (offset + secret.end, secret.end);
        }
        offset += raw.len();
    }
    if copied == 0 { text.into() } else { (masked + &text[copied..]).into() }
}

fn is_word(char: char) -> bool {
    char.is_ascii_alphanumeric() || matches!(char, '_' | '-')
}

/// Where the run of characters that starts at `start` ends. `belongs` is given bytes, so it must treat
/// all that is not ASCII alike.
fn run_end(line: &str, start: usize, belongs: impl Fn(char) -> bool) -> usize {
    let mut end = start;
    while end < line.len() && belongs(line.as_bytes()[end].into()) {
        end += 1;
    }
    end
}

fn next_secret(line: &str, mut from: usize) -> Option<Range<usize>> {
    loop {
        let start = run_end(line, from, |char| !is_word(char) && char != '$');
        if start == line.len() {
            return None;
        }
        let word = start..run_end(line, start + 1, is_word);
        let found = (by_shape(line, &word))
            .or_else(|| in_url(line, word.end))
            .or_else(|| in_option(line, &word))
            .or_else(|| by_name(line, &word));
        match found {
            Some(secret) if !secret.is_empty() && secret.start >= from => return Some(secret),
            _ => from = word.end,
        }
    }
}

fn by_shape(line: &str, word: &Range<usize>) -> Option<Range<usize>> {
    let (start, rest) = (word.start, &line[word.start..]);
    let starts_with = |prefixes: &[&str]| prefixes.iter().any(|prefix| rest.starts_with(prefix));
    if word.len() >= 16 && starts_with(TOKEN_PREFIXES) {
        return Some(start..run_end(line, start, |char| is_word(char) || char == '.'));
    }
    if rest.starts_with('$') && starts_with(HASH_PREFIXES) {
        let end = run_end(line, start, |char| is_word(char) || "$./=,+".contains(char));
        return (end - start >= 20).then_some(start..end);
    }
    if rest.starts_with("KEY-----") && line[..start].ends_with("PRIVATE ") {
        return Some(start + "KEY-----".len()..line.len());
    }
    // One line of a PEM or OpenSSH key. A digest in hexadecimal has letters of one case only.
    let start =
        start - line[..start].bytes().rev().take_while(|it| matches!(it, b'+' | b'/')).count();
    let body = &line[start..];
    let is_key_line = matches!(body.len(), 64 | 70)
        && (start == 0 || line[..start].ends_with(' '))
        && !DIRECTORIES.iter().any(|directory| body.starts_with(directory))
        && body.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/".contains(&byte))
        && body.bytes().any(|byte| byte.is_ascii_uppercase())
        && body.bytes().any(|byte| byte.is_ascii_lowercase());
    is_key_line.then_some(start..line.len())
}

/// The password in `scheme://user:password@host`, where the scheme ends at `scheme_end`.
fn in_url(line: &str, scheme_end: usize) -> Option<Range<usize>> {
    let start = line.len() - line[scheme_end..].strip_prefix("://")?.len();
    let url = &line[start..run_end(line, start, |char| !" \"'".contains(char))];
    let authority = url.split('/').next()?;
    let (user, rest) = authority.split_once(':')?;
    // People leave a `/` in a password unescaped, but `host:80/@name` has a port and a path.
    let is_port = rest.bytes().all(|byte| byte.is_ascii_digit()) || user.starts_with('[');
    let at = authority.rfind('@').or_else(|| url.find('@').filter(|_| !is_port))?;
    Some(start + user.len() + 1..start + at)
}

/// The password in `mysql -pSECRET` or `curl -u user:SECRET`, as cron logs them.
fn in_option(line: &str, word: &Range<usize>) -> Option<Range<usize>> {
    let (before, option) = (&line[..word.start], &line[word.clone()]);
    let start =
        if option.starts_with("-p") && (before.contains("mysql") || before.contains("mariadb")) {
            word.start + "-p".len()
        } else if matches!(option, "-u" | "--user") && before.contains("curl") {
            let value = run_end(line, word.end, |char| " =".contains(char));
            let user = run_end(line, value, |char| !" :".contains(char));
            line[user..].starts_with(':').then_some(user + 1)?
        } else {
            return None;
        };
    Some(quoted(line, start).unwrap_or_else(|| start..run_end(line, start, |char| char != ' ')))
}

/// In any letter case. Every word of a log comes here, and its last letter rules out most of a list.
fn ends_with_any(word: &str, endings: &[&str]) -> bool {
    let last = word.as_bytes().last().map(u8::to_ascii_lowercase);
    endings.iter().any(|ending| {
        ending.as_bytes().last() == last.as_ref()
            && word[word.len().saturating_sub(ending.len())..].eq_ignore_ascii_case(ending)
    })
}

fn names_secret(name: &str) -> bool {
    if ends_with_any(name, SECRET_ENDINGS) {
        return true;
    } else if !ends_with_any(name, SECRET_WORDS) {
        return false;
    }
    let lower = &name.to_ascii_lowercase();
    let (first, last) = lower.rsplit_once(['_', '-']).unwrap_or(("", lower));
    let camel = name.rfind(|char: char| char.is_ascii_uppercase()).map_or("", |at| &lower[at..]);
    if last == "pass" && UPSTREAMS.contains(&first) || lower == "proxypass" {
        return false;
    }
    SECRET_WORDS.contains(&last) || SECRET_WORDS.contains(&camel)
}

/// The value that follows `word`, if that names a secret.
fn by_name(line: &str, word: &Range<usize>) -> Option<Range<usize>> {
    let (before, name) = (&line[..word.start], &line[word.clone()]);
    name.as_bytes().last().filter(|last| last.is_ascii_alphabetic())?;
    let is_header = ends_with_any(name, HEADERS);
    let is_scheme = name.eq_ignore_ascii_case("bearer");
    let is_sql = name.eq_ignore_ascii_case("by") && crate::text::mentions(before, "identified ");
    if !(is_header || is_scheme || is_sql || names_secret(name)) {
        return None;
    }
    let lower = name.to_ascii_lowercase();

    // The name may be quoted, in JSON that is itself inside a string.
    let closed = run_end(line, word.end, |char| "\\\"']".contains(char));
    let sign = run_end(line, closed, |char| " \t".contains(char));
    let signs = ["=>", "%3D", "%3d", "=", ":", ">", ","];
    let found = signs.into_iter().find(|mark| line[sign..].starts_with(mark));
    let start = run_end(line, sign + found.map_or(0, str::len), |char| " \t[".contains(char));
    let quoted = quoted(line, start);
    let is_setting = match found {
        // Not `/etc/passwd: Permission denied`.
        Some(":") => !before.ends_with('/'),
        // PHP's `define('DB_PASSWORD', 'x')`.
        Some(",") => {
            closed > word.end
                && quoted.is_some()
                && before.trim_end_matches(['\'', '"', ' ']).ends_with('(')
        }
        Some(">") => before.ends_with('<'),
        Some(_) => true,
        None if start == closed => false,
        // With only a space between them, `Failed password for root` must stay as it is.
        None => {
            let lead = before.trim();
            let opens_setting = matches!(lead, "" | "#" | "option" | "set")
                || SETTERS.iter().any(|setter| lead.eq_ignore_ascii_case(setter));
            // A community may be followed by the network that can use it.
            let is_directive = opens_setting
                && (lower.ends_with("community")
                    || !line[start..].split(" #").next()?.trim_end().contains(' '));
            let is_netrc = lower == "password" && lead.rsplit(' ').nth(1) == Some("login");
            let is_token = is_scheme && run_end(line, start, |char| char != ' ') - start >= 12;
            // Parsers say `Unknown key 'ExecStrat'` and `Unexpected token 'else'`.
            let is_complaint = !opens_setting && lower == "key" || lead.ends_with("nexpected");
            let is_literal = quoted.is_some() && !is_complaint;
            is_literal || is_directive || is_netrc || is_token || name.starts_with("--")
        }
    };
    if !is_setting {
        return None;
    }

    let in_query = before.ends_with(['?', '&']);
    // In a file of settings, an unquoted value runs to the end of its line.
    let to_the_end = is_header || before.trim().is_empty() && matches!(found, Some("=" | ":"));
    let value = quoted.unwrap_or_else(|| {
        start..run_end(line, start, |char| match char {
            '"' => before.trim().is_empty(),
            '<' => found != Some(">"),
            '&' => !in_query,
            ' ' | '\t' => to_the_end,
            _ => true,
        })
    });
    let text = line[value.clone()].trim_end_matches([';', ',', ')', '}']);
    let is_harmless = SWITCHES.iter().any(|switch| text.eq_ignore_ascii_case(switch))
        || DIRECTORIES.iter().any(|directory| text.starts_with(directory))
        || text.starts_with('/') && [".key", ".pem"].iter().any(|ending| text.ends_with(ending))
        // sudo logs its working directory so.
        || name == "PWD" && text.starts_with('/') && line[value.end..].starts_with(" ; USER=")
        || matches!(text, "" | "{");
    (!is_harmless).then_some(value)
}

/// What is inside the quotes that open at `start`. A quote that never closes takes the whole line.
fn quoted(line: &str, start: usize) -> Option<Range<usize>> {
    let quote = ["\\\"", "\"", "'"].into_iter().find(|quote| line[start..].starts_with(quote))?;
    let start = start + quote.len();
    let mut end = start;
    while let Some(char) = line[end..].chars().next() {
        match line[end..].strip_prefix(quote) {
            // SQL doubles a quote to escape it.
            Some(rest) if rest.starts_with(quote) => end += 2 * quote.len(),
            Some(_) => break,
            None if char == '\\' => {
                end += line[end..].chars().take(2).map(char::len_utf8).sum::<usize>()
            }
            None => end += char.len_utf8(),
        }
    }
    Some(start..end)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `S3CR` stands in each secret.
    const SECRETS: &[(&str, &str)] = &[
        ("GET /a?token=S3CR&page=2 HTTP/1.1", "GET /a?token=***&page=2 HTTP/1.1"),
        ("\"GET /?x=1&api_key=S3CR\" 200", "\"GET /?x=1&api_key=***\" 200"),
        ("next=%2F%3Ftoken%3DS3CR x", "next=%2F%3Ftoken%3D*** x"),
        ("ALTER ROLE a PASSWORD 'S3CR ''x';", "ALTER ROLE a PASSWORD '***';"),
        ("CREATE USER a IDENTIFIED BY 'S3CR'", "CREATE USER a IDENTIFIED BY '***'"),
        ("> Authorization: Basic S3CR==", "> Authorization: ***"),
        ("got \"Cookie: a=S3CR; b=S3CR\" from", "got \"Cookie: ***\" from"),
        (
            "proxy_set_header Authorization \"Basic S3CR\";",
            "proxy_set_header Authorization \"***\";",
        ),
        ("sent bearer S3CRS3CRS3CR again", "sent bearer *** again"),
        ("postgres://app:S3@CR@db:5432/x", "postgres://app:***@db:5432/x"),
        ("redis://:S3CR/x@db", "redis://:***@db"),
        (r#"{"apiKey":"S3CR\"x","n":1}"#, r#"{"apiKey":"***","n":1}"#),
        (r#"body="{\"password\":\"S3CR\"}""#, r#"body="{\"password\":\"***\"}""#),
        ("DB_PASS=S3CR and more\r\nport=1\n", "DB_PASS=***\r\nport=1\n"),
        ("PrivateKey = /S3CR+a=", "PrivateKey = ***"),
        ("proxy_set_header X-Api-Key S3CR;", "proxy_set_header X-Api-Key ***"),
        ("machine a login b password S3CR", "machine a login b password ***"),
        ("rocommunity S3CR 192.0.2.0/24", "rocommunity *** 192.0.2.0/24"),
        ("CMD (mysqldump -uroot -pS3CR shop)", "CMD (mysqldump -uroot -p*** shop)"),
        ("curl -u ann:S3CR http://a:81/", "curl -u ann:*** http://a:81/"),
        ("odbc UID=a;PWD=/S3CR failed", "odbc UID=a;PWD=*** failed"),
        ("requirepass S3CR", "requirepass ***"),
        ("\toption key 'S3CR'", "\toption key '***'"),
        ("run --password S3CR --fast", "run --password *** --fast"),
        ("define('DB_PASSWORD', 'S3CR');", "define('DB_PASSWORD', '***');"),
        ("<password>S3CR</password>", "<password>***</password>"),
        ("saw eyJhbGciOiJIUzI1NiJ9.S3CR.S3CR here", "saw *** here"),
        ("ann:$6$salt$S3CRS3CRS3CRS3CR:1", "ann:***:1"),
        ("-----BEGIN EC PRIVATE KEY-----\\nS3CR", "-----BEGIN EC PRIVATE KEY-----***"),
        ("app: +S3CRaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa", "app: ***"),
    ];

    #[test]
    fn a_secret_is_hidden_and_the_rest_of_its_line_is_kept() {
        for (line, masked) in SECRETS {
            assert_eq!(mask(line), *masked);
        }
    }

    #[test]
    fn what_a_diagnosis_needs_is_left_alone() {
        for line in [
            "Failed password for root from 192.0.2.1 port 22",
            "password authentication failed for user \"app\"",
            "cat: /etc/passwd: Permission denied",
            "    proxy_pass http://127.0.0.1:8080/@me;",
            "ssl_certificate_key /etc/ssl/private/site.key;",
            "PasswordAuthentication no",
            "sudo[9]: ann : PWD=/data ; USER=root ; COMMAND=/usr/bin/id",
            "cannot load key=/data/site.key",
            "web.service:3: Unknown key 'ExecStrat' in section [Service]",
            "Access denied (using password: YES)",
            "SyntaxError: Unexpected token 'else'",
            "pam_unix(sshd:auth): authentication failure; monkey=1",
            "sha256 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08",
        ] {
            assert!(matches!(mask(line), Cow::Borrowed(_)), "{}", mask(line));
        }
    }

    #[test]
    fn any_text_keeps_its_number_of_lines() {
        let sample: Vec<_> = SECRETS.iter().map(|(line, _)| *line).collect();
        for text in crate::text::mutations(&sample.join(" é\n")).take(500) {
            assert_eq!(mask(&text).lines().count(), text.lines().count());
        }
    }
}
