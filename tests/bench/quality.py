#!/usr/bin/env python3
"""Measure how well `teamai recall` ranks, beside teamai-cli 0.25.0.

The documents in recall/team are model-written, and the queries are model-labelled. Tune on
recall/tune.json alone, and report recall/held_out.json. hit@1 is the share of queries whose first
hit is right. MRR is the mean of 1/rank over the five hits shown, with 0 for a miss.
"""

from __future__ import annotations

import argparse
import json
import shutil
import statistics
import tempfile
from dataclasses import dataclass
from pathlib import Path

import install
from members import Member, NpmTool, Ours, hits
from processes import adopt_orphans, git, leave_the_network

DATA = Path(__file__).resolve().with_name("recall")
HALVES = ("tune", "held_out")
SHOWN = 5


@dataclass(frozen=True)
class Query:
    """A query, and the paths in the team repo of the documents that answer it."""

    kind: str
    query: str
    right: list[str]

    def rank(self, found: list[Path]) -> int | None:
        # A hit may be a delivered copy, so only the path under the type's folder counts.
        endings = tuple(path[path.index("/") :] for path in self.right)
        ranks = (n for n, path in enumerate(found, 1) if path.as_posix().endswith(endings))
        return next(ranks, None)


# For each program, the hits of each query.
Answers = dict[str, list[list[Path]]]


def publish(root: Path) -> Path:
    """Return a new bare remote that holds the team."""
    team = shutil.copytree(DATA / "team", root / "team")
    git(team, "init", "--quiet", "--initial-branch=main")
    git(team, "add", "--all")
    git(team, "commit", "--quiet", "--message", "Add the team")
    git(root, "clone", "--quiet", "--bare", team, "team.git")
    return root / "team.git"


def ask(member: Member, queries: list[Query]) -> list[list[Path]]:
    """Ask each query of the same state, since a recall leaves votes that could sway the next."""
    data, saved = member.home / ".teamai", member.home / "saved"
    shutil.copytree(data, saved, symlinks=True)
    answers = []
    for query in queries:
        answers.append(hits(member.run("recall", query.query))[:SHOWN])
        shutil.rmtree(data)
        shutil.copytree(saved, data, symlinks=True)
    shutil.rmtree(saved)
    return answers


def print_scores(queries: list[Query], answers: Answers) -> None:
    columns = [f"{name} {score}" for name in answers for score in ("hit@1", "MRR")]
    print(f"| {'Kind':15} | Queries | {' | '.join(columns)} |")
    print("|---|--:|" + "--:|" * len(columns))
    for kind in (*dict.fromkeys(query.kind for query in queries), "all"):
        chosen = [n for n, query in enumerate(queries) if kind in (query.kind, "all")]
        scores = []
        for found in answers.values():
            ranks = [queries[n].rank(found[n]) for n in chosen]
            scores.append(statistics.fmean(rank == 1 for rank in ranks))
            scores.append(statistics.fmean(1 / rank if rank else 0 for rank in ranks))
        cells = (f"{score:{len(column)}.3f}" for score, column in zip(scores, columns))
        print(f"| {kind:15} | {len(chosen):7} | {' | '.join(cells)} |")


def print_misses(queries: list[Query], answers: Answers) -> None:
    for name, found in answers.items():
        print(f"\nNot ranked first by {name}:")
        for query, paths in zip(queries, found):
            if (rank := query.rank(paths)) != 1:
                print(f"- {query.query} ({query.kind}): rank {rank or 'none'}")
                print(f"  right: {', '.join(query.right)}")
                print(f"  first: {'/'.join(paths[0].parts[-2:]) if paths else 'no hit'}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", metavar="PATH", type=Path, help="default: a release build")
    parser.add_argument("--half", choices=HALVES, help="default: both")
    parser.add_argument("--ours", action="store_true", help="leave teamai-cli out")
    parser.add_argument("--misses", action="store_true", help="list queries not ranked first")
    args = parser.parse_args()
    programs: dict[type[Member], list[Path]] = {Ours: [install.teamai(args.binary)]}
    if not args.ours:
        programs[NpmTool] = install.npm_tool()
        leave_the_network()
    adopt_orphans()

    with tempfile.TemporaryDirectory(prefix="teamai-quality-") as scratch:
        members = []
        for kind, program in programs.items():
            root = Path(scratch) / kind.name
            member = kind(program, root / "home", publish(root))
            member.pull()
            if isinstance(member, NpmTool):
                member.expect_indexed(DATA / "team")
            members.append(member)
        for half in [args.half] if args.half else HALVES:
            queries = [Query(**entry) for entry in json.loads((DATA / f"{half}.json").read_bytes())]
            answers = {member.name: ask(member, queries) for member in members}
            print(f"\n{half}\n")
            print_scores(queries, answers)
            if args.misses:
                print_misses(queries, answers)


if __name__ == "__main__":
    main()
