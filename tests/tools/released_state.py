#!/usr/bin/env python3
"""Prints the home that a release of teamai leaves, as JSON, for the test that later ones open it.

    unshare -rmn tests/tools/released_state.py TEAMAI > tests/scenarios/machines/released.json

It mounts an empty /home, so it needs a mount namespace of its own.
"""

import json
import sqlite3
import subprocess
import sys
from pathlib import Path

HOME = Path("/home/ana")
WORK = Path("/home/team")
REMOTE = "https://git.example.com/acme/team.git"
TEAM = {
    "teamai.yaml": "team: acme\nrepo: acme/team\n",
    "skills/deploy/SKILL.md": "---\nname: deploy\ndescription: Deploys\n---\n\nDeploy.\n",
    "rules/style.md": "One.\n\nTwo.\n\nThree.\n",
    "mcp/mcp.yaml": "servers: [{name: db, transport: stdio, command: serve}]\n",
    "permissions/permissions.yaml": "deny: [Bash(terraform destroy*)]\n",
}


def write(root: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def run(folder: Path, *words: str) -> None:
    variables = {"HOME": str(HOME), "USER": "ana", "PATH": "/usr/bin:/bin"}
    subprocess.run(words, cwd=folder, env=variables, check=True, stdout=sys.stderr)


def commit(folder: Path, files: dict[str, str]) -> None:
    write(folder, files)
    run(folder, "git", "init", "--quiet", "--initial-branch=main")
    run(folder, "git", "add", "--all")
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    run(folder, "git", *author, "commit", "--quiet", "--message=Change")


def main(teamai: str) -> None:
    subprocess.run(["mount", "-t", "tmpfs", "none", "/home"], check=True)
    config = f'[url "{WORK}"]\ninsteadOf = {REMOTE}\n'
    write(HOME, {".gitconfig": config, ".claude/settings.json": '{"theme": "dark"}\n'})
    commit(WORK, TEAM)
    commit(HOME / "app", {"README.md": "A project.\n"})
    run(HOME, teamai, "init", REMOTE, "--scope", "user")
    run(HOME / "app", teamai, "init", REMOTE)
    commit(WORK, {"rules/new.md": "New.\n"})
    run(HOME, teamai, "pull")

    ledger = sqlite3.connect(HOME / ".teamai/ledger.db")
    [(version,)] = ledger.execute("PRAGMA user_version")
    rows = [*ledger.iterdump(), f"PRAGMA user_version = {version};"]
    ledger.close()
    left_out = {".git", ".gitconfig", "repos", "bin", "ledger.db"}
    files = (it.relative_to(HOME) for it in sorted(HOME.rglob("*")) if it.is_file())
    home = {str(it): (HOME / it).read_text() for it in files if left_out.isdisjoint(it.parts)}
    print(json.dumps({"remote": REMOTE, "team": TEAM, "home": home, "ledger": rows}, indent=1))


if __name__ == "__main__":
    main(sys.argv[1])
