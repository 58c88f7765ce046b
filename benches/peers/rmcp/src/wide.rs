//! Every tool, prompt and resource that the workloads use. benches/server is the same on mcplet.

use std::{sync::LazyLock, time::Duration};

use rmcp::{
    ErrorData, Json, ServerHandler,
    handler::server::{
        tool::{InputResponses, RequestState, ToolRoute, ToolRouter},
        wrapper::Parameters,
    },
    model::*,
    schemars::{self, JsonSchema},
    service::{RequestContext, RoleServer, SubscriptionContext},
    task_manager::{TaskManager, TaskOptions},
    tool, tool_handler, tool_router,
};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::watch;

type Result<T, E = ErrorData> = std::result::Result<T, E>;

static ROUTER: LazyLock<ToolRouter<Handler>> = LazyLock::new(|| {
    let mut router = Handler::tool_router();
    let count = crate::option("--extra-tools").map_or(0, |n| n.parse().expect("a count"));
    for index in 0..count {
        let mut tool = Handler::echo_tool_attr();
        tool.name = format!("tool_{index:05}").into();
        router.add_route(ToolRoute::new(tool, Handler::echo));
    }
    router
});
static CODEC: LazyLock<RequestStateCodec> =
    LazyLock::new(|| RequestStateCodec::new_unchecked([7; 32]));
static CONFIRM: LazyLock<ElicitationSchema> = LazyLock::new(|| {
    let properties = json!({"confirm": {"type": "boolean"}});
    let schema = json!({"type": "object", "properties": properties, "required": ["confirm"]});
    serde_json::from_value(schema).expect("a form")
});
static TASKS: LazyLock<TaskManager> = LazyLock::new(TaskManager::new);
static CHANGES: LazyLock<watch::Sender<()>> = LazyLock::new(|| watch::Sender::new(()));

#[derive(Deserialize, JsonSchema)]
struct Text {
    text: String,
}

#[derive(Deserialize, JsonSchema)]
struct Count {
    count: u32,
}

#[derive(Deserialize, JsonSchema)]
struct Millis {
    ms: u32,
}

#[derive(Deserialize, JsonSchema)]
struct Name {
    name: String,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Row {
    id: u32,
    name: String,
    load: f64,
    up: bool,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Table {
    rows: Vec<Row>,
}

fn text(text: String) -> CallToolResult {
    CallToolResult::success(vec![ContentBlock::text(text)])
}

fn internal(error: impl ToString) -> ErrorData {
    ErrorData::internal_error(error.to_string(), None)
}

pub struct Handler;

#[tool_router]
impl Handler {
    /// Send the text back.
    #[tool]
    fn echo(&self, Parameters(Text { text }): Parameters<Text>) -> String {
        text
    }

    /// Block for a while, on the pool that Tokio has for that.
    #[tool]
    async fn sleep(&self, Parameters(Millis { ms }): Parameters<Millis>) -> Result<String> {
        let sleep = move || std::thread::sleep(Duration::from_millis(ms.into()));
        tokio::task::spawn_blocking(sleep).await.map_err(internal)?;
        Ok("done".into())
    }

    /// Fail with the text.
    #[tool]
    fn fail(&self, Parameters(Text { text }): Parameters<Text>) -> Result<String, String> {
        Err(text)
    }

    /// Return a table.
    #[tool]
    fn rows(&self, Parameters(Count { count }): Parameters<Count>) -> Json<Table> {
        let row = |id| Row {
            id,
            name: format!("host-{id}"),
            load: f64::from(id % 400) / 100.0,
            up: id % 7 != 0,
        };
        Json(Table { rows: (0..count).map(row).collect() })
    }

    /// Send the table back.
    #[tool]
    fn table(&self, Parameters(table): Parameters<Table>) -> Json<Table> {
        Json(table)
    }

    /// Report progress.
    #[tool]
    async fn steps(
        &self,
        Parameters(Count { count }): Parameters<Count>,
        context: RequestContext<RoleServer>,
    ) -> Result<String> {
        let token = context.meta.get_progress_token().ok_or_else(|| internal("no token"))?;
        for step in 1..=count {
            let progress = ProgressNotificationParam::new(token.clone(), step.into())
                .with_total(count.into())
                .with_message("working");
            context.peer.notify_progress(progress).await.map_err(internal)?;
        }
        Ok("done".into())
    }

    /// Restart a service once the user agrees.
    #[tool]
    fn restart_service(
        &self,
        Parameters(Name { name }): Parameters<Name>,
        RequestState(state): RequestState,
        InputResponses(answers): InputResponses,
    ) -> Result<CallToolResponse> {
        let Some(state) = state else {
            let question = ElicitRequest::new(ElicitRequestParams::FormElicitationParams {
                meta: None,
                message: format!("Restart {name}?"),
                requested_schema: CONFIRM.clone(),
            });
            let questions =
                InputRequests::from([("confirm".into(), InputRequest::Elicitation(question))]);
            let options =
                SealOptions::new().associated_data(name.as_bytes()).ttl(Duration::from_secs(600));
            let state = CODEC.seal_with(b"confirm", &options);
            return Ok(InputRequiredResult::new(Some(questions), Some(state)).into());
        };
        CODEC.open_with(&state, name.as_bytes()).map_err(internal)?;
        let answer = answers.as_ref().and_then(|answers| answers.get("confirm"));
        let agreed = answer.is_some_and(|answer| answer["content"]["confirm"] == true);
        let outcome = if agreed { "queued" } else { "cancelled" };
        Ok(text(format!("restart of {name} {outcome}")).into())
    }

    /// Send the text back as a task.
    #[tool]
    fn job(&self, Parameters(input): Parameters<Text>) -> CallToolResponse {
        let task = TASKS.spawn(TaskOptions::new(), |_| Box::pin(async { Ok(text(input.text)) }));
        CallToolResponse::Task(CreateTaskResult::new(task))
    }

    /// Tell every listener that the tools have changed.
    #[tool]
    fn touch(&self) -> String {
        CHANGES.send_replace(());
        "done".into()
    }
}

#[tool_handler(router = ROUTER)]
impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder()
            .enable_prompts()
            .enable_resources()
            .enable_tasks()
            .enable_tools()
            .enable_tool_list_changed();
        ServerConfig::new(capabilities.build())
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<GetPromptResponse> {
        let path = request.arguments.as_ref().and_then(|arguments| arguments.get("path")?.as_str());
        let path =
            path.filter(|_| request.name == "review").ok_or_else(|| internal("no such prompt"))?;
        let message = PromptMessage::new_text(Role::User, format!("Review {path}."));
        Ok(GetPromptResult::new(vec![message]).into())
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse> {
        let id = request.uri.strip_prefix("notes://").and_then(|id| id.parse::<u32>().ok());
        let id = id.ok_or_else(|| internal("no such resource"))?;
        let contents = ResourceContents::text(format!("note {id}"), request.uri);
        Ok(ReadResourceResult::new(vec![contents]).into())
    }

    async fn get_task(
        &self,
        request: GetTaskParams,
        _: RequestContext<RoleServer>,
    ) -> Result<GetTaskResult> {
        TASKS.get_task(&request.task_id).map(GetTaskResult::new)
    }

    fn accepted_subscription_filter(
        &self,
        requested: &SubscriptionFilter,
    ) -> Option<SubscriptionFilter> {
        Some(requested.supported_by(&self.get_info().capabilities))
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<()> {
        let mut changes = CHANGES.subscribe();
        loop {
            tokio::select! {
                _ = changes.changed() => context.sink().notify_tool_list_changed().await.map_err(internal)?,
                () = context.cancelled() => return Ok(()),
            }
        }
    }
}
