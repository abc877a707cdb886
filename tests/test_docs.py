"""Every example in the README and the manual runs.

A `pch` block is a whole file that must exit 0. The `python` blocks of a page run in turn, in one namespace.
In a `console` block each line that starts with `$ pch` is run, and every line shown below it must be
printed, in that order; `...` stands for any text. It must end in an answer (status 0, 1 or 3) unless an
error is what the page shows. Blocks run in a folder that holds `theorems/`; a fence such as
```csv title="trial.csv" saves its block there for the later ones.
"""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from tests.support.command import pch, run

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w+)(?: title=\"([^\"]+)\")?[^\n]*\n(.*?)^```$", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!https?:|#)([^)#\s]+\.(?:md|pch|py|png|svg|lark))[^)]*\)")


def session(command: str, shown: str) -> None:
    words, piped = shlex.split(command, comments=True), ""
    while "|" in words:
        piped, words = pch(*words[1 : words.index("|")], stdin=piped).out, words[words.index("|") + 1 :]
    target = None
    if ">" in words:
        words, target = words[: words.index(">")], words[-1]
    outcome = pch(*words[1:], stdin=piped)
    if target:
        Path(target).write_text(outcome.out, encoding="utf-8")
    assert "Traceback" not in outcome.err, command
    assert outcome.status != 2 or "^" in shown, f"{command}\n{outcome.err}"
    printed = iter(" ".join(line.split()) for line in (outcome.out + outcome.err).splitlines())
    for line in filter(str.strip, shown.splitlines()):
        if line.strip() != "...":
            pattern = ".*".join(map(re.escape, " ".join(line.split()).split("...")))
            assert any(re.fullmatch(pattern, each) for each in printed), f"{command}\n{line}\n{outcome.out}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "theorems", tmp_path / "theorems")
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for language, title, body in FENCE.findall(page.read_text(encoding="utf-8")):
        if title:
            Path(title).write_text(body, encoding="utf-8")
        if language == "pch":
            outcome = run(body)
            assert outcome.status == 0, body + outcome.out + outcome.err
        elif language == "python":
            exec(compile(body, page.name, "exec"), namespace)
        elif language == "console":
            for entry in re.split(r"^\$ ", body.replace("\\\n", " "), flags=re.MULTILINE):
                if entry.startswith("pch "):
                    session(*entry.split("\n", 1))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    links = LINK.findall(page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
