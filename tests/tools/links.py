#!/usr/bin/env python3
"""Prints each link in the manual whose file or heading is missing; exits 1 if there is any.

    links.py REPO
"""

import re
import sys
from pathlib import Path

FENCE = re.compile(r"^ *```.*?^ *```", re.DOTALL | re.MULTILINE)
CODE = re.compile(r"(`+).+?\1")
LINK = re.compile(r"\]\(([^):]+)\)")
HEADING = re.compile(r"^#+ (.+)", re.MULTILINE)


def prose(page):
    """The page without its code blocks, with every other line in its place."""
    return FENCE.sub(lambda block: "\n" * block[0].count("\n"), page.read_text())


def anchors(page):
    """The anchors that GitHub makes of the page's headings."""
    titles = HEADING.findall(prose(page))
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def dead_links(page):
    for number, line in enumerate(prose(page).splitlines(), 1):
        for link in LINK.findall(CODE.sub("", line)):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                yield f"{page}:{number}: {link} leads nowhere"


def main():
    if len(sys.argv) != 2 or not (Path(sys.argv[1]) / "README.md").exists():
        print(__doc__, file=sys.stderr)
        return 2
    repo = Path(sys.argv[1])
    pages = [repo / "README.md", *repo.glob(".github/*.md"), *repo.glob("docs/**/*.md")]
    dead = [line for page in sorted(pages) for line in dead_links(page)]
    for line in dead:
        print(line)
    return 1 if dead else 0


if __name__ == "__main__":
    sys.exit(main())
