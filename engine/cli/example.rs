//! The example team that the binary carries.

use include_dir::{Dir, include_dir};
use teamai_forge::ForgeKind;
use teamai_setup::NewFile;

static TEAM: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/docs/example-team");

pub(crate) fn files() -> Vec<NewFile> {
    let (mut folders, mut files) = (vec![&TEAM], Vec::new());
    while let Some(folder) = folders.pop() {
        folders.extend(folder.dirs());
        // Embedding loses file modes.
        files.extend(folder.files().map(|file| {
            let (path, bytes) = (file.path().to_string_lossy().replace('\\', "/"), file.contents());
            (path, bytes.to_vec(), bytes.starts_with(b"#!"))
        }));
    }
    files
}

pub(crate) fn settings(name: &str, repo: &str) -> NewFile {
    let [name, repo] = [name, repo].map(serde_json::Value::from);
    let text = format!("team: {name}\nrepo: {repo}\nsharing:\n  gitExclude:\n    enabled: true\n");
    ("teamai.yaml".to_owned(), text.into_bytes(), false)
}

/// The example's folders, empty: its hooks and servers should not start to run in a real team.
pub(crate) fn layout() -> Vec<NewFile> {
    TEAM.dirs()
        .map(|folder| (format!("{}/.gitkeep", folder.path().display()), Vec::new(), false))
        .collect()
}

/// The CI file that puts a plan on each pull request, at the path where this forge looks for it.
pub(crate) fn workflow(forge: ForgeKind) -> NewFile {
    let (path, text) = match forge {
        ForgeKind::GitHub => {
            (".github/workflows/teamai.yml", include_str!("../../docs/ci/github.yml"))
        }
        ForgeKind::GitLab => (".gitlab-ci.yml", include_str!("../../docs/ci/gitlab.yml")),
        ForgeKind::Gitea => {
            (".gitea/workflows/teamai.yml", include_str!("../../docs/ci/gitea.yml"))
        }
    };
    (path.to_owned(), text.into(), false)
}
