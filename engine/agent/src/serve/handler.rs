//! Answers a client's requests, over either transport.

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::{Arc, mpsc};

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, GetPromptRequestParams,
    GetPromptResponse, GetPromptResult, ListPromptsResult, ListToolsResult, PaginatedRequestParams,
    ProtocolVersion, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use teamai_base::{Cancel, real_path};
use tokio::sync::oneshot;

use crate::Setup;
use crate::run::ToolServer;
use crate::spec::{Class, Spec, capped};
use crate::tools::{Output, Tool, Workspace};

type Context = RequestContext<RoleServer>;

const REVISIONS: &[ProtocolVersion] =
    &[ProtocolVersion::V_2025_03_26, ProtocolVersion::V_2025_06_18, ProtocolVersion::V_2025_11_25];

/// A call on its way to the [`ToolServer`], which the protocol's tasks cannot borrow.
pub(super) struct Job {
    pub(super) tool: Arc<dyn Tool>,
    pub(super) input: Value,
    pub(super) cancel: Cancel,
    pub(super) reply: oneshot::Sender<Output>,
}

#[derive(Clone)]
pub(super) struct Handler {
    tools: Vec<Arc<dyn Tool>>,
    skills: Vec<Arc<SkillText>>,
    instructions: String,
    jobs: mpsc::Sender<Job>,
}

/// Stops a call once no one waits for it.
struct Waiting(Cancel);

impl Drop for Waiting {
    fn drop(&mut self) {
        self.0.set(true);
    }
}

impl Handler {
    pub(super) fn new(server: &ToolServer<'_>, setup: &Setup, jobs: mpsc::Sender<Job>) -> Self {
        let skills: Vec<_> =
            server.skills.active.iter().map(|it| Arc::new(SkillText::new(it))).collect();
        let mut instructions = format!("These tools work in {}.", setup.root.display());
        if !skills.is_empty() {
            instructions += " When one of these skills fits the task, open its file with this \
                server's Read tool and follow it.\n";
        }
        instructions.extend(skills.iter().map(|skill| {
            format!("\n- {}: {} ({})", skill.name, skill.spec.description, skill.path.display())
        }));
        Self { tools: server.tools.clone(), skills, instructions, jobs }
    }

    async fn submit(&self, tool: Arc<dyn Tool>, input: Value, context: &Context) -> Output {
        let (waiting, (reply, replied)) = (Waiting(Cancel::default()), oneshot::channel());
        let _ = self.jobs.send(Job { tool, input, cancel: waiting.0.clone(), reply });
        tokio::select! {
            output = replied => output.unwrap_or_else(|_| Output::error("The call ended with no result.")),
            () = context.ct.cancelled() => Output::error("The call was cancelled."),
        }
    }
}

/// rmcp's types from their form on the wire, which the protocol keeps steady.
fn typed<T: DeserializeOwned>(value: Value) -> Result<T, ErrorData> {
    serde_json::from_value(value)
        .map_err(|error| ErrorData::internal_error(error.to_string(), None))
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let offers = ServerCapabilities::builder().enable_prompts().enable_tools().build();
        let mut info = ServerConfig::new(offers);
        (info.server_info, info.protocol_version) =
            (crate::mcp::identity(), ProtocolVersion::V_2025_11_25);
        info.with_instructions(&self.instructions)
    }

    fn supported_protocol_versions(&self) -> Cow<'static, [ProtocolVersion]> {
        Cow::Borrowed(REVISIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListToolsResult, ErrorData> {
        let listed = self.tools.iter().map(|tool| {
            let spec = tool.spec();
            json!({
                "name": spec.name,
                "description": spec.description,
                "inputSchema": spec.input,
                "outputSchema": spec.output,
                "annotations": {
                    "readOnlyHint": spec.class == Class::Read,
                    "destructiveHint": spec.destructive,
                    "idempotentHint": spec.idempotent,
                    "openWorldHint": spec.class == Class::Execute,
                },
            })
        });
        typed(listed.collect()).map(ListToolsResult::with_all_items)
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool = self.tools.iter().find(|tool| tool.spec().name == request.name).cloned();
        let tool = tool.ok_or_else(|| {
            ErrorData::invalid_params(format!("there is no tool `{}`", request.name), None)
        })?;
        let input = Value::Object(request.arguments.unwrap_or_default());
        let output = self.submit(tool, input, &context).await;
        let content = json!([{"type": "text", "text": output.text}]);
        let mut result: CallToolResult =
            typed(json!({"content": content, "isError": output.is_error}))?;
        result.structured_content = output.structured;
        Ok(result.into())
    }

    async fn list_prompts(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListPromptsResult, ErrorData> {
        let listed =
            |it: &Arc<SkillText>| json!({"name": it.name, "description": it.spec.description});
        typed(self.skills.iter().map(listed).collect()).map(ListPromptsResult::with_all_items)
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        context: Context,
    ) -> Result<GetPromptResponse, ErrorData> {
        let skill = self.skills.iter().find(|skill| skill.name == request.name).cloned();
        let skill = skill.ok_or_else(|| {
            ErrorData::invalid_params(format!("there is no skill `{}`", request.name), None)
        })?;
        let output = self.submit(skill, json!({"skill": request.name}), &context).await;
        if output.is_error {
            return Err(ErrorData::invalid_params(output.text, None));
        }
        let message = json!({"role": "user", "content": {"type": "text", "text": output.text}});
        typed::<GetPromptResult>(json!({"messages": [message]})).map(Into::into)
    }
}

/// A skill as a prompt. It is fetched as a call, so that rules, hooks and the log see a read.
struct SkillText {
    spec: Spec,
    name: String,
    path: PathBuf,
}

impl SkillText {
    fn new(skill: &crate::skills::Skill) -> Self {
        let spec = Spec::new("Skill", Class::Read, &skill.description, json!({"type": "object"}));
        Self { spec, name: skill.name.clone(), path: skill.folder.join("SKILL.md") }
    }
}

impl Tool for SkillText {
    fn spec(&self) -> &Spec {
        &self.spec
    }

    fn as_claude(&self, _: &Value, _: &Workspace<'_>) -> (String, Value) {
        ("Read".to_owned(), json!({"file_path": real_path(&self.path).to_string_lossy()}))
    }

    fn call(&self, _: &Value, workspace: &Workspace<'_>) -> Output {
        let (path, real) = (self.path.display(), real_path(&self.path));
        if !real.starts_with(&workspace.setup.root) && !workspace.shared.is_granted(&real) {
            return Output::error(format!("{path} is a link that leads out of the skill."));
        }
        match std::fs::read(&real) {
            Ok(bytes) => {
                let text = teamai_secrets::decode(&bytes).0;
                Output::text(capped(format!("Follow this skill, from {path}.\n\n{text}")))
            }
            Err(error) => Output::error(format!("Cannot read {path}: {error}")),
        }
    }
}
