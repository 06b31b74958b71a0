"""One metric as a compact LaTeX table, with a row for each policy and a column for each point."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from mrsched.errors import InputError
from mrsched.report.caveats import not_comparable, provenance
from mrsched.report.display import Display
from mrsched.report.markup import latex_text
from mrsched.report.metrics import best_of, metric_of
from mrsched.report.selection import varying_and_fixed
from mrsched.report.tables import mean_text
from mrsched.results.comparison import point_keys, points, require_metric
from mrsched.results.intervals import interval, paired

# Widths at \footnotesize, which is 8 pt in a paper set in 10 pt. Few typefaces are wider than this.
_LETTER_PT, _NARROW_PT, _CAPITAL_PT, _GAP_PT = 4.3, 2.6, 6.2, 7
_COLUMN_PT, _PAGE_PT = 240, 504
_DASH = "\N{EN DASH}"
_BEST, _AS_GOOD = r"\textbf{%s}", r"\underline{%s}"


def _width_pt(texts: Iterable[str]) -> float:
    def of(letter: str) -> float:
        if letter in " .,:()fijlrt":
            return _NARROW_PT
        return _CAPITAL_PT if letter.isupper() or letter in "±%mw" else _LETTER_PT

    return max(sum(map(of, text)) for text in texts)


def _compact(text: str) -> str:
    """Shorten `(93.7 to 100.0)` with a dash, unless that would stand beside a minus sign."""
    return re.sub(r"\(([\d.,]+?)(?:\.0+)? to ([\d.,]+?)(?:\.0+)?\)", rf"(\1{_DASH}\2)", text)


class _Cell(NamedTuple):
    mean: str
    spread: str
    mark: str = "%s"

    def latex(self) -> str:
        """Return the mean and its interval as two columns, so that the means line up."""
        spread = latex_text(self.spread).replace(" ", r"\,")
        return f"{self.mark % latex_text(self.mean)} & {spread}"


class _Column(NamedTuple):
    heads: list[str]  # a value for each key
    cells: list[_Cell]

    @property
    def width_pt(self) -> float:
        means, spreads, _ = zip(*self.cells, strict=True)
        cells_pt = _width_pt(means) + _NARROW_PT + _width_pt(spreads)
        return _GAP_PT + max(cells_pt, _width_pt(["", *self.heads]))


class PaperTable:
    """`summary` is some rows of the results' summary. `best` is None if neither way is better."""

    def __init__(
        self, summary: pd.DataFrame, metric: str, display: Display, best: str | None = None
    ) -> None:
        require_metric(summary, metric)
        self._summary, self._metric, self._display = summary, metric, display
        self.best = best_of(metric, best)
        self._names = display.policies(summary["policy"].unique())
        self._left_out = not_comparable(summary, metric)
        self._keys, self._fixed = varying_and_fixed(summary, point_keys(summary))
        self._columns = [self._column(summary.iloc[rows]) for rows in points(summary, self._keys)]

    def _column(self, runs: pd.DataFrame) -> _Column:
        values = runs[self._metric].mask(self._left_out[runs.index]).astype(float)
        table = runs.assign(value=values).pivot(index="seed", columns="policy", values="value")
        table = table.reindex(columns=list(self._names))
        means, scale = table.mean(), metric_of(self._metric).scale
        sizes = means.abs()[means.abs() > 0]
        like = scale * sizes.median() if len(sizes) else 0.0  # so that the decimal points line up
        top = means.min() if self.best == "lowest" else means.max()
        leaders = [
            policy for policy in self._names if math.isclose(means[policy], top, rel_tol=1e-9)
        ]
        least, most = (scale * end for end in self._display.limits_of(self._metric))
        cells = []
        for policy in self._names:
            found = interval(table[policy].dropna()).scaled(scale).within(least, most)
            cell = _Cell(*_compact(mean_text(found, like)).partition(" ")[::2])
            if self.best and policy in leaders:
                cell = cell._replace(mark=_BEST)
            elif self.best and leaders:
                gap = paired(table[policy], table[leaders[0]]).difference
                cell = cell._replace(mark=_AS_GOOD) if gap.low <= 0 <= gap.high else cell
            cells.append(cell)
        return _Column([self._display.name(runs[key].iloc[0]) for key in self._keys], cells)

    def _caption(self, opening: str | None) -> str:
        seeds = self._summary["seed"].nunique()
        marks = {cell.mark for column in self._columns for cell in column.cells}
        subject = ", ".join([self._display.title(self._metric), *self._display.point(self._fixed)])
        sentences = {
            opening or f"{subject}.": True,
            provenance(self._summary): True,
            "One seed.": seeds == 1,
            f"Means of {seeds} seeds, with 95% intervals.": seeds > 1,
            f"The {self.best} is in bold.": _BEST in marks,
            "Underlined means do not differ detectably from it, paired by seed.": _AS_GOOD in marks,
            "Where a policy left jobs unfinished, it has no value.": self._left_out.any(),
        }
        return latex_text(" ".join(text for text, holds in sentences.items() if holds))

    def _heads(self, columns: Sequence[_Column]) -> Iterator[str]:
        """Yield a line for each key. Neighbours with the same value share a heading."""
        if not self._keys:
            title = latex_text(self._display.title(self._metric))
            yield rf"Policy & \multicolumn{{2}}{{c}}{{{title}}} \\"
        for depth, key in enumerate(self._keys, 1):
            spans = groupby(column.heads[:depth] for column in columns)
            counts = [(heads[-1], 2 * len(list(alike))) for heads, alike in spans]
            cells = (rf"\multicolumn{{{n}}}{{c}}{{{latex_text(text)}}}" for text, n in counts)
            yield " & ".join([latex_text(self._display.name(key)), *cells]) + r" \\"
            if depth < len(self._keys):
                ends = np.cumsum([1, *(count for _, count in counts)])
                yield "".join(rf"\cmidrule(lr){{{a + 1}-{b}}}" for a, b in pairwise(ends))

    def _tabular(self, columns: Sequence[_Column]) -> Iterator[str]:
        yield r"\begin{tabular}{@{}l" + r" r@{\,}l" * len(columns) + "@{}}"
        yield from (r"\toprule", *self._heads(columns), r"\midrule")
        for row, name in enumerate(self._names.values()):
            cells = (column.cells[row].latex() for column in columns)
            yield " & ".join([latex_text(name), *cells]) + r" \\"
        yield from (r"\bottomrule", r"\end{tabular}\par\smallskip")

    def latex(self, label: str | None = None, caption: str | None = None) -> str:
        """Return the float. It spans two columns, and then wraps, only if it has to."""
        label = label or "tab:" + re.sub(r"[^A-Za-z0-9]+", "-", self._metric)
        if not re.fullmatch(r"[\w:.+/-]+", label, re.ASCII):
            raise InputError(f"label: {label!r} may have only letters, digits and _ : . + / -")
        first_pt = _width_pt([*self._names.values(), *map(self._display.name, self._keys)])

        def fits(columns: Sequence[_Column], room_pt: float) -> bool:
            return first_pt + sum(column.width_pt for column in columns) <= room_pt

        pieces: list[list[_Column]] = []
        for column in self._columns:
            if not pieces or not fits([*pieces[-1], column], _PAGE_PT):
                pieces.append([])
            pieces[-1].append(column)
        kind = "table" if fits(self._columns, _COLUMN_PT) else "table*"
        lines = [
            r"% Needs \usepackage{booktabs}",
            rf"\begin{{{kind}}}",
            rf"\caption{{{self._caption(caption)}}}",
            rf"\label{{{label}}}",
            r"\smallskip\centering\footnotesize\setlength{\tabcolsep}{3.5pt}",
            *(line for piece in pieces for line in self._tabular(piece)),
            rf"\end{{{kind}}}",
        ]
        return "\n".join(lines) + "\n"
