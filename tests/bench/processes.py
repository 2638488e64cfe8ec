"""Run and time commands: one at a time, in a cleared environment, away from the network."""

from __future__ import annotations

import contextlib
import ctypes
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

STOPWATCH = Path(__file__).with_name("stopwatch.py")
PR_SET_CHILD_SUBREAPER = 36

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Run:
    """What a command printed on both streams, and what it cost."""

    said: str
    seconds: float
    peak_mib: float


def expect(holds: object, failure: str) -> None:
    """Stop unless something holds: a figure for work that was not done is worse than none."""
    if not holds:
        sys.exit(f"error: {failure}")


def find_program(name: str | Path) -> Path:
    found = shutil.which(name)
    expect(found, f"cannot find the program {name}")
    return Path(str(found)).absolute()


def leave_the_network() -> None:
    """Start this script again with loopback as its only network, unless that is so already.

    The whole script moves, so that no timed command pays for `unshare`.
    """
    if os.environ.get("BENCH_UNSHARED"):
        networks = [name for _, name in socket.if_nameindex()]
        expect(networks == ["lo"], f"the peers could reach more than loopback: {networks}")
        return
    script = 'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && BENCH_UNSHARED=1 exec "$@"'
    again = ["-rn", "sh", "-c", script, "sh", sys.executable, *sys.argv]
    os.execv(find_program("unshare"), ["unshare", *again])


def adopt_orphans() -> None:
    """Become the parent of whatever a command detaches, so that `run` can wait for it."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def run(home: Path, command: Command, stdin: str = "") -> Run:
    """Run a command in `home`, which is also its $HOME. It must succeed."""
    env = {
        "HOME": str(home),
        "PATH": os.environ["PATH"],
        "SHELL": "/bin/bash",
        "GIT_CONFIG_NOSYSTEM": "1",
    }
    with tempfile.TemporaryFile() as output, tempfile.NamedTemporaryFile() as report:
        timed: Command = [sys.executable, "-I", "-S", STOPWATCH, report.name]
        code = subprocess.run(
            [*timed, find_program(command[0]), *command[1:]],
            cwd=home,
            env=env,
            input=stdin.encode(),
            stdout=output,
            stderr=output,
            check=False,
        ).returncode
        # Detached work is not timed, and must not slow the next command either.
        with contextlib.suppress(ChildProcessError):
            while True:
                os.wait()
        output.seek(0)
        said = output.read().decode(errors="replace")
        expect(code == 0, f"`{' '.join(map(str, command))}` exited with {code}:\n{said}")
        seconds, peak_mib = map(float, report.read().split())
    return Run(said, seconds, peak_mib)


def git(folder: Path, *arguments: str | Path) -> None:
    identity = ("-c", "user.name=Bench", "-c", "user.email=bench@example.invalid")
    run(folder, ["git", *identity, "-c", "gc.auto=0", "-c", "maintenance.auto=false", *arguments])
