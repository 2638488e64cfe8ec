//! What Windows does another way. Each function asks [`Machine::system`], so that a test can drive
//! either side on any system.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fs, io};

use crate::{Machine, disk, process};

/// The program that starts `bash` or `sh`. On Windows it is Git's: a `bash` on `PATH` there is
/// usually the launcher of WSL, which sees other files and programs.
pub fn shell(machine: &Machine, name: &str) -> io::Result<PathBuf> {
    if !machine.is_windows() {
        return Ok(name.into());
    }
    let folders = std::env::split_paths(machine.variable("PATH").unwrap_or_default());
    let gits = folders.filter(|it| it.is_absolute()).map(|folder| folder.join("git.exe"));
    let named = machine.variable("CLAUDE_CODE_GIT_BASH_PATH").map(PathBuf::from);
    let found = gits.filter(|git| git.is_file()).chain(named).find_map(|it| beside_git(&it, name));
    let why = format!("Git for Windows has the `{name}` for it, and is not on your PATH");
    found.ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, why))
}

/// A shell of the Git for Windows that `git` belongs to, which is in `cmd`, `bin` or `mingw64/bin`.
pub fn beside_git(git: &Path, name: &str) -> Option<PathBuf> {
    let tops = git.ancestors().skip(2).take(2);
    tops.map(|top| top.join("bin").join(format!("{name}.exe"))).find(|shell| shell.is_file())
}

/// The words that start PowerShell, up to its command.
pub const POWERSHELL: [&str; 4] = ["powershell", "-NoProfile", "-NonInteractive", "-Command"];

/// Starts it and does not wait. It shares no pipe with our caller, which would wait for that too.
pub fn detach(machine: &Machine, command: &mut Command) -> io::Result<()> {
    let mut starter = machine.is_windows().then(|| starter(command));
    let command = starter.as_mut().unwrap_or(command);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(drop)
}

/// On Windows a child gets every open pipe, whatever its own streams are. One that `Start-Process`
/// starts gets none, so only PowerShell holds them, for a moment.
fn starter(command: &Command) -> Command {
    const SCRIPT: &str = "$window = @{}; if ($env:OS -eq 'Windows_NT') { $window.WindowStyle = 'Hidden' }; \
        Start-Process @window -FilePath $env:TEAMAI_START -ArgumentList $env:TEAMAI_START_WITH";
    let words = command.get_args().map(|word| quoted(&word.to_string_lossy()));
    let mut starter = Command::new(POWERSHELL[0]);
    starter.args(&POWERSHELL[1..]).arg(SCRIPT).env_clear();
    starter.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    starter.env("TEAMAI_START", command.get_program());
    starter.env("TEAMAI_START_WITH", Vec::from_iter(words).join(" "));
    starter.current_dir(command.get_current_dir().unwrap_or(Path::new(".")));
    process::own_group(&mut starter);
    starter
}

/// One word of a Windows command line, where only the backslashes before a quote are special.
fn quoted(word: &str) -> String {
    let doubled = |part: &str| format!("{part}{}", &part[part.trim_end_matches('\\').len()..]);
    format!("\"{}\"", Vec::from_iter(word.split('"').map(doubled)).join("\\\""))
}

/// [`disk::put`] for a program that may be running. Windows lets one be renamed, but neither
/// replaced nor deleted, so it waits beside its successor until a later call can remove it.
pub fn put_program(
    machine: &Machine,
    path: &Path,
    write: impl Fn(&Path) -> io::Result<()>,
) -> io::Result<()> {
    let aside = |number: u32| path.with_extension(format!("old{number}"));
    let mut moved = None;
    let put = disk::put(path, |staged| {
        write(staged)?;
        if machine.is_windows() && path.exists() {
            let free = (0..).map(aside).find(|it| !it.exists()).unwrap_or_default();
            fs::rename(path, &free)?;
            moved = Some(free);
        }
        Ok(())
    });
    if let (Err(_), Some(old)) = (&put, moved) {
        return fs::rename(old, path).and(put);
    }
    let is_old = |other: &PathBuf| {
        other.file_stem() == path.file_stem()
            && other.extension().is_some_and(|it| it.as_encoded_bytes().starts_with(b"old"))
    };
    let beside = disk::paths_in(path.parent().unwrap_or(path));
    beside.filter(is_old).for_each(|old| _ = fs::remove_file(old));
    put
}

#[cfg(test)]
mod tests {
    use super::*;

    fn windows(home: &Path, path: &[&str]) -> Machine {
        let path = std::env::join_paths(path.iter().map(|it| home.join(it))).unwrap();
        let variables = [("TEAMAI_TEST_SYSTEM", "windows"), ("Path", path.to_str().unwrap())];
        let variables = variables.map(|(name, value)| (name.into(), value.into())).into();
        Machine { home: home.into(), cwd: home.into(), variables }
    }

    #[test]
    fn bash_is_gits_and_never_the_launcher_of_wsl() {
        let home = tempfile::tempdir().unwrap();
        for file in
            ["System32/bash.exe", "Git/cmd/git.exe", "Git/mingw64/bin/git.exe", "Git/bin/bash.exe"]
        {
            disk::save(&home.path().join(file), b"").unwrap();
        }
        let found = |path: &[&str]| shell(&windows(home.path(), path), "bash").ok();
        let gits = Some(home.path().join("Git/bin/bash.exe"));
        assert_eq!(found(&["System32", "Git/cmd"]), gits);
        assert_eq!(found(&["Git/mingw64/bin"]), gits);
        assert_eq!(found(&["System32"]), None);
    }

    #[test]
    fn a_program_is_replaced_while_an_earlier_one_cannot_be_deleted() {
        let home = tempfile::tempdir().unwrap();
        let (machine, path) = (windows(home.path(), &[]), home.path().join("teamai.exe"));
        // Like a running program, a folder resists `remove_file`.
        fs::create_dir(path.with_extension("old0")).unwrap();
        for text in ["one", "two", "three"] {
            put_program(&machine, &path, |staged| fs::write(staged, text)).unwrap();
            assert_eq!(fs::read_to_string(&path).unwrap(), text);
        }
        assert!(put_program(&machine, &path, |_| Err(io::Error::other("no"))).is_err());
        assert_eq!(fs::read_to_string(&path).unwrap(), "three");
        assert_eq!(disk::paths_in(home.path()).count(), 2);
    }

    #[test]
    fn a_word_stays_one_word_on_a_windows_command_line() {
        assert_eq!(quoted(r#"C:\a b\"#), r#""C:\a b\\""#);
        assert_eq!(quoted(r#"a\"b"#), r#""a\\\"b""#);
    }
}
