//! Declaring a tool.

use std::num::NonZeroU32;

use super::{Entry, Extension, List, Output, Start, ToolResult, common_options};
use crate::call::{Call, Job};
use crate::constant::fail;
use crate::error::Result;
use crate::json::{Json, Writer};
use crate::schema::lint::{self, Mirrored};
use crate::schema::{Field, Purpose, Shape};
use crate::stderr::report;

/// A function that the model can call. [`#[tool]`](macro@crate::tool) makes one as `NAME::TOOL`,
/// and each of its options calls the method of that name.
#[doc(alias("annotations", "ToolAnnotations"))]
#[derive(Clone, Copy)]
pub struct Tool(pub(crate) Entry);

/// The hints in `annotations`, in the order of `HINT_KEYS`.
#[derive(Clone, Copy)]
pub(super) struct Hints([Option<bool>; 4]);

const HINT_KEYS: [&str; 4] = ["readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"];
const READ_ONLY: usize = 0;
const DESTRUCTIVE: usize = 1;
const IDEMPOTENT: usize = 2;
const OPEN_WORLD: usize = 3;

impl Hints {
    pub const NONE: Hints = Hints([None; 4]);

    pub fn is_read_only(self) -> bool {
        self.0[READ_ONLY] == Some(true)
    }

    pub fn is_idempotent(self) -> bool {
        self.0[IDEMPOTENT] == Some(true)
    }
}

/// The function of a tool that no attribute made.
#[derive(Clone, Copy)]
pub(super) enum ByHand {
    Function(fn(&Call) -> Result<Output>),
    Closure(&'static (dyn Fn(Call, Option<Job>) -> Job + Send + Sync)),
}

pub(super) const fn bad_name(name: &str) -> [&str; 3] {
    ["clients alter or drop the tool name `", name, "`; use 1 to 64 of A-Z a-z 0-9 _ -"]
}

common_options!(Tool);

impl Tool {
    /// A tool built by hand, in a constant or at start-up. `run` may block. Nothing checks the
    /// arguments against `input_schema`: `run` reads them with [`Call::arguments`].
    ///
    /// ```
    /// use mcplet::{Output, Server, Tool};
    ///
    /// let schema = format!(r#"{{"type":"object","properties":{{"{}":{{}}}}}}"#, "query");
    /// let tool = Tool::new("search", schema.leak(), |call| Ok(Output::text(call.arguments().raw())));
    /// let server = Server::new("made-at-start-up", "1.0.0").tools(vec![tool].leak());
    /// let server: &'static Server = Box::leak(Box::new(server));
    /// # let reply = mcplet::testing::Client::new(server).call("search", r#"{"query":1}"#);
    /// # assert_eq!(reply.text(), r#"{"query":1}"#);
    /// ```
    ///
    /// A name that is not 1 to 64 of `A-Z a-z 0-9 _ -` stops start-up with an error.
    pub const fn new(
        name: &'static str,
        input_schema: &'static str,
        run: fn(&Call) -> Result<Output>,
    ) -> Tool {
        Tool::by_hand(name, input_schema, ByHand::Function(run), true)
    }

    /// Like [`new`](Tool::new), for a tool built at start-up from a closure, which can capture
    /// values. As all of a [`Server`](crate::Server) does, it lives as long as the process: keep
    /// what must be dropped in application state.
    ///
    /// ```
    /// use mcplet::{Output, Server, Tool};
    ///
    /// let greetings = [("greet_in_french", "Bonjour"), ("greet_in_welsh", "Helo")];
    /// let tools = greetings.map(|(name, word)| {
    ///     Tool::from_fn(name, r#"{"type":"object"}"#, move |_| Ok(Output::text(word)))
    /// });
    /// let server = Server::new("greeter", "1.0.0").with_tools(tools).leak();
    /// assert_eq!(mcplet::testing::Client::new(server).call("greet_in_welsh", "{}").text(), "Helo");
    /// ```
    pub fn from_fn(
        name: impl Into<String>,
        input_schema: impl Into<String>,
        run: impl Fn(&Call) -> Result<Output> + Send + Sync + 'static,
    ) -> Tool {
        let run: &'static _ = Box::leak(Box::new(run));
        let mut tool =
            Tool::from_async_fn(name, input_schema, move |call| async move { run(&call) });
        tool.0.blocking = true;
        tool
    }

    /// Like [`from_fn`](Tool::from_fn), for a closure that gives a future, which must not block.
    pub fn from_async_fn<F: Future<Output = Result<Output>> + Send + 'static>(
        name: impl Into<String>,
        input_schema: impl Into<String>,
        run: impl Fn(Call) -> F + Send + Sync + 'static,
    ) -> Tool {
        let run: &'static _ = Box::leak(Box::new(run));
        let start = move |call: Call, spare| {
            Job::new(spare, async move { run(call.clone()).await.into_reply(&call) })
        };
        let start = ByHand::Closure(Box::leak(Box::new(start)));
        Tool::by_hand(name.into().leak(), input_schema.into().leak(), start, false)
    }

    const fn by_hand(
        name: &'static str,
        input_schema: &'static str,
        run: ByHand,
        blocks: bool,
    ) -> Tool {
        let mut tool = Tool(Entry::new(List::Tools, name, start_by_hand, describe));
        tool.0.by_hand = Some(run);
        tool.runs(blocks, false).returns::<Output>().input_schema(input_schema)
    }

    #[doc(hidden)]
    #[track_caller]
    pub const fn declare(name: &'static str, start: Start) -> Tool {
        if !lint::is_tool_name(name) {
            fail(&bad_name(name));
        }
        Tool(Entry::new(List::Tools, name, start, describe))
    }

    /// Lists it under another name. [`Call::name`] tells the function which was called. One that
    /// is not 1 to 64 of `A-Z a-z 0-9 _ -` stops start-up with an error.
    pub const fn name(mut self, name: &'static str) -> Tool {
        (self.0.key, self.0.name) = (name, name);
        self
    }

    #[doc(hidden)]
    pub const fn inputs(mut self, inputs: &'static Shape) -> Tool {
        if inputs.count_headers("") > 0 {
            inputs.check_headers(inputs);
            self.0.lint = Some(lint_schemas);
        }
        self.0.inputs = inputs;
        self
    }

    #[doc(hidden)]
    pub const fn returns<R: ToolResult>(mut self) -> Tool {
        (self.0.output, self.0.can_structure) = (R::OUTPUT, R::CAN_STRUCTURE);
        self
    }

    /// Brings an extension to whichever server lists the tool.
    pub(crate) const fn needs(mut self, extension: &'static Extension) -> Tool {
        self.0.extension = Some(extension);
        self
    }

    const fn hint(mut self, hint: usize, value: bool) -> Tool {
        self.0.hints.0[hint] = Some(value);
        if let [Some(true), Some(_), ..] = self.0.hints.0 {
            fail(&["tool `", self.0.name, "` cannot be `read_only` and also change things"]);
        }
        self
    }

    /// `readOnlyHint: true`. It changes nothing. Claude Code runs only such tools in parallel.
    #[doc(alias = "readOnlyHint")]
    pub const fn read_only(self) -> Tool {
        self.hint(READ_ONLY, true)
    }

    /// `destructiveHint: true`. It may delete or overwrite.
    #[doc(alias = "destructiveHint")]
    pub const fn destructive(self) -> Tool {
        self.hint(DESTRUCTIVE, true)
    }

    /// `destructiveHint: false`. It changes things, but only by adding.
    #[doc(alias = "destructiveHint")]
    pub const fn additive(self) -> Tool {
        self.hint(DESTRUCTIVE, false)
    }

    /// `idempotentHint: true`. Calling it again with the same arguments changes nothing more.
    #[doc(alias = "idempotentHint")]
    pub const fn idempotent(self) -> Tool {
        self.hint(IDEMPOTENT, true)
    }

    /// `openWorldHint: false`. It reaches nothing outside the server's own domain.
    #[doc(alias = "openWorldHint")]
    pub const fn closed_world(self) -> Tool {
        self.hint(OPEN_WORLD, false)
    }

    /// `anthropic/maxResultSizeChars` in its `_meta`. Claude Code gives the model a result of up to
    /// this many characters whole, where it would save a long one to a file and show a preview.
    #[track_caller]
    #[doc(alias = "maxResultSizeChars")]
    pub const fn max_result_size_chars(mut self, chars: u32) -> Tool {
        if chars == 0 {
            fail(&["tool `", self.0.name, "` needs a `max_result_size_chars` above 0"]);
        }
        self.0.claude.max_result_size_chars = NonZeroU32::new(chars);
        self.with_meta()
    }

    /// `anthropic/alwaysLoad` in its `_meta`. Claude Code sends the model its schema from the
    /// start, where tool search would hold it back.
    #[doc(alias = "alwaysLoad")]
    pub const fn always_load(mut self) -> Tool {
        self.0.claude.always_load = true;
        self.with_meta()
    }

    /// `anthropic/requiresUserInteraction` in its `_meta`. Claude Code asks the user before each
    /// call, even if the tool is allowed, and refuses it where there is nobody to ask.
    #[doc(alias = "requiresUserInteraction")]
    pub const fn requires_user_interaction(mut self) -> Tool {
        self.0.claude.requires_user_interaction = true;
        self.with_meta()
    }

    const fn with_meta(mut self) -> Tool {
        self.0.render_meta = Some(Entry::render_meta);
        self
    }

    /// JSON Schema to list unchanged in place of the generated `inputSchema`. A shape that makes
    /// clients drop the tool stops start-up, except a top-level `anyOf`, `oneOf` or `allOf`: the
    /// protocol allows those, so they are listed, with a warning on stderr.
    #[doc(alias = "inputSchema")]
    pub const fn input_schema(mut self, json: &'static str) -> Tool {
        self.0.input_schema = json;
        self.0.lint = Some(lint_schemas);
        self
    }

    /// JSON Schema to list unchanged as the `outputSchema`. A result must have structured
    /// content unless it is an error; that content is not checked against the schema.
    #[track_caller]
    #[doc(alias = "outputSchema")]
    pub const fn output_schema(mut self, json: &'static str) -> Tool {
        if !self.0.can_structure {
            let remedy = "so it must return a struct that derives `Schema`, or `Output`";
            fail(&["tool `", self.0.name, "` has an output schema, ", remedy]);
        }
        self.0.output_schema = json;
        self.0.lint = Some(lint_schemas);
        self
    }
}

fn start_by_hand(tool: &'static Entry, call: Call, spare: Option<Job>) -> Job {
    match tool.by_hand {
        Some(ByHand::Closure(start)) => start(call, spare),
        Some(ByHand::Function(run)) => Job::new(spare, async move { run(&call).into_reply(&call) }),
        None => unreachable!("only `Tool::by_hand` names this function"),
    }
}

fn write_input_schema(tool: &Entry, out: &mut Writer) {
    if tool.input_schema.is_empty() {
        Field::bare(tool.inputs).write_schema(Purpose::Input, out);
    } else {
        out.json(Json::checked(tool.input_schema));
    }
}

fn describe(tool: &Entry, out: &mut Writer) {
    write_input_schema(tool, out.key("inputSchema"));
    if !tool.output_schema.is_empty() {
        out.key("outputSchema").json(Json::checked(tool.output_schema));
    } else if let Some(shape) = tool.output {
        Field::bare(shape).write_schema(Purpose::Output, out.key("outputSchema"));
    }
    if tool.hints.0 != Hints::NONE.0 {
        out.key("annotations").open_object();
        for (key, hint) in HINT_KEYS.iter().zip(tool.hints.0) {
            if let Some(value) = hint {
                out.key(key).bool(value);
            }
        }
        out.close_object();
    }
}

/// `name` says which of a tool's two schemas it is.
fn parse<'a>(name: &str, schema: &'a str) -> Result<Json<'a>, String> {
    Json::parse_text(schema).map_err(|error| format!("the {name} schema is not JSON: {error}"))
}

fn lint_schemas(tool: &Entry) -> Result<Vec<Mirrored>, String> {
    if !tool.output_schema.is_empty()
        && let Some(flaw) = lint::output_schema(parse("output", tool.output_schema)?).first()
    {
        return Err(format!("in the output schema, {flaw}"));
    }
    for (name, raw) in [("input", tool.input_schema), ("output", tool.output_schema)] {
        if !raw.is_empty()
            && let Some((keyword, value)) = lint::invalid_keywords(parse(name, raw)?).first()
        {
            return Err(format!("in the {name} schema, `{keyword}` cannot be {value}"));
        }
    }
    let mut generated = Writer::new();
    Field::bare(tool.inputs).write_schema(Purpose::Input, &mut generated);
    let generated = generated.to_text();
    let input = if tool.input_schema.is_empty() { &generated } else { tool.input_schema };
    let input = parse("input", input)?;
    for flaw in lint::input_schema(input) {
        match flaw {
            lint::Flaw::TopLevelCombinator(_) => {
                report(format!("warning: in the input schema of `{}`, {flaw}", tool.name));
            }
            _ => return Err(format!("in the input schema, {flaw}")),
        }
    }
    Ok(lint::mirrored_parameters(input).unwrap_or_default())
}
