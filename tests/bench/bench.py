#!/usr/bin/env python3
"""Time teamai beside teamai-cli 0.25.0, rulesync 17 and the least that the work could cost.

It generates a flat team with a local bare remote, and gives each program a member with five tools.
The programs take turns, and each command is checked to have done its work. The tables show medians
and their ratios. The peers are installed under target/bench-peers, which needs micromamba, and run
with loopback as their only network, which needs Linux, `unshare` and `ip`.
"""

from __future__ import annotations

import argparse
import sys
import tempfile
from pathlib import Path

import agents
import commands
import install
import pulls
import report
from members import Member, NpmTool, Ours, Rulesync
from processes import adopt_orphans, leave_the_network
from trial import Trial

# In the order in which they run. A change comes after a recall, so it has an index to update.
JOBS = {
    "first": pulls.first,
    "no-op": pulls.no_op,
    "recall": commands.recall,
    "change": pulls.one_change,
    "hook": commands.dispatch,
    "denies": commands.denies,
    "shell": commands.shells,
    "plan": commands.review,
    "scan": commands.scan,
}
# Rows that other jobs measure along the way.
BY_PRODUCTS = {"memory": ("first", "no-op"), "cd": ("shell",)}


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def parse_args() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    option, rows = parser.add_argument, [*JOBS, *BY_PRODUCTS, "agent"]
    option("--binary", metavar="PATH", type=Path, help="default: a release build")
    option("--only", metavar="ROW", nargs="+", choices=rows, default=rows, help=", ".join(rows))
    option("--scale", metavar="N", type=positive, nargs="+", default=[1, 10], help="default: 1 10")
    option("--rounds", metavar="N", type=positive, default=5, help="of teamai; default: 5")
    option("--peer-rounds", metavar="N", type=positive, help="default: 3 at scale 1, else 1")
    option("--no-peers", action="store_true", help="time only teamai and the floors")
    return parser.parse_args()


def main() -> None:
    args = parse_args()
    chosen = {job for row in args.only for job in BY_PRODUCTS.get(row, (row,))}
    programs: dict[type[Member], list[Path]] = {Ours: [install.teamai(args.binary)]}
    if not args.no_peers:
        programs |= {NpmTool: install.npm_tool(), Rulesync: install.rulesync()}
        leave_the_network()
    adopt_orphans()

    trials = []
    for scale in sorted(set(args.scale)) if chosen & JOBS.keys() else ():
        with tempfile.TemporaryDirectory(prefix="teamai-bench-") as root:
            peer_rounds = args.peer_rounds or (3 if scale == 1 else 1)
            trial = Trial(Path(root).resolve(), scale, programs, args.rounds, peer_rounds)
            for name, job in JOBS.items():
                if name in chosen:
                    print(f"scale {scale}: {name}", file=sys.stderr)
                    job(trial)
            report.print_scale(trial)
        trials.append(trial)
    for trial in trials[1:]:
        report.print_growth(trials[0], trial)
    if "agent" in chosen:
        with tempfile.TemporaryDirectory(prefix="teamai-bench-") as root:
            agents.compare(Path(root).resolve(), programs[Ours][0], args.rounds, not args.no_peers)


if __name__ == "__main__":
    main()
