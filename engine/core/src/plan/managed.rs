//! Reads the places where a company keeps its policy for a tool.

use std::io;
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::path::{Component, Path, PathBuf};
use std::process::{Command, Stdio};

use teamai_base::Machine;
use teamai_providers::{PolicyFile, PolicySource};

/// A variable by which a test of a debug build stands in for the system.
fn for_tests<'m>(machine: &'m Machine, name: &str) -> Option<&'m str> {
    machine.variable(name).filter(|_| cfg!(debug_assertions))
}

/// Empty where there is no such source. Each is named by its path on the system.
pub(super) fn read(machine: &Machine, source: &PolicySource) -> Vec<PolicyFile> {
    let real = |path: &Path| match for_tests(machine, "TEAMAI_TEST_SYSTEM_ROOT") {
        Some(root) => {
            let parts = path.components().filter(|part| matches!(part, Component::Normal(_)));
            Path::new(root).components().chain(parts).collect()
        }
        None => path.to_owned(),
    };
    let found = |path: &Path, bytes: io::Result<Vec<u8>>| match bytes {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => None,
        bytes => Some((path.display().to_string(), bytes.map_err(|error| error.to_string()))),
    };
    let file = |path: &PathBuf| {
        // Reading a pipe would never end.
        let read = |own: std::fs::Metadata| match own.is_file() {
            true => std::fs::read(real(path)),
            false => Err(io::Error::other("it is not a file")),
        };
        found(path, real(path).metadata().and_then(read))
    };
    match source {
        PolicySource::File(path) => file(path).into_iter().collect(),
        PolicySource::Folder(folder) => match std::fs::read_dir(real(folder)) {
            Err(error) => found(folder, Err(error)).into_iter().collect(),
            Ok(entries) => {
                let names =
                    entries.flatten().filter_map(|entry| entry.file_name().into_string().ok());
                let names = names.filter(|name| name.ends_with(".json") && !name.starts_with('.'));
                let mut paths: Vec<PathBuf> = names.map(|name| folder.join(name)).collect();
                paths.sort();
                paths.iter().filter_map(file).collect()
            }
        },
        PolicySource::Profile(path) => {
            let convert = |_| {
                let mut command = Command::new("plutil");
                let json = printed(command.args(["-convert", "json", "-o", "-"]).arg(real(path)));
                json.ok_or_else(|| io::Error::other("plutil cannot convert it"))
            };
            found(path, real(path).metadata().and_then(convert)).into_iter().collect()
        }
        PolicySource::Registry(key) => {
            let said = printed(Command::new("reg").args(["query", key, "/v", "Settings"]));
            let said = String::from_utf8_lossy(said.as_deref().unwrap_or_default());
            let value = said.split_once("_SZ").map(|(_, value)| value.trim().as_bytes().to_vec());
            value.map(|value| ((*key).to_owned(), Ok(value))).into_iter().collect()
        }
    }
}

fn printed(command: &mut Command) -> Option<Vec<u8>> {
    let output = command.stdin(Stdio::null()).output().ok()?;
    output.status.success().then_some(output.stdout)
}
