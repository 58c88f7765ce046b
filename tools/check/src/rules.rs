//! Every kind of finding: what it breaks, and the fix.
//!
//! Each has a case in `tests/cases.json`. Where a rule names a client, the case names it too, and
//! `interop/run.sh` has that client confirm it.

#[derive(Clone, Copy, PartialEq)]
pub enum Level {
    /// Breaks a client, or exposes the server.
    Fault,
    /// Never changes the exit code.
    Advice,
}

impl Level {
    pub fn name(self) -> &'static str {
        match self {
            Level::Fault => "fault",
            Level::Advice => "advice",
        }
    }
}

pub struct Rule {
    pub id: &'static str,
    pub level: Level,
    pub breaks: &'static str,
    pub fix: &'static str,
}

macro_rules! rules {
    ($($level:ident $name:ident $id:literal breaks $breaks:literal fix $fix:literal)*) => {
        $(pub const $name: Rule = Rule { id: $id, level: Level::$level, breaks: $breaks, fix: $fix };)*
        #[cfg(test)]
        const ALL: &[Rule] = &[$($name),*];
    };
}

rules! {
    Fault NO_OPENING "no-opening"
        breaks "No client can connect."
        fix "Answer `server/discover` (2026-07-28), `initialize` (earlier revisions), or both."
    Fault NO_NEGOTIATION "no-negotiation"
        breaks "Claude Code fails to connect, though it speaks the older revision too."
        fix "Answer an `initialize` for a revision that you lack with the newest one that you \
            have, not with an error."
    Fault INITIALIZE_VERSION "initialize-version"
        breaks "Claude Code fails to connect when it is given this version. A client that asks for \
            it is told that it is spoken."
        fix "Echo the client's version only if it is a handshake revision that you speak; \
            otherwise answer with your newest, such as 2025-11-25. Never answer with \
            2026-07-28."
    Fault BAD_OPENING "bad-opening"
        breaks "Claude Code fails to connect in this era."
        fix "Give each member its type, and leave an optional one out instead of sending null."
    Fault NO_TOOLS_CAPABILITY "no-tools-capability"
        breaks "Claude Code shows \"connected\" and never asks for the tools."
        fix "Put `\"tools\": {}` in `capabilities`."
    Fault PROBE_EXIT "probe-exit"
        breaks "A client that probes for 2026-07-28 on the process it means to use, as the Python \
            SDK 2 does, cannot connect."
        fix "Answer an unknown method with error -32601 and carry on, even before `initialize`."
    Fault PROBE_SPOILS "probe-spoils"
        breaks "Claude Code falls back to `initialize` on the same process, and fails to connect."
        fix "Let an unknown method change nothing: answer -32601 and still accept `initialize`."
    Fault SINGLE_SESSION "single-session"
        breaks "Only the first client can connect, and only once, until the server is restarted."
        fix "Make a new session for each `initialize`, or keep no sessions."
    Fault STDOUT_NOISE "stdout-noise"
        breaks "Text without a line ending, or a reply spread over lines, loses that reply, and \
            Claude Code gets no tools. Whole stray lines show as errors in clients."
        fix "Log to stderr. Write only messages to stdout, one to a line."
    Fault BAD_ENVELOPE "bad-envelope"
        breaks "Claude Code ignores the reply and times out."
        fix "Send exactly `jsonrpc` (\"2.0\"), `id`, and one of `result` and `error`."
    Fault CONTENT_TYPE "content-type"
        breaks "Claude Code fails to connect."
        fix "Send replies as `application/json` or `text/event-stream`."
    Fault INITIALIZED_REFUSED "initialized-refused"
        breaks "Claude Code fails to connect."
        fix "Answer a notification with 202 and no body."
    Fault GET_REFUSED "get-refused"
        breaks "If the refusal arrives before it lists, MCP Inspector shows no tools and exits 0."
        fix "Answer GET with an event stream or with 405."
    Fault FOREIGN_ORIGIN "foreign-origin"
        breaks "The guard against web pages is missing. Unless `Host` is checked too, any page \
            can call the tools from a visitor's browser by DNS rebinding."
        fix "Answer 403 to a request whose `Origin` is present and not on your own list."
    Fault LIST_FAILED "list-failed"
        breaks "Claude Code shows \"connected\" and has no tools."
        fix "Make `tools/list` succeed with no cursor, in every revision that the server \
            accepts."
    Fault MISSING_RESULT_FIELDS "missing-result-fields"
        breaks "Claude Code 2.1.286 shows \"connected\" and drops every tool when `tools/list` \
            lacks one. The Python SDK 2 refuses the list too."
        fix "On 2026-07-28, add `\"resultType\": \"complete\"` to every result, and `\"ttlMs\": \
            0, \"cacheScope\": \"private\"` (or your own values) to `server/discover` and \
            every list."
    Fault BAD_RESULT_FIELDS "bad-result-fields"
        breaks "Claude Code 2.1.286 drops every tool when `tools/list` has such a value."
        fix "`resultType` is \"complete\", `ttlMs` is a whole number from 0 up, and \
            `cacheScope` is \"public\" or \"private\"."
    Fault BAD_LIST "bad-list"
        breaks "Claude Code 2.1.286 drops every tool, not just this one."
        fix "Give each member its type, and leave an optional one out instead of sending null."
    Fault TOO_MANY_PAGES "too-many-pages"
        breaks "Claude Code gives up after 64 pages and drops every tool."
        fix "Send larger pages, and no `nextCursor` on the last."
    Fault REPEATED_CURSOR "repeated-cursor"
        breaks "A client that follows cursors never reaches the end; one that notices stops early."
        fix "Leave `nextCursor` out of the last page."
    Fault INPUT_NOT_OBJECT "input-not-object"
        breaks "Claude Code 2.1.286 drops every tool, not just this one."
        fix "Put `\"type\": \"object\"` at the top of `inputSchema`, even for a tool with no \
            parameters."
    Fault TOP_LEVEL_COMBINATOR "top-level-combinator"
        breaks "Claude Code 2.1.286 drops the tool."
        fix "List all the properties in one object, or move the choice inside a property."
    Fault PROPERTY_KEY "property-key"
        breaks "Claude Code 2.1.358 drops the tool."
        fix "Spell each key with 1 to 64 of `A-Z a-z 0-9 _ . -`."
    Fault INVALID_SCHEMA "invalid-schema"
        breaks "Claude Code 2.1.358 drops the tool."
        fix "Make `inputSchema` valid JSON Schema 2020-12."
    Fault BOOLEAN_PROPERTY "boolean-property"
        breaks "The TypeScript SDK 1.x drops every tool, not just this one."
        fix "Write `{}` for a property that takes any value."
    Fault BAD_OUTPUT_SCHEMA "bad-output-schema"
        breaks "The TypeScript SDK 1.x drops every tool, not just this one."
        fix "Before 2026-07-28, `outputSchema` must describe an object: wrap the output in one, \
            or leave the schema out."
    Fault BAD_MIRROR_HEADER "bad-mirror-header"
        breaks "Claude Code drops the tool over HTTP on 2026-07-28."
        fix "Put `x-mcp-header` only on string, integer and boolean properties reached through \
            `properties` alone, each with its own HTTP token as the name."
    Fault NAME_TOO_LONG "name-too-long"
        breaks "Claude Code 2.1.358 drops a tool when `mcp__SERVER__TOOL` is over 128 characters."
        fix "Keep tool names to 64 characters."
    Fault NAME_COLLISION "name-collision"
        breaks "Claude Code keeps only one of these tools."
        fix "Give each tool its own name, spelt with `A-Z a-z 0-9 _ -`."
    Fault BAD_CALL_RESULT "bad-call-result"
        breaks "Claude Code 2.1.286 gives the model an error in place of the result."
        fix "Give every result a `content` array, and on 2026-07-28 `\"resultType\": \
            \"complete\"`."
    Fault UNSHARED_STATE "unshared-state"
        breaks "Behind a load balancer, a question fails whenever its answer reaches another \
            replica."
        fix "Give every replica the same key for `requestState`; in mcplet that is \
            MCP_STATE_KEY."
    Advice NO_TOOLS "no-tools"
        breaks "The model gets no tools from this server."
        fix "Nothing, if the server offers only prompts or resources. Otherwise register the \
            tools before serving."
    Advice PROBE_SILENCE "probe-silence"
        breaks "A client that probes for 2026-07-28 waits before each connection; Claude Code \
            waits 3 s."
        fix "Answer an unknown method with error -32601, even before `initialize`."
    Advice WRONG_ID "wrong-id"
        breaks "A client logs an error, or waits for a reply that it cannot match."
        fix "Return each id exactly as it came, and never answer a notification."
    Advice UNSAFE_NAME "unsafe-name"
        breaks "The model sees other characters as `_`, and a long name leaves little room for the \
            server's."
        fix "Spell tool names with 1 to 64 of `A-Z a-z 0-9 _ -`."
    Advice LONG_TEXT "long-text"
        breaks "Claude Code cuts the text at 4,096 characters."
        fix "Shorten it, and put what matters first."
    Advice UNPORTABLE_SCHEMA "unportable-schema"
        breaks "Some clients are reported to refuse these, though they are valid."
        fix "Leave out `$schema`, `uint` formats and null defaults, and give each property one \
            type."
    Advice VERSION_UNCHECKED "version-unchecked"
        breaks "A client of a later revision cannot tell that it should step down."
        fix "Answer an unknown version with error -32022 and `data.supported`."
    Advice HEADER_UNCHECKED "header-unchecked"
        breaks "A proxy that routes or authorises by header can be shown one request while the \
            server runs another."
        fix "Answer 400 with error -32020 when `Mcp-Method` differs from the body."
    Advice HTTP_STATUS "http-status"
        breaks "No known client minds, but proxies and logs go by the status."
        fix "Use the status that the specification gives."
}

#[cfg(test)]
mod tests {
    use super::ALL;

    #[test]
    fn every_rule_has_a_case_and_a_row_in_the_manual() {
        let cases = include_str!("../tests/cases.json");
        let manual = include_str!("../../../docs/checking.md");
        for rule in ALL {
            let (id, level) = (rule.id, rule.level.name());
            assert!(cases.contains(&format!(r#""{level}": "{id}""#)), "{id} has no case");
            assert!(manual.contains(&format!("| `{id}` |")), "{id} is not in the manual");
        }
    }
}
