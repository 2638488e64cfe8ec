"""Time a first pull, one with nothing to do, and one after a one-file change."""

from __future__ import annotations

import os
from pathlib import Path

from members import Member, Ours
from processes import expect, git
from trial import Trial


def stamps(member: Member) -> dict[Path, tuple[int, int]]:
    """Return what tells whether a delivered file was written again, even with the same bytes."""
    stats = ((path, path.stat()) for path in member.files())
    return {path: (stat.st_ino, stat.st_ctime_ns) for path, stat in stats}


def rewritten(member: Member, before: dict[Path, tuple[int, int]]) -> set[Path]:
    return {path for path, _ in stamps(member).items() ^ before.items()}


def find_floors(trial: Trial, work: str) -> None:
    find: list[str | Path] = ["find", *trial.member(Ours).folders(), "-type", "f"]
    # With -printf, find looks at each file, as any check for drift must.
    trial.floor(work, "find", [*find, "-printf", "%s %T@\\n"])
    trial.floor(work, "find, names only", find)


def first(trial: Trial) -> None:
    for number, kind in trial.turns():
        pull = trial.first_pull(kind, number)
        member = trial.member(kind)
        trial.record("first", kind.name, pull.seconds)
        trial.record("first memory", kind.name, pull.peak_mib)
        trial.record("delivered", kind.name, len(list(member.files())))
        if kind is Ours:
            copy = trial.root / f"copy-{number}"
            copy.mkdir()
            trial.floor("first", "cp -r", ["cp", "-r", *member.folders(), copy])


def no_op(trial: Trial) -> None:
    ours = trial.member(Ours)
    before = stamps(ours)
    for _, kind in trial.turns(times=3):
        pull = trial.member(kind).pull()
        idle = "Already synced" in pull.said or "All files are up to date" in pull.said
        expect(idle, f"{kind.name} found work to do:\n{pull.said}")
        trial.record("no-op", kind.name, pull.seconds)
        trial.record("no-op memory", kind.name, pull.peak_mib)
        if kind is Ours:
            find_floors(trial, "no-op")
    expect(not rewritten(ours, before), "a pull with nothing to do wrote files")
    expect_drift_noticed(ours)


def expect_drift_noticed(member: Member) -> None:
    """Check that the pull just timed sees a lost file, and an edit that keeps size and time."""
    edited, *_, lost = sorted(member.home.glob(".claude/skills/*/references/*.md"))
    text, stat = edited.read_bytes(), edited.stat()
    edited.write_bytes(text.swapcase())
    os.utime(edited, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    said = member.pull().said
    expect(edited.parents[1].name in said, f"a pull did not notice an edit to {edited}:\n{said}")
    edited.write_bytes(text)
    member.pull()
    lost.unlink()
    member.pull()
    expect(lost.exists(), f"a pull did not restore {lost}")


def one_change(trial: Trial) -> None:
    # A skill's main file is both delivered and searched.
    changed = min(trial.team.glob("skills/*/SKILL.md"))
    for version, (_, kind) in enumerate(trial.turns(times=2)):
        member, line = trial.member(kind), f"Version {version}.\n"
        changed.write_text(changed.read_text() + line)
        git(trial.team, "commit", "--quiet", "--message", "Change a skill", changed)
        member.offer(trial.team, changed)
        before = stamps(member)
        os.sync()
        trial.record("change", kind.name, member.pull().seconds)
        copies = list(member.files(f"{changed.parent.name}/SKILL.md"))
        current = copies and all(line in copy.read_text() for copy in copies)
        expect(current, f"{kind.name} did not deliver the change to {changed}")
        trial.record("rewritten", kind.name, len(rewritten(member, before)))
        if kind is Ours:
            trial.record("rewritten", "its copies", len(copies))
            find_floors(trial, "change")
