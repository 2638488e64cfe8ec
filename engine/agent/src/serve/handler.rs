//! Answers a client's requests, over either transport.

use std::borrow::Cow;
use std::path::Path;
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

use crate::run::ToolServer;
use crate::spec::{Class, Spec, capped};
use crate::tools::{Output, Tool, Workspace};
use crate::{Setup, SkillCopy};

type Context = RequestContext<RoleServer>;

const REVISIONS: &[ProtocolVersion] =
    &[ProtocolVersion::V_2025_03_26, ProtocolVersion::V_2025_06_18, ProtocolVersion::V_2025_11_25];

/// A call on its way to the [`ToolServer`], which the protocol's tasks cannot borrow.
pub(super) struct Job {
    pub(super) tool: Tool,
    pub(super) input: Value,
    pub(super) cancel: Cancel,
    pub(super) reply: oneshot::Sender<Output>,
}

#[derive(Clone)]
pub(super) struct Handler {
    tools: Vec<Tool>,
    skills: Vec<(String, Tool)>,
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
        let skills = &server.skills.active;
        let mut instructions = format!("These tools work in {}.", setup.root.display());
        if !skills.is_empty() {
            instructions += " When one of these skills fits the task, open its file with this \
                server's Read tool and follow it.\n";
        }
        instructions.extend(skills.iter().map(|skill| {
            format!("\n- {}: {} ({})", skill.name, skill.description, skill.file().display())
        }));
        let skills = skills.iter().map(|it| (it.name.clone(), skill_text(it))).collect();
        Self { tools: server.tools.clone(), skills, instructions, jobs }
    }

    async fn submit(&self, tool: Tool, input: Value, context: &Context) -> Output {
        let (waiting, (reply, replied)) = (Waiting(Cancel::default()), oneshot::channel());
        let _ = self.jobs.send(Job { tool, input, cancel: waiting.0.clone(), reply });
        tokio::select! {
            output = replied => output.unwrap_or_else(|_| Output::error("The call ended with no result.")),
            () = context.ct.cancelled() => Output::error("The call was cancelled."),
        }
    }
}

/// The answer to a request.
type Reply<T> = Result<T, ErrorData>;
/// The part of a list that a client asks for. It always gets the whole.
type Page = Option<PaginatedRequestParams>;

/// rmcp's types from their form on the wire, which the protocol keeps steady.
fn typed<T: DeserializeOwned>(value: Value) -> Reply<T> {
    serde_json::from_value(value).map_err(|it| ErrorData::internal_error(it.to_string(), None))
}

fn unknown(kind: &str, name: &str) -> ErrorData {
    ErrorData::invalid_params(format!("there is no {kind} `{name}`"), None)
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

    async fn list_tools(&self, _: Page, _: Context) -> Reply<ListToolsResult> {
        let listed = self.tools.iter().map(|tool| {
            let spec = &tool.spec;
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
    ) -> Reply<CallToolResponse> {
        let tool = self.tools.iter().find(|tool| tool.spec.name == request.name).cloned();
        let tool = tool.ok_or_else(|| unknown("tool", &request.name))?;
        let input = Value::Object(request.arguments.unwrap_or_default());
        let output = self.submit(tool, input, &context).await;
        let content = json!([{"type": "text", "text": output.text}]);
        let mut result: CallToolResult =
            typed(json!({"content": content, "isError": output.is_error}))?;
        result.structured_content = output.structured;
        Ok(result.into())
    }

    async fn list_prompts(&self, _: Page, _: Context) -> Reply<ListPromptsResult> {
        let listed =
            |(name, it): &(_, Tool)| json!({"name": name, "description": it.spec.description});
        typed(self.skills.iter().map(listed).collect()).map(ListPromptsResult::with_all_items)
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        context: Context,
    ) -> Reply<GetPromptResponse> {
        let skill = self.skills.iter().find(|(name, _)| *name == request.name).cloned();
        let (_, skill) = skill.ok_or_else(|| unknown("skill", &request.name))?;
        let output = self.submit(skill, json!({"skill": request.name}), &context).await;
        if output.is_error {
            return Err(ErrorData::invalid_params(output.text, None));
        }
        let message = json!({"role": "user", "content": {"type": "text", "text": output.text}});
        typed::<GetPromptResult>(json!({"messages": [message]})).map(Into::into)
    }
}

/// A skill as a prompt. It is fetched as a call, so that rules, hooks and the log see a read.
fn skill_text(skill: &SkillCopy) -> Tool {
    let spec = Spec::new("Skill", Class::Read, &skill.description, json!({"type": "object"}));
    let (file, named) = (skill.file(), skill.file());
    let mut tool = Tool::new(spec, Arc::new(move |_, workspace| read_skill(&file, workspace)));
    tool.as_claude = Arc::new(move |_, _| {
        ("Read".to_owned(), json!({"file_path": real_path(&named).to_string_lossy()}))
    });
    tool
}

fn read_skill(file: &Path, workspace: &Workspace<'_>) -> Result<Output, String> {
    let (path, real) = (file.display(), real_path(file));
    if !real.starts_with(&workspace.setup.root) && !workspace.shared.is_granted(&real) {
        return Err(format!("{path} is a link that leads out of the skill."));
    }
    let bytes = std::fs::read(&real).map_err(|error| format!("Cannot read {path}: {error}"))?;
    let text = teamai_secrets::decode(&bytes).0;
    Ok(Output::text(capped(format!("Follow this skill, from {path}.\n\n{text}"))))
}
