//! Tools that ask the user or the client: one question, several at once, or several rounds.

use mcplet::{Ask, Capability, Message, Result, Sampling, Schema, tool};

#[derive(Schema)]
struct Name {
    name: String,
}

#[derive(Schema)]
struct Color {
    color: String,
}

#[derive(Schema)]
pub struct Verdict {
    ok: bool,
}

pub fn ask_name(ask: &mut Ask, key: &str) -> Result<String> {
    Ok(ask.form::<Name>(key, "What is your name?")?.name)
}

fn ask_model(ask: &mut Ask, key: &str, prompt: &str) -> Result<String> {
    Ok(ask.sample(key, &Sampling::new([Message::user(prompt)], 100))?.text)
}

fn ask_roots(ask: &mut Ask) -> Result<String> {
    let uris: Vec<_> = ask.roots("client_roots")?.into_iter().map(|root| root.uri).collect();
    Ok(uris.join(", "))
}

/// Pass a prompt to the client's model.
#[tool(read_only)]
pub async fn test_sampling(
    /// What to ask the model.
    prompt: &str,
    #[ask(|ask| ask_model(ask, "reply", prompt))] reply: String,
) -> String {
    format!("To {prompt:?} the model said: {reply}")
}

/// Need the sampling capability.
#[tool(read_only)]
pub async fn test_missing_capability(
    #[ask(|ask| ask_model(ask, "reply", "Say anything."))] reply: String,
) -> String {
    reply
}

/// Greet the user by name.
#[tool(read_only, name = "test_input_required_result_elicitation")]
pub async fn elicitation(#[ask(|ask| ask_name(ask, "user_name"))] name: String) -> String {
    format!("Hello, {name}!")
}

/// Ask the client's model for a capital.
#[tool(read_only, name = "test_input_required_result_sampling")]
pub async fn sampling(
    #[ask(|ask| ask_model(ask, "capital_question", "Name the capital of France."))] reply: String,
) -> String {
    reply
}

/// List the client's roots.
#[tool(read_only, name = "test_input_required_result_list_roots")]
pub async fn list_roots(#[ask(|ask| ask_roots(ask))] roots: String) -> String {
    roots
}

/// Run only with a valid request state, since it is neither read-only nor idempotent.
#[tool(name = "test_input_required_result_request_state")]
pub async fn request_state(#[ask("Is this all right?")] confirm: Verdict) -> String {
    format!("state-ok; the answer was {}", confirm.ok)
}

/// Hand out a request state for the client to alter.
#[tool(name = "test_input_required_result_tampered_state")]
pub async fn tampered_state(#[ask("Is this all right?")] confirm: Verdict) -> String {
    request_state(confirm).await
}

fn ask_everyone(ask: &mut Ask) -> Result<String> {
    // No `?` until all three are noted, so they share a round.
    let name = ask_name(ask, "user_name");
    let greeting = ask_model(ask, "greeting", "Write a greeting.");
    let roots = ask_roots(ask);
    Ok(format!("{} {} works in {}.", greeting?, name?, roots?))
}

/// Ask the user, the model and the client in one round.
#[tool(read_only, name = "test_input_required_result_multiple_inputs")]
pub async fn multiple_inputs(#[ask(|ask| ask_everyone(ask))] answers: String) -> String {
    answers
}

fn interview(ask: &mut Ask) -> Result<String> {
    let name = ask_name(ask, "step1")?;
    let Color { color } = ask.form("step2", &format!("Which color do you like, {name}?"))?;
    Ok(format!("{name} likes {color}."))
}

/// Ask a second question that depends on the first answer.
#[tool(read_only, name = "test_input_required_result_multi_round")]
pub async fn multi_round(#[ask(|ask| interview(ask))] answers: String) -> String {
    answers
}

fn find_name(ask: &mut Ask) -> Result<String> {
    if ask.call().supports(Capability::Form) {
        ask_name(ask, "user_name")
    } else {
        ask_model(ask, "guess", "Guess the user's name.")
    }
}

/// Ask the user if the client can, and its model if not.
#[tool(read_only, name = "test_input_required_result_capabilities")]
pub async fn capabilities(#[ask(|ask| find_name(ask))] name: String) -> String {
    elicitation(name).await
}
