//! Every kind of finding: what it breaks, and the fix.
//!
//! Each has a case in `tests/cases.json` or `tests/configs.json`. Where a fault names a client, the
//! case names it too, and `interop/run.sh` has that client confirm it. Advice that cannot be
//! confirmed says that it is reported.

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

/// What a finding costs one client.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Cost {
    Nothing,
    /// The tool in which it was seen.
    Tool,
    All,
    /// The client gives up 2026-07-28, and opens with `initialize`.
    Fallback,
    /// It depends on details that the rule does not tell apart.
    Varies,
}

pub struct Rule {
    pub id: &'static str,
    pub level: Level,
    /// For Claude Code 2.1.286 and 2.1.358, the TypeScript SDK 1 and the Python SDK 2.
    pub costs: [Cost; 4],
    pub breaks: &'static str,
    pub fix: &'static str,
}

macro_rules! costs {
    () => { [Cost::Nothing; 4] };
    ($($cost:ident),*) => { [$(Cost::$cost),*] };
}

macro_rules! rules {
    ($(
        $level:ident $name:ident $id:literal $([$($cost:ident),*])?
        breaks $breaks:literal fix $fix:literal
    )*) => {
        $(pub const $name: Rule = Rule {
            id: $id,
            level: Level::$level,
            costs: costs!($($($cost),*)?),
            breaks: $breaks,
            fix: $fix,
        };)*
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
    Fault BAD_OPENING "bad-opening" [All, All, All, Varies]
        breaks "Claude Code fails to connect in this era."
        fix "Give each member its type, and leave an optional one out instead of sending null."
    Fault BAD_CAPABILITIES "bad-capabilities" [All, All, All, Varies]
        breaks "The TypeScript SDK 1.x cannot connect."
        fix "Leave out what is not offered instead of sending null, and give each entry of \
            `experimental` and `extensions` an object."
    Fault NO_TOOLS_CAPABILITY "no-tools-capability" [All, All, Nothing, Nothing]
        breaks "Claude Code shows \"connected\" and never asks for the tools."
        fix "Put `\"tools\": {}` in `capabilities`."
    Fault PROBE_EXIT "probe-exit" [Varies, Nothing, Nothing, All]
        breaks "A client that probes for 2026-07-28 on the process it means to use, as the Python \
            SDK 2 does, cannot connect."
        fix "Answer an unknown method with error -32601 and carry on, even before `initialize`."
    Fault PROBE_SPOILS "probe-spoils" [All, All, Nothing, All]
        breaks "Claude Code falls back to `initialize` on the same process, and fails to connect."
        fix "Let an unknown method change nothing: answer -32601 and still accept `initialize`."
    Fault SINGLE_SESSION "single-session"
        breaks "Only the first client can connect, and only once, until the server is restarted."
        fix "Make a new session for each `initialize`, or keep no sessions."
    Fault STDOUT_NOISE "stdout-noise"
        breaks "Text without a line ending, or a reply spread over lines, loses that reply, and \
            Claude Code gets no tools. Whole stray lines show as errors in clients."
        fix "Log to stderr. Write only messages to stdout, one to a line."
    Fault CONTENT_LENGTH_FRAMING "content-length-framing"
        breaks "Claude Code times out. That framing is the Language Server Protocol's; MCP clients \
            read and write one message to a line."
        fix "Read each line as a message, and write each message as one line, with no header."
    Fault BAD_ENVELOPE "bad-envelope" [All, All, All, All]
        breaks "Claude Code ignores the reply and times out."
        fix "Send exactly `jsonrpc` (\"2.0\"), `id`, and one of `result` and `error`."
    Fault CONTENT_TYPE "content-type" [All, All, All, All]
        breaks "Claude Code fails to connect."
        fix "Send replies as `application/json` or `text/event-stream`."
    Fault INITIALIZED_REFUSED "initialized-refused" [All, All, All, Nothing]
        breaks "Claude Code fails to connect."
        fix "Answer a notification with 202 and no body."
    Fault GET_REFUSED "get-refused"
        breaks "If the refusal arrives before it lists, MCP Inspector shows no tools and exits 0."
        fix "Answer GET with an event stream or with 405."
    Fault FOREIGN_ORIGIN "foreign-origin"
        breaks "Any web page can call the tools from a visitor's browser, by DNS rebinding."
        fix "Answer 403 to a request whose `Origin` is present and not on your own list."
    Fault LIST_FAILED "list-failed" [All, All, All, All]
        breaks "Claude Code shows \"connected\" and has no tools."
        fix "Make `tools/list` succeed with no cursor, in every revision that the server \
            accepts."
    Fault MISSING_RESULT_FIELDS "missing-result-fields" [All, Nothing, Nothing, All]
        breaks "Claude Code 2.1.286 shows \"connected\" and drops every tool when `tools/list` \
            lacks one. The Python SDK 2 refuses the list too."
        fix "On 2026-07-28, add `\"resultType\": \"complete\"` to every result, and `\"ttlMs\": \
            0, \"cacheScope\": \"private\"` (or your own values) to `server/discover` and \
            every list."
    Fault BAD_RESULT_FIELDS "bad-result-fields" [All, All, Nothing, Varies]
        breaks "Claude Code 2.1.286 drops every tool when `tools/list` has such a value."
        fix "`resultType` is \"complete\", `ttlMs` is a whole number from 0 up, and \
            `cacheScope` is \"public\" or \"private\"."
    Fault BAD_LIST "bad-list" [All, Tool, All, Varies]
        breaks "Claude Code 2.1.286 drops every tool, not just this one."
        fix "Give each member its type, and leave an optional one out instead of sending null."
    Fault LONE_SURROGATE "lone-surrogate" [Nothing, Nothing, Nothing, All]
        breaks "The Python SDK 2 cannot read the reply, and has no tools."
        fix "Cut text between characters, not in the middle of an emoji's UTF-16 pair."
    Fault TOO_MANY_PAGES "too-many-pages" [All, All, Varies, Varies]
        breaks "Claude Code drops every tool of a list of over 64 pages. In a session opened \
            with `initialize`, it reads only the first 20."
        fix "Send larger pages, and no `nextCursor` on the last."
    Fault REPEATED_CURSOR "repeated-cursor"
        breaks "A client that follows cursors never reaches the end; one that notices stops early."
        fix "Leave `nextCursor` out of the last page."
    Fault INPUT_NOT_OBJECT "input-not-object" [All, Tool, All, All]
        breaks "Claude Code 2.1.286 drops every tool, not just this one."
        fix "Put `\"type\": \"object\"` at the top of `inputSchema`, even for a tool with no \
            parameters."
    Fault TOP_LEVEL_COMBINATOR "top-level-combinator" [Tool, Nothing, Nothing, Nothing]
        breaks "Claude Code 2.1.286 drops the tool."
        fix "List all the properties in one object, or move the choice inside a property."
    Fault PROPERTY_KEY "property-key" [Nothing, Tool, Nothing, Nothing]
        breaks "Claude Code 2.1.358 drops the tool."
        fix "Spell each key with 1 to 64 of `A-Z a-z 0-9 _ . -`."
    Fault INVALID_SCHEMA "invalid-schema" [Nothing, Tool, Nothing, Nothing]
        breaks "Claude Code 2.1.358 drops the tool."
        fix "Make `inputSchema` valid JSON Schema 2020-12."
    Fault BOOLEAN_PROPERTY "boolean-property" [Nothing, Nothing, All, Nothing]
        breaks "The TypeScript SDK 1.x drops every tool, not just this one."
        fix "Write `{}` for a property that takes any value."
    Fault BAD_OUTPUT_SCHEMA "bad-output-schema" [Nothing, Nothing, All, Varies]
        breaks "The TypeScript SDK 1.x drops every tool, not just this one."
        fix "Before 2026-07-28, `outputSchema` must describe an object: wrap the output in one, \
            or leave the schema out."
    Fault INVALID_OUTPUT_SCHEMA "invalid-output-schema" [Nothing, Nothing, All, Nothing]
        breaks "The TypeScript SDK 1.x compiles every `outputSchema` as it lists, and drops every \
            tool if one fails."
        fix "Use JSON Schema's own types, references within the schema, and patterns that \
            JavaScript takes with the `u` flag, such as `(?<x>a)` for Python's `(?P<x>a)`."
    Fault BAD_MIRROR_HEADER "bad-mirror-header" [Tool, Tool, Nothing, Tool]
        breaks "Claude Code drops the tool over HTTP on 2026-07-28."
        fix "Put `x-mcp-header` only on string, integer and boolean properties reached through \
            `properties` alone, each with its own HTTP token as the name."
    Fault NAME_TOO_LONG "name-too-long" [Nothing, Tool, Nothing, Nothing]
        breaks "Claude Code 2.1.358 drops a tool when `mcp__SERVER__TOOL` is over 128 characters."
        fix "Keep tool names to 64 characters."
    Fault NAME_COLLISION "name-collision" [Tool, Tool, Nothing, Nothing]
        breaks "Claude Code keeps only one of these tools."
        fix "Give each tool its own name, spelt with `A-Z a-z 0-9 _ -`."
    Fault BAD_CALL_RESULT "bad-call-result"
        breaks "Claude Code 2.1.286 gives the model an error in place of the result."
        fix "Give every result a `content` array, and on 2026-07-28 `\"resultType\": \
            \"complete\"`."
    Fault BAD_CONTENT "bad-content"
        breaks "The TypeScript SDK 1.x throws in place of returning the result."
        fix "Use the protocol's own types of block. JSON goes into a `text` block as a string, or \
            into `structuredContent`."
    Fault BAD_STRUCTURED_CONTENT "bad-structured-content"
        breaks "The TypeScript SDK 1.x throws in place of returning the result."
        fix "Give each success of a tool with an `outputSchema` a `structuredContent` that fits it. \
            Otherwise leave the member out instead of sending null."
    Fault BAD_PROMPTS "bad-prompts"
        breaks "The TypeScript SDK 1.x gets none of the prompts."
        fix "Make `prompts/list` succeed, give each member its type, and leave an optional one out \
            instead of sending null."
    Fault BAD_RESOURCES "bad-resources"
        breaks "The TypeScript SDK 1.x gets nothing from that list."
        fix "Make the list succeed, give each member its type, and leave an optional one out \
            instead of sending null."
    Fault BAD_SKILL "bad-skill"
        breaks "A host must not load a skill that fails verification. MCP Inspector's `--verify` \
            fails it."
        fix "Build each entry from the files as they are served: list every file with its size and \
            SHA-256 digest, in a directory that has the skill's name."
    Fault CONFIG_SYNTAX "config-syntax"
        breaks "The client loads no server from this file."
        fix "Correct the file at that line."
    Fault CONFIG_ENTRY "config-entry"
        breaks "The client does not get this server. Claude Code skips a broken entry, and Codex \
            refuses the whole file."
        fix "Give the entry a `command` with a list of `args`, or a `url`, and write every value as \
            a string."
    Fault CANNOT_START "cannot-start"
        breaks "The client shows the server as failed."
        fix "Correct what is named. For a command, an absolute path is the surest."
    Fault MISSING_VARIABLE "missing-variable"
        breaks "The server works from this shell, and gives the client no tools."
        fix "Set the variable in the entry's `env`. Codex passes on those that `env_vars` names."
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
        breaks "Claude Code 2.1.286 cuts the text at 2,048 characters, and 2.1.358 at 4,096."
        fix "Shorten it, and put what matters first."
    Advice UNPORTABLE_SCHEMA "unportable-schema"
        breaks "With a Gemini model, Copilot CLI, OpenCode and n8n are reported to fail every \
            request: that API takes one type, not a list."
        fix "Give each property one type, and make it optional by leaving it out of `required`."
    Advice ARRAY_WITHOUT_ITEMS "array-without-items"
        breaks "VS Code is reported to fail every request with \"array type must have items\"."
        fix "Give each array an `items`, even if it is `{}`."
    Advice NO_PROPERTIES "no-properties"
        breaks "OpenAI's API is reported to refuse the request with \"object schema missing \
            properties\"."
        fix "Write `\"properties\": {}` for a tool with no parameters."
    Advice LOOKAROUND "lookaround"
        breaks "OpenAI's API, and llama.cpp before August 2026, are reported to refuse every request \
            that offers such a tool."
        fix "Write the pattern without lookahead or lookbehind, or check it in the tool instead."
    Advice OLD_OUTPUT_DIALECT "old-output-dialect"
        breaks "Claude Desktop is reported to refuse each call of such a tool, as an \"unsupported \
            dialect\"."
        fix "Generate `outputSchema` as JSON Schema 2020-12, or leave out its `$schema`."
    Advice ORIGIN_UNCHECKED "origin-unchecked"
        breaks "Checking `Host` stops DNS rebinding, but the specification asks for `Origin` too. \
            Only the browser keeps a web page from calling the server at its real address."
        fix "Answer 403 to a request whose `Origin` is present and not on your own list."
    Advice UNSERVED_CAPABILITY "unserved-capability"
        breaks "A client that believes the declaration gets an error."
        fix "Declare what is served, and serve what is declared."
    Advice NOT_CHECKED "not-checked"
        breaks "Nothing that is known: the checker reached a limit of its own."
        fix "Nothing."
    Advice SHELL_VARIABLE "shell-variable"
        breaks "The TypeScript SDK 1.x and the Python SDK 2 give a server only a few variables, such \
            as PATH and HOME. So do Claude Desktop and Codex."
        fix "Set the variable in the `env` of the client's entry for this server."
    Advice UNSET_VARIABLE "unset-variable"
        breaks "Unless the client has the variable where it is started, the server gets the \
            reference itself, or nothing, in place of a value."
        fix "Export the variable before starting the client."
    Advice UNEXPANDED_VARIABLE "unexpanded-variable"
        breaks "The server gets the reference itself in place of a value."
        fix "Write the reference in this client's form, or write the value."
    Advice IGNORED_KEY "ignored-key"
        breaks "This part of the file has no effect."
        fix "Use the name that the client knows, or remove it."
    Advice LOOSE_JSON "loose-json"
        breaks "Claude Desktop is reported to load no server from a file that is not plain JSON."
        fix "Remove it, and save the file as UTF-8 without a BOM."
    Advice DESKTOP_PATH "desktop-path"
        breaks "Claude Desktop is reported to fail with \"spawn ENOENT\", since it does not have \
            the PATH that your shell sets up."
        fix "Write the absolute path as the command."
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

// Kinds of sighting that cost other than the rest of their rule does. Python takes null for an
// optional member and converts some wrong types, and Claude Code 2.1.358 mends what it can.
pub const NULL_IN_INITIALIZE: Rule = Rule { costs: costs![All, All, All, Nothing], ..BAD_OPENING };
pub const BAD_DISCOVERY: Rule =
    Rule { costs: costs![Fallback, Fallback, Nothing, Varies], ..BAD_OPENING };
pub const NULL_IN_CAPABILITIES: Rule =
    Rule { costs: costs![All, All, All, Nothing], ..BAD_CAPABILITIES };
pub const EXTRA_MEMBER: Rule = Rule { costs: costs![All, All, All, Nothing], ..BAD_ENVELOPE };
pub const LIST_NOT_JSON: Rule = Rule { costs: costs![All, All, All, Varies], ..LIST_FAILED };
pub const NULL_IN_LIST: Rule = Rule { costs: costs![All, Nothing, All, Nothing], ..BAD_LIST };
pub const AFTER_THE_LAST_PAGE_READ: Rule =
    Rule { costs: costs![Tool, Tool, Nothing, Nothing], ..TOO_MANY_PAGES };
pub const UNREAD_PAGES: Rule =
    Rule { costs: costs![Nothing, Nothing, Varies, Varies], ..TOO_MANY_PAGES };
pub const NULL_KEYWORD: Rule =
    Rule { costs: costs![Nothing, Varies, Nothing, Nothing], ..INVALID_SCHEMA };
pub const BAD_PAGE: Rule = Rule { costs: costs![All, Varies, All, Varies], ..BAD_LIST };

#[cfg(test)]
mod tests {
    use super::ALL;

    #[test]
    fn every_rule_has_a_case_and_a_row_in_the_manual() {
        let cases =
            [include_str!("../tests/cases.json"), include_str!("../tests/configs.json")].concat();
        let manual = include_str!("../../../docs/checking.md");
        for rule in ALL {
            let (id, level) = (rule.id, rule.level.name());
            assert!(cases.contains(&format!(r#""{level}": "{id}""#)), "{id} has no case");
            assert!(manual.contains(&format!("| `{id}` |")), "{id} is not in the manual");
        }
    }
}
