"""One scale's team, its members, whose turn it is, and the samples taken."""

from __future__ import annotations

import os
import statistics
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from install import PROJECT
from members import Member, NpmTool, Ours, Rulesync
from processes import Command, Run, expect, git, run


@dataclass
class Trial:
    root: Path
    scale: int
    programs: dict[type[Member], list[Path]]
    rounds: int
    peer_rounds: int
    # By what was measured, and by whom: a program or a floor.
    samples: dict[tuple[str, str], list[float]] = field(default_factory=lambda: defaultdict(list))
    # Each program's latest member.
    members: dict[type[Member], Member] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.team = self.generate("team", "--flat", "--rulesync", Rulesync.name)
        # A remote each, so that neither fetches what the other publishes.
        for kind in (Ours, NpmTool):
            git(self.root, "clone", "--quiet", "--bare", self.team, kind.name)

    def generate(self, name: str, *options: str) -> Path:
        generator = PROJECT / "tests" / "tools" / "make_team.py"
        run(self.root, [sys.executable, generator, name, "--scale", str(self.scale), *options])
        return self.root / name

    def turns(self, times: int = 1, peer_times: int = 1) -> Iterator[tuple[int, type[Member]]]:
        """Yield whose turn it is, with how many it has had. The rounds are multiplied as given.

        The peers are slow and get fewer turns. These are spread among ours, so that a busy spell
        on the machine slows both sides.
        """
        turns = []
        for kind in self.programs:
            count = self.rounds * times if kind is Ours else self.peer_rounds * peer_times
            turns += [((number + 0.5) / count, number, kind) for number in range(count)]
        for _, number, kind in sorted(turns, key=lambda turn: turn[0]):
            yield number, kind

    def first_pull(self, kind: type[Member], number: int = 0) -> Run:
        """Give a program a new member, and return that member's first pull."""
        home = self.root / f"{kind.name}-home-{number}"
        member = self.members[kind] = kind(self.programs[kind], home, self.root / kind.name)
        # No command should pay for flushing what was written before it.
        os.sync()
        pull = member.pull()
        for folder, pattern in (("skills", "*/SKILL.md"), ("rules", "*"), ("agents", "*")):
            wanted = len(list((self.team / folder).glob(pattern)))
            found = len(list((home / ".claude" / folder).glob(pattern)))
            expect(found >= wanted, f"{kind.name} delivered {found} of {wanted} {folder}")
        for servers in (".claude.json", ".codex/config.toml", ".cursor/mcp.json"):
            expect("server-0000" in (home / servers).read_text(), f"no server in {home / servers}")
        for path in member.folders():
            expect(any(path.iterdir()), f"{kind.name} left {path} empty")
        if isinstance(member, NpmTool):
            member.expect_indexed(self.team)
        os.sync()
        return pull

    def member(self, kind: type[Member]) -> Member:
        """Return a member who has pulled."""
        if kind not in self.members:
            self.first_pull(kind)
        return self.members[kind]

    def record(self, work: str, who: str, value: float) -> None:
        self.samples[work, who].append(value)

    def floor(self, work: str, name: str, command: Command, stdin: str = "") -> None:
        self.record(work, name, run(self.member(Ours).home, command, stdin).seconds)

    def median(self, work: str, who: str) -> float | None:
        samples = self.samples.get((work, who))
        return statistics.median(samples) if samples else None
