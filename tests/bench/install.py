"""Build teamai and install its peers at their pinned versions, unless that is done already."""

from __future__ import annotations

import filecmp
import os
import shutil
import subprocess
import sys
from pathlib import Path

from processes import Command, find_program

HERE = Path(__file__).resolve().parent
PROJECT = HERE.parents[1]
PEERS = PROJECT / "target" / "bench-peers"
NODE = "22.22.3"


def teamai(binary: Path | None) -> Path:
    """Return the binary that was asked for, or else a fresh release build."""
    if binary:
        return find_program(binary.absolute())
    subprocess.run(["cargo", "build", "--release", "--locked", "--quiet"], cwd=PROJECT, check=True)
    return PROJECT / "target" / "release" / "teamai"


def node() -> Path:
    """Return the Node.js that runs both peers. rulesync needs version 22."""
    prefix = PEERS / f"node-{NODE}"
    if not (prefix / "bin" / "node").exists():
        create: Command = [find_program("micromamba"), "create", "--quiet", "--yes", "-p", prefix]
        channel = ["--override-channels", "--channel", "conda-forge"]
        subprocess.run([*create, *channel, f"nodejs={NODE}"], stdout=sys.stderr, check=True)
    return prefix / "bin" / "node"


def from_npm(pins: Path, program: str) -> list[Path]:
    """Install what the lock file in `pins` names, and return the command for `program`."""
    folder, runtime = PEERS / pins.name, node()
    lock, installed = pins / "package-lock.json", folder / "installed.json"
    if not (installed.exists() and filecmp.cmp(lock, installed, shallow=False)):
        folder.mkdir(exist_ok=True)
        shutil.copy(pins / "package.json", folder)
        shutil.copy(lock, folder)
        subprocess.run(
            ["npm", "install", "--no-save", "--no-audit", "--no-fund", "--ignore-scripts"],
            cwd=folder,
            env={**os.environ, "PATH": f"{runtime.parent}{os.pathsep}{os.environ['PATH']}"},
            stdout=sys.stderr,
            check=True,
        )
        shutil.copy(lock, installed)
    return [runtime, (folder / "node_modules" / ".bin" / program).resolve()]


def npm_tool() -> list[Path]:
    return from_npm(PROJECT / "tests" / "clients" / "npm-release", "teamai")


def rulesync() -> list[Path]:
    return from_npm(HERE / "rulesync", "rulesync")
