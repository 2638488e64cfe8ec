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

pub(crate) use generic::MADE_BY_TEAMAI;

use crate::Provider;

pub static PROVIDERS: &[&dyn Provider] = &[
    &claude::CLAUDE,
    &codex::CODEX,
    &copilot::Copilot,
    &cursor::Cursor,
    &opencode::OPENCODE,
    &gemini::Gemini,
    &agy::Antigravity,
    &amp::Amp,
    &claude::INTERNAL,
    &claude::TCLAUDE,
    &cline::Cline,
    &buddy::CODEBUDDY,
    &buddy::WORKBUDDY,
    &codex::INTERNAL,
    &codex::TCODEX,
    &dsh::Dsh,
    &goose::Goose,
    &hermes::Hermes,
    &joycode::JoyCode,
    &junie::Junie,
    &opencode::KILO,
    &kiro::Kiro,
    &muse::Muse,
    &omp::OhMyPi,
    &openclaw::OpenClaw,
    &pi::Pi,
    &qoder::QODER,
    &qoder::QODER_CN,
    &qwen::Qwen,
    &roo::Roo,
    &trae::TRAE,
    &trae::TRAE_CN,
    &windsurf::Windsurf,
    &zcode::ZCode,
    &zed::Zed,
    &generic::Generic,
    &skills_only::named("aider", "Aider", ".aider"),
    &skills_only::named("augment", "Augment", ".augment"),
    &skills_only::named("autoclaw", "AutoClaw", ".openclaw-autoclaw"),
    &skills_only::named("easyclaw", "EasyClaw", ".easyclaw"),
    &skills_only::named("factory", "Factory", ".factory"),
    &skills_only::named("kilocode", "Kilo Code", ".kilocode"),
    &skills_only::named("ob1", "OB-1", ".ob1"),
    &skills_only::named("qclaw", "QClaw", ".qclaw"),
];

pub fn provider(id: &str) -> Option<&'static dyn Provider> {
    PROVIDERS.iter().copied().find(|provider| provider.id() == id)
}
