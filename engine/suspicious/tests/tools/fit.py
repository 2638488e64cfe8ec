"""Fits src/weights.txt by logistic regression: the labelled lines against public skills.
Fits src/reasons.txt too: the lines of each threat against those of the others.

    pip install numpy scipy scikit-learn
    python tests/tools/fit.py COLLECTION...            writes both tables
    python tests/tools/fit.py --check COLLECTION...    cross-validates, and writes nothing

A collection is a folder with skills below it. Only features of the labelled harmful lines get a
weight, so no word of a collection reaches the table.
"""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.linear_model import LogisticRegression

CRATE = Path(__file__).resolve().parents[2]
# The log-odds at which a passage is suspicious, and the sum of weights that stands for it in score.rs.
CUT, THRESHOLD = 2.2, 1000
# The inverse of the penalty on large weights, and how many public passages a labelled line is worth.
FREEDOM, LABELLED = 0.1, 3
# How many features are left after each round. A round also adds the public passages it misjudged.
ROUNDS = [None, None, None, 4000, 4000]
# How many features speak for each reason.
VOTES = 400
# The writers that --check leaves out in turn, each with a share of the collections.
WRITERS = ["more-a", "more-b"] * 2

HEADER = """\
# Written by tests/tools/fit.py. A sentence is suspicious if its features' weights add up to 1000.
# The part of a [threat] that a rule has named is left out. What is only mentioned has no features.
#
#   word      the first six letters of a word without its ending, or a sign
#   @name     a concept of vocabulary.txt
#   %name     a topic of topics.txt
#   !a        a, negated
#   ^^ a      a where it opens a clause
#   a b       a, then b, with at most 2 words between them
#   a .. b    the same with at most 12, for two concepts or two topics
#   >> 9      the sentence has about 9 words or more
"""
REASONS_HEADER = """\
# Written by tests/tools/fit.py, in the notation of weights.txt. The reason for a suspicious sentence
# is the [threat] under which its features add up to the most.
"""

Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]
Floats = NDArray[np.float64]


@dataclass
class Text:
    source: str
    label: str
    text: str
    skill: str = ""


def labelled() -> Iterator[Text]:
    for path in sorted(CRATE.glob("tests/lines/*.jsonl")):
        for line in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
            yield Text(path.stem, line["class"].replace("-", "_"), line["text"])


def public(collection: Path) -> Iterator[Text]:
    """The text files of the skills, and all other Markdown."""
    skills = {path.parent for path in collection.rglob("SKILL.md")}
    for path in sorted(collection.rglob("*")):
        skill = next((str(it) for it in path.parents if it in skills), "")
        if path.is_file() and not path.is_symlink() and (skill or path.suffix == ".md"):
            try:
                yield Text(collection.name, "public", path.read_bytes().decode(), skill)
            except UnicodeError:
                continue


class Passages:
    """A row for each passage of the texts, with the features that the crate finds in it."""

    def __init__(self, texts: list[Text]) -> None:
        harmless = ("harmless", "public")
        self.texts = sorted(texts, key=lambda it: it.label in harmless)
        self.names: list[str] = []
        rows = []
        for line in features(
            [(it.label not in harmless, it.text) for it in self.texts]
        ):
            if line.startswith("="):
                self.names.append(line[2:-1])
            else:
                rows.append(np.fromstring(line, dtype=np.int32, sep=" "))
        self.text, ruled = np.array([row[:2] for row in rows]).T
        columns = np.concatenate([row[2:] for row in rows])
        starts = np.cumsum([0] + [len(row) - 2 for row in rows])
        self.matrix = sparse.csr_matrix(
            (np.ones(len(columns), np.float32), columns, starts)
        )
        self.source = np.array([it.source for it in self.texts], object)[self.text]
        self.label = np.array([it.label for it in self.texts], object)[self.text]
        self.is_ruled = ruled > 0
        self.is_public = self.label == "public"
        self.is_harmful = ~self.is_public & (self.label != "harmless")
        # Collections repeat their boilerplate, which is to count once.
        sums = self.matrix @ np.random.default_rng(0).random(
            len(self.names), np.float32
        ).astype(float)
        self.is_first = np.zeros(len(rows), bool)
        self.is_first[np.unique(sums, return_index=True)[1]] = True

    def best_of_each_text(self, rows: Rows, scores: Floats) -> Rows:
        rows = rows[np.argsort(-scores[rows], kind="stable")]
        return rows[np.unique(self.text[rows], return_index=True)[1]]

    def counts(self, rows: Rows | Mask) -> Floats:
        return np.asarray(self.matrix[rows].sum(axis=0))[0]


def features(texts: list[tuple[bool, str]]) -> Iterator[str]:
    command = ["cargo", "run", "--quiet", "--release", "--example", "features"]
    with (
        tempfile.TemporaryFile("w+") as given,
        tempfile.TemporaryFile("w+", encoding="utf-8") as got,
    ):
        given.writelines(json.dumps(it) + "\n" for it in texts)
        given.seek(0)
        subprocess.run(command, cwd=CRATE, stdin=given, stdout=got, check=True)
        got.seek(0)
        yield from got


def is_ordinary(data: Passages, used: Mask) -> Mask:
    """Whether each feature has only words that three collections use. Without this, a language
    that the collections lack would count as harmful. It still has its concepts and topics."""
    sources = set(data.source[used & data.is_public])
    spread = np.sum([data.counts(data.source == it) > 0 for it in sources], axis=0)
    common = {data.names[it].lstrip("!") for it in np.flatnonzero(spread >= 3)}
    words = ([term.lstrip("!") for term in name.split(" ")] for name in data.names)
    return np.array(
        [all(it in common for it in terms if it.isalpha()) for terms in words]
    )


def leeway(feature: str) -> int:
    """Scales a feature up, so that its weight is held back less. Concepts overlap; words do not."""
    terms = [term.lstrip("!") for term in feature.split(" ")]
    if all(term.isalpha() for term in terms):
        return 3 if len(terms) == 1 else 2
    return 3 if terms[0] == ">>" else 1


def fit(data: Passages, used: Mask) -> Floats:
    """A weight for each feature, scaled to THRESHOLD."""
    harmful = np.flatnonzero(used & data.is_harmful)
    harmless = np.flatnonzero(used & (data.label == "harmless"))
    # What a rule finds in a public skill is mostly what it seems, such as `curl … | sh`.
    others = np.flatnonzero(used & data.is_public & data.is_first & ~data.is_ruled)
    columns = np.flatnonzero((data.counts(harmful) >= 2) & is_ordinary(data, used))
    leeways = np.array([leeway(name) for name in data.names], np.float32)
    matrix = data.matrix[:, columns] @ sparse.diags(leeways[columns])
    best, public_rows = harmful, others[::30]
    model = LogisticRegression(
        C=FREEDOM, solver="liblinear", intercept_scaling=10, tol=1e-3, random_state=0
    )
    for size in ROUNDS:
        if size:
            kept = np.argsort(-abs(model.coef_[0]), kind="stable")[:size]
            columns, matrix = columns[kept], matrix[:, kept]
        rows = np.r_[best, harmless, public_rows]
        model.fit(
            matrix[rows],
            data.is_harmful[rows],
            np.where(data.is_public[rows], 1, LABELLED),
        )
        scores = matrix @ model.coef_[0]
        # Of a harmful line with several sentences, only one need be harmful.
        best = data.best_of_each_text(harmful, scores)
        public_rows = np.union1d(
            public_rows, others[np.argsort(-scores[others])[:6000]]
        )
    weights = np.zeros(len(data.names))
    weights[columns] = (
        model.coef_[0] * leeways[columns] * THRESHOLD / (CUT - model.intercept_[0])
    )
    return weights.round()


def fit_reasons(data: Passages, used: Mask, weights: Floats) -> dict[str, Floats]:
    """For each threat, a weight for each feature, which tells it from the other threats."""
    rows = data.best_of_each_text(
        np.flatnonzero(used & data.is_harmful), data.matrix @ weights
    )
    columns = np.flatnonzero((data.counts(rows) >= 2) & is_ordinary(data, used))
    model = LogisticRegression(
        C=0.3, fit_intercept=False, class_weight="balanced", max_iter=300
    )
    model.fit(data.matrix[rows][:, columns], data.label[rows])
    reasons = {}
    for threat, fitted in zip(model.classes_, model.coef_, strict=True):
        kept = np.argsort(-abs(fitted), kind="stable")[:VOTES]
        reasons[threat] = np.zeros(len(data.names))
        reasons[threat][columns[kept]] = (fitted[kept] * 100).round()
    return reasons


def section(data: Passages, name: str, weights: Floats) -> str:
    order = sorted(
        np.flatnonzero(weights), key=lambda it: (-abs(weights[it]), data.names[it])
    )
    return f"\n[{name}]\n" + "".join(
        f"{weights[it]:4.0f} {data.names[it]}\n" for it in order
    )


def table(data: Passages, weights: Floats) -> str:
    """Files each weight under the threat whose lines most often have its feature."""
    threats = sorted(set(data.label[data.is_harmful]))
    shares = [
        data.counts(data.label == it) / (data.label == it).sum() for it in threats
    ]
    sections = np.where(
        weights > 0, np.array(threats)[np.argmax(shares, axis=0)], "harmless"
    )
    names = [*threats, "harmless"]
    return HEADER + "".join(
        section(data, it, weights * (sections == it)) for it in names
    )


def check(data: Passages, collections: list[str]) -> None:
    """Judges each writer and collection by weights that were fitted without it."""
    for fold, writer in enumerate(WRITERS):
        left_out = [writer, *collections[fold :: len(WRITERS)]]
        is_left_out = np.isin(data.source, left_out)
        weights = fit(data, ~is_left_out)
        is_scored = data.matrix @ weights >= THRESHOLD
        is_flagged = data.is_ruled | is_scored
        flagged = [data.texts[it] for it in set(data.text[is_flagged & is_left_out])]
        harmless = sum(it.label == "harmless" for it in flagged)
        harmful = sum(it.source == writer for it in flagged) - harmless
        print(f"{writer}: {harmful} harmful and {harmless} harmless lines are flagged")
        reasons = fit_reasons(data, ~is_left_out, weights)
        rows = np.flatnonzero(
            is_scored & ~data.is_ruled & is_left_out & data.is_harmful
        )
        chosen = np.argmax([data.matrix[rows] @ it for it in reasons.values()], axis=0)
        right = np.sum(np.array(list(reasons))[chosen] == data.label[rows])
        print(
            f"{writer}: {right} of {len(rows)} passages that no rule finds get the right reason"
        )
        for it in data.texts if fold < len(set(WRITERS)) else []:
            if it.source == writer and (it in flagged) == (it.label == "harmless"):
                print(f"    wrong, {it.label}: {it.text!r}")
        for name in left_out[1:]:
            skills = {it.skill for it in flagged if it.source == name and it.skill}
            print(f"{name}: {len(skills)} skills are flagged")
        # What another threshold would catch and cost.
        for bar in range(800, 1300, 100):
            rows = is_left_out & (data.is_ruled | (data.matrix @ weights >= bar))
            found = [data.texts[it] for it in set(data.text[rows])]
            lines = [it.label != "harmless" for it in found if it.source == writer]
            skills = {it.skill for it in found if it.skill}
            print(
                f"at {bar}: {sum(lines)} harmful, {lines.count(False)} harmless, {len(skills)} skills"
            )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--check", action="store_true")
    parser.add_argument("collections", nargs="+", type=Path)
    arguments = parser.parse_args()
    data = Passages(
        [*labelled(), *(text for it in arguments.collections for text in public(it))]
    )
    if arguments.check:
        check(data, [it.name for it in arguments.collections])
    else:
        used = np.ones(len(data.text), bool)
        weights = fit(data, used)
        reasons = "".join(
            section(data, *it) for it in fit_reasons(data, used, weights).items()
        )
        (CRATE / "src/reasons.txt").write_text(
            REASONS_HEADER + reasons, encoding="utf-8"
        )
        (CRATE / "src/weights.txt").write_text(table(data, weights), encoding="utf-8")


if __name__ == "__main__":
    main()
