"""The report, in a real browser, and the LaTeX, through a real TeX."""

import html
import json
import os
import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

from pchlogic.syntax.parser import parse
from pchlogic.views.mathml import mathml
from tests.support.command import run

SOURCE = r"""
model Coins {
  var Y in {"<script>alert(1)</script>", "\input{x} 100% $&#^~"}
  U1 ~ bernoulli(1/2); U2 ~ {0: 1/4, 1: 1/4, 2: 1/2}
  `<img src=x onerror=alert(1)>` := U1 = 1
  Y := table(U2) {0: "<script>alert(1)</script>", 1: "<script>alert(1)</script>", 2: "\input{x} 100% $&#^~"}
  collapse L3 to L2
  eval P(y) expect 0
}
theory Bow {
  graph X -> Y, X <-> Y
  swig do(X)
  data P(X, Y) {(0,0): 4, (0,1): 1, (1,0): 2, (1,1): 3}
  bound P(Y_{X=1}=1)
}
theory Napkin {
  graph W -> Z -> X -> Y, W <-> X, W <-> Y
  derive P(y | do(x))
}
"""
MEASURE = """<iframe width="1200" height="900" srcdoc="%s" onload="
  const page = this.contentDocument;
  page.querySelectorAll('details').forEach(folded => folded.querySelector('summary').click());
  const boxes = css => [...page.querySelectorAll(css)].map(element => element.getBoundingClientRect());
  document.body.textContent = JSON.stringify({
    foreign: page.querySelectorAll('script, img, link, [src], [href], [onerror]').length,
    requests: this.contentWindow.performance.getEntriesByType('resource').length,
    text: page.body.textContent,
    verdicts: [...page.querySelectorAll('.verdict')].map(element => element.textContent),
    failed: boxes('.card.failed').length,
    models: boxes('.models figure'),
    fraction: boxes('mfrac > *').slice(0, 2),
    pictures: boxes('.picture svg'),
    axis: boxes('.ranges .axis')[0],
    bar: boxes('.ranges .reached')[0],
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
  })"></iframe>"""
BROWSERS = ("chromium", "chromium-browser", "google-chrome", "chrome")
FLAGS = (
    "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
)


def test_the_report_in_a_browser(tmp_path):
    if (browser := next(filter(None, map(shutil.which, BROWSERS)), None)) is None:
        pytest.skip("there is no Chromium or Chrome on the PATH")
    assert run(SOURCE, "--report", tmp_path / "report.html").status == 1
    probe = tmp_path / "probe.html"
    report = (tmp_path / "report.html").read_text(encoding="utf-8")
    probe.write_text("<meta charset=utf-8><body>" + MEASURE % html.escape(report), encoding="utf-8")
    flags = [*FLAGS.split(), "disable-sync", "dump-dom", f"user-data-dir={tmp_path / 'profile'}"]
    flags += ["no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [browser, *(f"--{flag}" for flag in flags), probe.as_uri()]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=180, check=True).stdout
    seen = json.loads(html.unescape(re.search(r"<body>(.*)</body>", dom, re.DOTALL)[1]))

    assert (seen["foreign"], seen["requests"], seen["overflow"], seen["failed"]) == (0, 0, 0, 1)
    assert "<script>alert(1)</script>" in seen["text"] and "<img src=x onerror=alert(1)>" in seen["text"]
    assert {"separates", "sharp"} <= set(seen["verdicts"])
    left, right = seen["models"][:2]
    assert left["top"] == right["top"] and left["right"] <= right["left"]
    above, below = seen["fraction"]
    assert above["top"] < below["top"]
    assert len(seen["pictures"]) >= 6 and all(picture["width"] > 20 for picture in seen["pictures"])
    ends = [(seen["bar"][side] - seen["axis"]["left"]) / seen["axis"]["width"] for side in ("left", "right")]
    assert ends == pytest.approx([0.3, 0.8], abs=0.02)


@pytest.mark.parametrize(
    ("formula", "letters"),
    [
        ("P(Y_{X=1}=1 | X=0) < -1/2", "P(YX=1=1∣X=0)<−12"),
        ("sum_{x'} P(y | do(x')) P(x')^2", "∑x′P(y∣do(x′))⋅P(x′)2"),
        ("sqrt(2) >= E[Y] + E[X] and X _||_ Y", "2≥E[Y]+E[X]∧X⊥⊥Y"),
    ],
)
def test_mathml_is_well_formed_and_loses_nothing(formula, letters):
    markup = mathml(parse(formula, {"X": (0, 1), "Y": (0, 1)}))
    root = ElementTree.fromstring(f"<p>{markup.replace('<wbr>', '')}</p>")
    assert "".join(root.itertext()) == letters
    assert all(len(node) == 2 for node in root.iter() if node.tag in ("msub", "msup", "mfrac"))


def test_latex_keeps_values_as_text():
    shown = "\n".join(line for line in run(SOURCE, "--latex").out.splitlines() if not line.startswith("%"))
    assert r"\textbackslash{}input\{x\} 100\% \$\&\#" in shown and r"\input" not in shown
    assert r"U_{\text{1}} &\sim \textstyle \text{Bernoulli(}\frac{1}{2}" in shown


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="there is no pdflatex on the PATH")
def test_latex_compiles(tmp_path):
    preamble = r"\documentclass{article}\usepackage{amsmath,amssymb,tikz}\begin{document}"
    (tmp_path / "paper.tex").write_text(
        f"{preamble}\n{run(SOURCE, '--latex').out}\\end{{document}}\n", "utf-8"
    )
    command = ["pdflatex", "-no-shell-escape", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
