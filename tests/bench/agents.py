"""Time one scripted ten-step run of the built-in agent, and of the real Claude Code."""

from __future__ import annotations

import json
import os
import statistics
import sys
import threading
from pathlib import Path

from install import PROJECT
from processes import Command, Run, expect, git, run
from report import print_table, times, verdict

sys.path.append(str(PROJECT / "tests" / "tools"))
from mock_model import Call, MockServer

CLAUDE = PROJECT / "tests" / "clients" / "node_modules" / ".bin" / "claude"
BUBBLEWRAP = PROJECT / "tests" / "clients" / "conda" / "bin"
TARGET = 5


def script(root: Path) -> list[Call]:
    """Return ten calls that both agents take under the same names."""
    notes, main = str(root / "notes.md"), str(root / "main.py")
    return [
        Call("Read", {"file_path": main}),
        Call("Bash", {"command": "ls"}),
        Call("Edit", {"file_path": main, "old_string": "one", "new_string": "two"}),
        Call("Bash", {"command": "grep -c two main.py"}),
        Call("Write", {"file_path": notes, "content": "first\n"}),
        Call("Read", {"file_path": notes}),
        Call("Edit", {"file_path": notes, "old_string": "first", "new_string": "second"}),
        Call("Bash", {"command": "git status --short"}),
        Call("Write", {"file_path": str(root / "done.txt"), "content": "done\n"}),
        Call("Bash", {"command": "cat main.py notes.md done.txt > all.txt"}),
    ]


def ten_steps(home: Path, command: Command) -> Run:
    root, log = home / "project", home / "requests.jsonl"
    root.mkdir(parents=True, exist_ok=True)
    for left in (log, *root.glob("*.*")):
        if left.is_file():
            left.unlink()
    (root / "main.py").write_text("one\n")
    git(root, "init", "--quiet")
    with MockServer(0, log, script(root)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        variables = [
            f"ANTHROPIC_BASE_URL=http://127.0.0.1:{server.server_port}",
            "ANTHROPIC_API_KEY=dummy",
            f"PATH={os.environ['PATH']}{os.pathsep}{BUBBLEWRAP}",
            "ENABLE_TOOL_SEARCH=false",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
        ]
        result = run(home, ["env", "-C", root, *variables, *command])
        server.shutdown()
    called = sum(bool(json.loads(line)["called"]) for line in log.read_text().splitlines())
    made = (root / "all.txt").read_text() if (root / "all.txt").exists() else ""
    finished = called == 10 and made == "two\nsecond\ndone\n" and "MOCK_DONE" in result.said
    expect(finished, f"{command[0]} did not take the ten steps:\n{result.said}")
    return result


def compare(folder: Path, teamai: Path, rounds: int, with_peer: bool) -> None:
    """Print both agents' medians. Each has a home of its own, and one untimed run in it."""
    agents: dict[str, Command] = {"teamai": [teamai, "run", "Go", "--permission-mode", "allow"]}
    if with_peer:
        expect(CLAUDE.exists(), "Claude Code is not installed: run tests/clients/install")
        agents["claude"] = [CLAUDE, "-p", "Go", "--allowedTools", "Bash", "Write", "Edit", "Read"]
    runs: dict[str, list[Run]] = {name: [] for name in agents}
    for _ in range(rounds + 1):
        for name, command in agents.items():
            runs[name].append(ten_steps(folder / name, command))

    lines = []
    for title, field, factor, unit in (("Time", "seconds", 1000, "ms"), ("Peak memory", "peak_mib", 1, "MiB")):
        ours, *peer = (statistics.median(getattr(one, field) for one in own[1:]) for own in runs.values())
        line = [title, f"{ours * factor:,.0f} {unit}", "", "", ""]
        for theirs in peer:
            met = verdict(f"{TARGET}x", theirs >= TARGET * ours)
            line[2:] = [f"{theirs * factor:,.0f} {unit}", times(theirs, ours), met]
        lines.append(line)
    print_table("A ten-step run", ["", "teamai run", "Claude Code", "/ ours", "Target"], lines)
