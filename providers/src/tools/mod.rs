//! One file for each tool, or for each family of builds.

mod agy;
mod amp;
mod buddy;
mod claude;
mod cline;
mod codex;
mod copilot;
mod cursor;
mod dsh;
mod gemini;
mod generic;
mod goose;
pub(crate) mod grammars;
mod hermes;
mod joycode;
mod junie;
mod kiro;
mod muse;
mod omp;
mod openclaw;
mod opencode;
mod pi;
mod prelude;
mod qoder;
mod qwen;
mod roo;
mod skills_only;
mod trae;
mod windsurf;
mod zcode;
mod zed;

pub use copilot::vs_code_servers;
pub(crate) use generic::MADE_BY_TEAMAI;

use crate::Provider;

/// Every tool that teamai can serve.
pub static PROVIDERS: &[&Provider] = &[
    &claude::CLAUDE,
    &codex::CODEX,
    &copilot::COPILOT,
    &cursor::CURSOR,
    &opencode::OPENCODE,
    &gemini::GEMINI,
    &agy::ANTIGRAVITY,
    &amp::AMP,
    &claude::INTERNAL,
    &claude::TCLAUDE,
    &cline::CLINE,
    &buddy::CODEBUDDY,
    &buddy::WORKBUDDY,
    &codex::INTERNAL,
    &codex::TCODEX,
    &dsh::DSH,
    &goose::GOOSE,
    &hermes::HERMES,
    &joycode::JOYCODE,
    &junie::JUNIE,
    &opencode::KILO,
    &kiro::KIRO,
    &muse::MUSE,
    &omp::OH_MY_PI,
    &openclaw::OPENCLAW,
    &pi::PI,
    &qoder::QODER,
    &qoder::QODER_CN,
    &qwen::QWEN,
    &roo::ROO,
    &trae::TRAE,
    &trae::TRAE_CN,
    &windsurf::WINDSURF,
    &zcode::ZCODE,
    &zed::ZED,
    &generic::GENERIC,
    &skills_only::AIDER,
    &skills_only::named("augment", "Augment", ".augment"),
    &skills_only::named("autoclaw", "AutoClaw", ".openclaw-autoclaw"),
    &skills_only::named("easyclaw", "EasyClaw", ".easyclaw"),
    &skills_only::named("factory", "Factory", ".factory"),
    &skills_only::named("kilocode", "Kilo Code", ".kilocode"),
    &skills_only::named("ob1", "OB-1", ".ob1"),
    &skills_only::named("qclaw", "QClaw", ".qclaw"),
];

/// The provider with this id.
pub fn provider(id: &str) -> Option<&'static Provider> {
    PROVIDERS.iter().copied().find(|provider| provider.id() == id)
}
