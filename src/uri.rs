//! Checks on the URIs that an author supplies (RFC 3986). They run at build time where they can.

/// What follows the scheme and its colon, if there is a sound scheme.
const fn after_scheme(uri: &str) -> Option<&[u8]> {
    let [b'a'..=b'z' | b'A'..=b'Z', ..] = uri.as_bytes() else { return None };
    let mut rest = uri.as_bytes();
    while let [b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'+' | b'-' | b'.', more @ ..] = rest {
        rest = more;
    }
    if let [b':', rest @ ..] = rest { Some(rest) } else { None }
}

/// Whether `uri` has a scheme, and nothing that would end it or hide part of it where it is shown.
pub(crate) const fn is_uri(uri: &str) -> bool {
    let Some(mut rest) = after_scheme(uri) else { return false };
    while let [byte, more @ ..] = rest {
        if matches!(byte, 0..=b' ' | b'"' | b'<' | b'>' | b'\\' | 0x7f) {
            return false;
        }
        rest = more;
    }
    true
}

pub(crate) const fn has_scheme(uri: &str, scheme: &str) -> bool {
    match uri.as_bytes().split_at_checked(scheme.len()) {
        Some((start, [b':', ..])) => start.eq_ignore_ascii_case(scheme.as_bytes()),
        _ => false,
    }
}

/// Whether `url` is `http` or `https`, with a host.
pub(crate) const fn is_web_url(url: &str) -> bool {
    let Some([b'/', b'/', host, ..]) = after_scheme(url) else { return false };
    (has_scheme(url, "https") || has_scheme(url, "http"))
        && !matches!(host, b'/' | b'?' | b'#' | b':')
        && is_uri(url)
}
