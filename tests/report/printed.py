"""Reads a figure's PDF as a printer would, and sets LaTeX in a paper's two columns."""

import re
import shutil
import subprocess
import zlib

import pytest

needs_latex = pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")),
    reason="pdflatex and pdftotext are not both installed",
)


def printed(path):
    """Return the width of the page in inches, and the size of its smallest text in points."""
    pdf = path.read_bytes()
    width_pt = float(re.search(rb"/MediaBox \[ 0 0 ([\d.]+)", pdf)[1])
    page = zlib.decompressobj().decompress(pdf.partition(b"stream\n")[2])
    return round(width_pt / 72, 2), min(map(float, re.findall(rb"([\d.]+) Tf", page)))


def typeset(folder, body):
    """Compile a paper with columns of 3.33 inches, and return its text and LaTeX's log."""
    (folder / "paper.tex").write_text(
        r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}"
        r"\textwidth=7in \columnsep=0.34in \oddsidemargin=-0.25in"
        rf"\begin{{document}}{body}\end{{document}}"
    )
    latex = ["pdflatex", "-halt-on-error", "paper"]
    for words in (latex, latex, ["pdftotext", "-layout", "paper.pdf"]):  # twice, for references
        subprocess.run(words, cwd=folder, check=True, stdin=subprocess.DEVNULL)
    return (folder / "paper.txt").read_text(), (folder / "paper.log").read_text("latin-1")
