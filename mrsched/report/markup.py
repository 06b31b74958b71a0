"""Tables as Markdown, LaTeX and a notebook's HTML. Whatever a cell holds, it stays text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from html import escape

import pandas as pd

from mrsched.report.metrics import default_metrics
from mrsched.report.tables import Comparison, TextTable

_NOTEBOOK_ROWS = 60
_PAGE_ROWS, _PAGE_LETTERS = 40, 115
_MARKDOWN = str.maketrans(
    {"&": "&amp;", "<": "&lt;", ">": "&gt;"} | {mark: f"\\{mark}" for mark in "\\`*_[]|~$#"}
)
_LATEX = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    # Braces keep the first three from being read as part of the `\\` before them, and the
    # rest from joining a neighbour in a ligature.
    | {mark: f"{{{mark}}}" for mark in "[]*"}
    | {mark: f"{mark}{{}}" for mark in "-!?'`"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r'\texttt{"}',
        "±": r"$\pm$",
        "\N{EN DASH}": r"\textendash{}",
    }
)


def _one_line(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f]+", " ", text)


def _markdown(text: str) -> str:
    return _one_line(text).translate(_MARKDOWN)


def latex_text(text: str) -> str:
    escaped = _one_line(text).translate(_LATEX)
    escaped = re.sub(r"(?<![^ (])-\{\}(?=\d)", "$-$", escaped)
    return re.sub(r"(?<=[-!?'`])\{\}(?![-'`])", "", escaped)


def markdown(tables: Iterable[TextTable], notes: Iterable[str]) -> str:
    blocks = []
    for title, header, rows, labels in tables:
        rule = [":--" if place < labels else "--:" for place in range(len(header))]
        lines = [map(_markdown, header), rule, *(map(_markdown, row) for row in rows)]
        blocks += [f"{_markdown(title)}:"] if title else []
        blocks.append("\n".join(f"| {' | '.join(line)} |" for line in lines))
    return "\n\n".join([*blocks, *map(_markdown, notes)]) + "\n"


def _page_sized(table: TextTable) -> Iterator[TextTable]:
    """Yield the table in pieces that fit a page, each with the label columns."""
    title, header, rows, labels = table
    widths = [max(len(row[at]) for row in (header, *rows)) + 2 for at in range(len(header))]
    pieces: list[list[int]] = []
    for at in range(labels, len(header)):
        if not pieces or sum(widths[other] for other in (*pieces[-1], at)) > _PAGE_LETTERS:
            pieces.append(list(range(labels)))
        pieces[-1].append(at)
    for columns in pieces:
        head, *body = ([row[at] for at in columns] for row in (header, *rows))
        for first in range(0, len(body), _PAGE_ROWS):
            yield TextTable(title, head, body[first : first + _PAGE_ROWS], labels)


def latex(tables: Iterable[TextTable], notes: Sequence[str]) -> str:
    """Return the tables as LaTeX floats. The notes are the caption of a table without a title."""
    lines = [r"% Needs \usepackage{booktabs,graphicx}"]
    for title, header, rows, labels in (piece for one in tables for piece in _page_sized(one)):
        head, *body = (" & ".join(map(latex_text, row)) + r" \\" for row in (header, *rows))
        lines += [
            r"\begin{table*}",
            r"\centering",
            rf"\caption{{{latex_text(f'{title}.' if title else ' '.join(notes))}}}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{'l' * labels}{'r' * (len(header) - labels)}}}",
            *(r"\toprule", head, r"\midrule", *body, r"\bottomrule"),
            r"\end{tabular}}",
            r"\end{table*}",
        ]
    return "\n".join(lines) + "\n"


def _html(text: str) -> str:
    # A notebook typesets what stands between two dollar signs, unless a tag separates them.
    return escape(text).replace("$", "<span>$</span>")


def _html_table(table: TextTable) -> str:
    def line(tag: str, cells: Sequence[str]) -> str:
        sides = ["left"] * table.labels + ["right"] * (len(cells) - table.labels)
        inner = (
            f'<{tag} style="text-align:{side}">{_html(cell)}</{tag}>'
            for cell, side in zip(cells, sides, strict=True)
        )
        return f"<tr>{''.join(inner)}</tr>"

    body = "".join(line("td", row) for row in table.rows[:_NOTEBOOK_ROWS])
    title = f"<p><b>{_html(table.title)}</b></p>" if table.title else ""
    more = len(table.rows) - _NOTEBOOK_ROWS
    rest = f"<p>{more:,} more rows are in <code>.compare()</code>.</p>" if more > 0 else ""
    head = line("th", table.header)
    return f"{title}<table><thead>{head}</thead><tbody>{body}</tbody></table>{rest}"


def notebook_html(summary: pd.DataFrame, notes: Iterable[str]) -> str:
    comparison = Comparison(summary, default_metrics(summary))
    tables = "".join(map(_html_table, comparison.tables(brief=True)))
    items = "".join(f"<li>{_html(note)}</li>" for note in (*comparison.caveats, *notes))
    return f"<div>{tables}<ul>{items}</ul></div>"
