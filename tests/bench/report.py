"""The rows, their targets, and the tables that show them."""

from __future__ import annotations

from dataclasses import dataclass

from members import NpmTool, Ours, Rulesync
from trial import Trial

PEERS = (NpmTool.name, Rulesync.name)


@dataclass(frozen=True)
class Row:
    work: str
    title: str
    floor: str = ""
    # At scale 1, teamai-cli's figure must be at least this many times ours.
    target: int | None = None
    # At scale 10, ours may be at most this many times what it is at scale 1.
    growth: int | None = 10
    unit: str = "ms"

    def show(self, value: float | None) -> str:
        if value is None:
            return ""
        if self.unit == "ms":
            return f"{value * 1000:,.{1 if value < 0.1 else 0}f} ms"
        return f"{value:,.0f} {self.unit}"


ROWS = (
    Row("first", "First pull", "cp -r", target=12),
    Row("delivered", "Delivered by it", growth=None, unit="files"),
    Row("no-op", "No-op pull", "find", target=40),
    Row("no-op", "No-op pull", "find, names only", growth=None),
    Row("change", "Pull after a one-file change", "find", target=40),
    Row("rewritten", "Rewritten by it", "its copies", growth=None, unit="files"),
    Row("hook", "hook-dispatch, no hook matching", "true", target=100),
    Row("denies, Bash", "hook-dispatch, Bash under 200 denies", "no deny", growth=None),
    Row("denies, Read", "hook-dispatch, Read under 200 denies", "no deny", growth=None),
    Row("recall", "recall", "true", target=40, growth=3),
    Row("typo", "recall, with typos", "true", target=40, growth=3),
    Row("first recall", "First recall (one sample)", growth=None),
    Row("first memory", "Peak memory, first pull", target=4, unit="MiB"),
    Row("no-op memory", "Peak memory, no-op pull", target=4, unit="MiB"),
    Row("shell", "Added to a start of bash", "hook-dispatch"),
    Row("cd", "Added to a cd", "hook-dispatch"),
    Row("plan", "Pull-request plan", "first pull"),
    Row("scan", "Pull-request plan of a long new page", "one line added to it"),
)


def times(value: float | None, base: float | None) -> str:
    return f"{value / base:.1f}x" if value is not None and base else ""


def verdict(target: str, met: bool) -> str:
    return f"{target}: {'met' if met else 'MISSED'}"


def print_table(title: str, header: list[str], lines: list[list[str]]) -> None:
    """Print aligned Markdown, less the columns that are empty."""
    columns = [column for column in zip(header, *lines) if any(column[1:])]
    if not columns:
        return
    widths = [max(map(len, column)) for column in columns]
    head, *body = zip(*columns)
    print(f"\n{title}\n")
    for line in (head, ["-" * width for width in widths], *body):
        print(f"| {' | '.join(map(str.ljust, line, widths))} |", flush=True)


def target(trial: Trial, row: Row, ours: float) -> str:
    if row.work == "rewritten":
        most = max(trial.samples[row.work, Ours.name])
        return verdict("only its copies", most == trial.median(row.work, row.floor))
    if row.floor == "no deny" and (floor := trial.median(row.work, row.floor)):
        return verdict("at most 1.3x the floor", ours <= 1.3 * floor)
    peer = trial.median(row.work, NpmTool.name)
    if row.target and peer and trial.scale == 1:
        return verdict(f"{row.target}x", peer >= row.target * ours)
    return ""


def print_scale(trial: Trial) -> None:
    lines = []
    for row in ROWS:
        if (ours := trial.median(row.work, Ours.name)) is None:
            continue
        floor = trial.median(row.work, row.floor)
        line = [row.title, row.show(ours), f"{row.show(floor)}, {row.floor}" if floor else ""]
        line.append(times(ours, floor))
        for name in PEERS:
            peer = trial.median(row.work, name)
            line += [row.show(peer), times(peer, ours)]
        lines.append([*line, target(trial, row, ours)])
    peers = (column for name in PEERS for column in (name, "/ ours"))
    header = ["Work", Ours.name, "Floor", "Ours / floor", *peers, "Target for teamai-cli / ours"]
    print_table(f"Scale {trial.scale}", header, lines)


def print_growth(small: Trial, large: Trial) -> None:
    lines = []
    for row in ROWS:
        before, after = (trial.median(row.work, Ours.name) for trial in (small, large))
        if not (row.growth and before and after):
            continue
        line = [row.title]
        for name in (Ours.name, row.floor, *PEERS):
            line.append(times(large.median(row.work, name), small.median(row.work, name)))
        outcome = verdict(f"at most {row.growth}x", after <= row.growth * before)
        lines.append([*line, outcome if (small.scale, large.scale) == (1, 10) else ""])
    header = ["Work", Ours.name, "Floor", *PEERS, "Target"]
    print_table(f"Growth from scale {small.scale} to {large.scale}", header, lines)
