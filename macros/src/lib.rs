//! The attributes and the derive of mcplet. Depend on `mcplet`, which re-exports them.
//!
//! They only translate: a signature becomes constant data and one function. The rules about that
//! data are `const fn`s in the runtime, so a mistake still fails the build.

mod arguments;
mod case;
mod derive;
mod field;
mod foreign;
mod function;
mod parameter;
#[cfg(feature = "skills")]
mod skill;

use function::Kind;
use proc_macro::TokenStream;

/// Makes a function a tool, as the constant `NAME::TOOL`. The function itself stays callable.
///
/// The doc comment is the description, and the parameters are the input schema. A plain `fn` may
/// block. An `async fn` must not; if it never waits, it runs with no thread hop, in reused memory.
///
/// **Options.** `name = "…"` renames it. `task` makes it a task for the clients that support those
/// (feature `tasks`); `task(required)` refuses the others, and `task(ask_inside)` asks its questions
/// from within the task. Any other option calls the method of `Tool` that has its name:
/// `read_only`, `destructive`, `additive`, `idempotent`, `closed_world`, `disabled`,
/// `title = "…"`, `icons = &[…]`, `meta = "{…}"`, `scopes = &["…"]`, `visible = function`,
/// `input_schema = "{…}"`, `output_schema = "{…}"`, and for Claude Code `always_load`,
/// `requires_user_interaction` and `max_result_size_chars = N`.
///
/// | Parameter | Is |
/// |---|---|
/// | `x: T`, `x: &str`, `x: Option<…>` | An argument, described by its doc comment |
/// | `call: &Call` | The call: its caller, progress and cancellation |
/// | `#[state] x: &T` | Application state |
/// | `#[ask("Delete {x}?")] answer: T` | The answer to a form; it takes what `format!` does, and `?` |
/// | `#[ask(\|ask\| …)] answer: T` | The value of a pre-step, which can use the other parameters |
///
/// An argument takes `#[arg(…)]` with `default`; `min` and `max`, which bound a number or the length
/// of a string or list; `name` and `title`; `format`; and `header = "Name"`, which has clients mirror
/// it in `Mcp-Param-Name`. Values are literals, but an integer can be any constant expression.
///
/// With the feature `serde`, `#[arg(serde)]` reads an argument with its `Deserialize` and lists it
/// with its `JsonSchema`; `#[arg(serde, flatten)]` reads all of the arguments as one such struct.
#[proc_macro_attribute]
pub fn tool(options: TokenStream, item: TokenStream) -> TokenStream {
    function::expand(Kind::Tool, options.into(), item.into()).into()
}

/// Makes a function a prompt, as the constant `NAME::PROMPT`.
///
/// Parameters are those of [`macro@tool`]. Clients send strings, which are converted to their types.
/// `#[arg(complete = function)]` suggests values, from a `fn(&Call, &str) -> Result<Vec<String>>`
/// that is given what has been typed; enums and booleans suggest their own.
///
/// `name = "…"` renames it. Any other option calls the method of `Prompt` that has its name.
#[proc_macro_attribute]
pub fn prompt(options: TokenStream, item: TokenStream) -> TokenStream {
    function::expand(Kind::Prompt, options.into(), item.into()).into()
}

/// Makes a function a resource, as the constant `NAME::RESOURCE`: `#[resource("notes://today")]`.
///
/// With variables the URI is a template, and each is the parameter of that name: `{id}` is one path
/// segment, `{+path}` may hold slashes, and a closing `{?a,b}` is a query. Values are
/// percent-decoded and converted to their types. One with a `..` segment, a NUL or a stray leading
/// slash does not match. Completion is as for [`macro@prompt`]. `list = function` lists those that
/// exist.
///
/// `name = "…"` renames it. Any other option, such as `mime_type = "…"`, calls the method of
/// `Resource` that has its name.
#[proc_macro_attribute]
pub fn resource(options: TokenStream, item: TokenStream) -> TokenStream {
    function::expand(Kind::Resource, options.into(), item.into()).into()
}

/// Builds a folder with a SKILL.md into the program, as a `Skill` for `skills!`:
/// `skill!("skills/refunds")`. The path starts at the crate's Cargo.toml.
///
/// After it may come `scopes = &["…"]`, `visible = function`, `cache = …` and `disabled`, which
/// call the method of that name on the `Resource` of each file.
#[cfg(feature = "skills")]
#[proc_macro]
pub fn skill(input: TokenStream) -> TokenStream {
    skill::expand(input.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Gives a type a JSON Schema, so that it can be an argument, a result or a form.
///
/// - A struct with named fields is an object. Fields take doc comments and `#[arg(…)]` as a tool's
///   parameters do. An `Option` that is `None` is left out.
/// - An enum of plain variants is a string: `FileCount` is `"file_count"`. A variant takes
///   `#[arg(name = "…", title = "…")]`.
/// - A struct with one unnamed field is that field.
///
/// | Option | Does |
/// |---|---|
/// | `#[arg(skip)]` on a field | It is never written or read, and starts as its `Default` |
/// | `#[arg(save_only)]` on a field | The same for clients, but `to_json` and `from_json` keep it |
/// | `#[arg(send)]` | It is sent as declared, whatever a `#[serde(…)]` attribute on it says |
/// | `#[arg(rename_all = "camelCase")]` on the type | Names each field or variant in that case |
/// | `#[arg(alias = "…")]` | `from_json` reads this earlier name too, as it does the Rust name |
///
/// The attributes of serde and nanoserde are not followed. One that skips, changes or renames
/// something fails the build until one of these options says what is meant.
///
/// A type that borrows can be a result, but not an argument.
#[proc_macro_derive(Schema, attributes(arg))]
pub fn schema(item: TokenStream) -> TokenStream {
    derive::expand(item.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}
