//! The copy of this program that hooks call, and `~/.teamai/bin/teamai`, which starts that copy.
//!
//! Neither is a link. A link breaks when the program moves, and the npm release, which writes a
//! script to `~/.teamai/bin/teamai`, would write through it.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::UNIX_EPOCH;
use std::{fs, io};

use teamai_base::disk::{StagedMode, lock, put, save_private, write_new};
use teamai_base::system::put_program;
use teamai_base::{Error, Machine, Result, is_program, real_path};

/// How the script at `~/.teamai/bin/teamai` starts.
const RELAY: &str = "#!/bin/sh\n# Starts teamai. A link here would let teamai-cli overwrite it.\n";
/// Its rest. A hook's call goes ahead without the copy.
const RELAY_BODY: &str = r#"for teamai in "${0%/*}/hooks/teamai" "$HOME/.teamai/bin/hooks/teamai"; do
  [ ! -x "$teamai" ] || exec "$teamai" "$@"
done
gone="teamai: ~/.teamai/bin/hooks/teamai is gone, so team hooks and denies are off."
gone="$gone To mend that, run with the teamai that you installed: teamai pull"
case "$1 $2" in
  "hook-dispatch session-start") echo "{\"systemMessage\":\"$gone\"}" ;;
  "hook-dispatch "*) ;;
  *) echo "$gone" >&2; exit 127 ;;
esac
"#;

/// Beside the copy: the size and time of the member's program and of the copy, then the former's path.
const ORIGIN: &str = "origin";

pub(crate) fn is_relay(link: &Path) -> bool {
    link.symlink_metadata().is_ok_and(|file| file.is_file() && file.len() < 8192)
        && fs::read(link).is_ok_and(|bytes| bytes.starts_with(RELAY.as_bytes()))
}

/// Makes `~/.teamai/bin/teamai` start the copy.
pub(super) fn relay_program(machine: &Machine) -> Result<()> {
    let link = machine.program_link();
    let relay = || {
        if !cfg!(unix) {
            // Windows runs no script under that name.
            let copy = machine.program_copy();
            let same = measure(&link) == measure(&copy);
            return if same {
                Ok(())
            } else {
                put_program(machine, &link, |staged| copy_file(&copy, staged))
            };
        }
        let script = [RELAY, RELAY_BODY].concat();
        let plain = |file: fs::Metadata| file.is_file() && file.len() == script.len() as u64;
        if link.symlink_metadata().is_ok_and(plain)
            && is_program(&link)
            && fs::read(&link)? == script.as_bytes()
        {
            return Ok(());
        }
        // The member may have installed the program itself there.
        let noted = fs::read_to_string(machine.program_copy().with_file_name(ORIGIN));
        let is_origin = |(sizes, origin): (&str, &str)| {
            sizes.starts_with(&format!("{:?}", measure(&link)))
                && real_path(&link) == Path::new(origin)
        };
        if noted.is_ok_and(|noted| noted.split_once('\n').is_some_and(is_origin)) {
            return Ok(());
        }
        let mode = StagedMode::New { executable: true };
        put(&link, |staged| write_new(staged, script.as_bytes(), mode, true))
    };
    relay().map_err(Error::io("write", &link))
}

/// Copies the member's program anew, if it or the copy has changed.
pub(super) fn copy_program(machine: &Machine) -> Result<()> {
    let copy = machine.program_copy();
    refresh(machine, &copy).map_err(Error::io("write", &copy))
}

/// Renews the copy without an apply. An old copy can plan nothing once a newer teamai has
/// upgraded the ledger, and so would never be replaced by a session start.
pub fn renew_program_copy(machine: &Machine) -> Result<()> {
    let _lock = lock(&machine.data().join("lock"), || {})?;
    copy_program(machine)
}

fn refresh(machine: &Machine, copy: &Path) -> io::Result<()> {
    let note = copy.with_file_name(ORIGIN);
    let noted = fs::read_to_string(&note).unwrap_or_default();
    // An upgrade may have taken this program's file away while it ran.
    let running = match std::env::current_exe().and_then(dunce::canonicalize) {
        Err(_) if is_program(copy) => return Ok(()),
        running => running?,
    };
    // Hundreds of test homes cannot each hold a debug build. Release builds have no such switch.
    #[cfg(all(unix, debug_assertions))]
    if machine.switched_on("TEAMAI_LINK_PROGRAM") {
        let link = |staged: &Path| std::os::unix::fs::symlink(&running, staged);
        return if real_path(copy) == running { Ok(()) } else { put(copy, link) };
    }
    // A session start runs the copy, which then looks after the program that it was made from.
    let bin = real_path(&machine.data().join("bin"));
    let is_copy = running.starts_with(if cfg!(unix) { bin.join("hooks") } else { bin });
    let program = match noted.split_once('\n') {
        Some((_, origin)) if is_copy => PathBuf::from(origin),
        _ => running.clone(),
    };
    let before = measure(&program);
    let note_now = || format!("{before:?} {:?}\n{}", measure(copy), program.display());
    let is_there = is_program(copy);
    if is_there && noted == note_now() {
        return Ok(());
    }
    if is_copy && (program == running || !is_teamai(&program)) {
        return if is_there { Ok(()) } else { put(copy, |staged| copy_file(&running, staged)) };
    }
    put_program(machine, copy, |staged| {
        copy_file(&program, staged)?;
        let changed = || io::Error::other(format!("{} changed meanwhile", program.display()));
        (measure(&program) == before).then_some(()).ok_or_else(changed)
    })?;
    save_private(&note, note_now().as_bytes())
}

/// The size of a plain file, and its time in nanoseconds.
fn measure(path: &Path) -> Option<(u64, u128)> {
    let file = path.symlink_metadata().ok().filter(fs::Metadata::is_file)?;
    let time = file.modified().ok()?.duration_since(UNIX_EPOCH).unwrap_or_default();
    Some((file.len(), time.as_nanos()))
}

/// Where the file system can, the two share their blocks until one changes.
fn copy_file(from: &Path, to: &Path) -> io::Result<()> {
    fs::copy(from, to)?;
    #[cfg(unix)]
    fs::set_permissions(to, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
    fs::OpenOptions::new().write(true).open(to)?.sync_all()
}

/// Whether the file is a whole teamai, and not the npm release's script or half of an upgrade.
fn is_teamai(program: &Path) -> bool {
    let mut start = [0; 2];
    let read = fs::File::open(program).and_then(|mut it| io::Read::read_exact(&mut it, &mut start));
    let version = || Command::new(program).arg("--version").stdin(Stdio::null()).output();
    measure(program).is_some()
        && read.is_ok()
        && &start != b"#!"
        && version().is_ok_and(|it| it.status.success() && it.stdout.starts_with(b"teamai "))
}
