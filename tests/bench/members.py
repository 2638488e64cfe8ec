"""A member's machine under each program: how it joins a team, pulls and searches."""

from __future__ import annotations

import json
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from processes import Command, Run, expect, git, run

TOOL_HOMES = (".claude", ".codex", ".copilot", ".cursor", ".config/opencode")


class Member:
    """A new home with five tools. It has joined the team, and received nothing yet."""

    name: str

    def __init__(self, program: Command, home: Path, source: Path) -> None:
        self.program, self.home, self.source = program, home, source
        for folder in TOOL_HOMES:
            (home / folder).mkdir(parents=True)
        (home / ".gitconfig").write_text("[user]\nname = member\nemail = member@example.invalid\n")
        self.join()

    def join(self) -> None:
        raise NotImplementedError

    def run(self, *arguments: str | Path, stdin: str = "") -> Run:
        return run(self.home, [*self.program, *arguments], stdin)

    def pull(self) -> Run:
        return self.run("pull")

    def offer(self, team: Path, changed: Path) -> None:
        """Put a committed change to one file where the next pull finds it."""
        git(team, "push", "--quiet", self.source, "main")

    def folders(self) -> list[Path]:
        """Return the tools' homes, the folder that they share, and the docs folder."""
        folders = (self.home / name for name in (*TOOL_HOMES, ".agents", ".teamai/docs"))
        return [folder for folder in folders if folder.exists()]

    def files(self, pattern: str = "*") -> Iterator[Path]:
        for folder in self.folders():
            yield from (path for path in folder.rglob(pattern) if path.is_file())


class Ours(Member):
    name = "teamai"

    def join(self) -> None:
        self.run("init", self.source, "--scope", "user", "--no-apply")


class NpmTool(Member):
    name = "teamai-cli"

    def join(self) -> None:
        # Its `init` refuses a local path, so this leaves what `init` would.
        clone = self.home / ".teamai" / "team-repo"
        git(self.home, "clone", "--quiet", self.source, clone)
        repo = {"localPath": str(clone), "remote": str(self.source)}
        config = {"repo": repo, "username": "member", "scope": "user", "updatePolicy": "skip"}
        clone.with_name("config.yaml").write_text(json.dumps(config))

    def expect_indexed(self, team: Path) -> None:
        """Check that its search covers the whole team, or a comparison would flatter us."""
        data = self.home / ".teamai"
        entries = json.loads((data / "search-index.json").read_text())["entries"]
        for kind in ("learnings", "docs", "rules", "skills"):
            wanted = len(list((team / kind).rglob("SKILL.md" if kind == "skills" else "*.md")))
            found = sum(entry["type"] == kind for entry in entries)
            expect(found == wanted, f"{self.name} indexed {found} of {wanted} {kind}")
        # It has no index of wiki pages: each query reads them from the clone.
        for page in team.glob("teamwiki/**/*.md"):
            copy = data / "team-repo" / page.relative_to(team)
            expect(copy.exists(), f"{self.name} lacks {copy}")


class Rulesync(Member):
    """It has no remote: its source is a folder in the home, and `generate` stands for a pull."""

    name = "rulesync"

    def join(self) -> None:
        shutil.copytree(self.source, self.home, dirs_exist_ok=True)

    def pull(self) -> Run:
        return self.run("generate", "--global")

    def offer(self, team: Path, changed: Path) -> None:
        shutil.copy(changed, self.home / ".rulesync" / changed.relative_to(team))


def hits(recall: Run) -> list[Path]:
    """Return the files that a recall printed, best first."""
    paths = [Path(path) for path in re.findall(r"^File: (.+)$", recall.said, re.MULTILINE)]
    expect(paths or "No matching" in recall.said, f"recall gave no answer:\n{recall.said}")
    expect(all(map(Path.is_file, paths)), f"recall named a missing file:\n{recall.said}")
    return paths
