"""The files under `report/`: tables, figures and a trace, made again without running anything."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from mrsched.report import canvas, markup, plots
from mrsched.report.caveats import provenance
from mrsched.report.display import Display
from mrsched.report.metrics import default_metrics
from mrsched.report.page import ReportOptions
from mrsched.report.paper_table import PaperTable
from mrsched.report.selection import display_names, first_trial, labels_text, parts, trial_name
from mrsched.report.tables import Comparison
from mrsched.report.timeline import AttemptWindow
from mrsched.report.trace import write_trace
from mrsched.report.units import number
from mrsched.results.comparison import PART_KEYS, compare
from mrsched.results.folder import ResultFolder
from mrsched.results.spreadsheet import csv_text
from mrsched.results.tables import ResultTables

_FOLDER = "report/"
_MOST_SLICES = 500_000


class Exports:
    """Writes the files. Afterwards `written` lists them, and `notes` say what they leave out."""

    def __init__(self, folder: ResultFolder, results: ResultTables, options: ReportOptions) -> None:
        self._folder, self._results, self._options = folder, results, options
        self.written: list[Path] = []
        self.notes: list[str] = []

    def write(self, shown: ResultTables) -> None:
        """`shown` are the results for the tables and figures: all, or those split by job."""
        self._folder.drop([n for n in self._folder.manifest["files"] if n.startswith(_FOLDER)])
        summary = self._options.runs(shown)
        if summary.empty:
            return
        first, *others = parts(summary)
        if others:
            self.notes.append(
                f"the figures show {labels_text(first, PART_KEYS)}; --where picks another"
            )
        self._tables(summary)
        self._for_a_paper(shown, first)
        whole = parts(self._options.runs(self._results))[0]
        write_trace(self._traced(first_trial(whole)), self._path("trace.json.gz"))

    def _path(self, name: str) -> Path:
        self.written.append(self._folder.claim(_FOLDER + name))
        return self.written[-1]

    def _tables(self, summary: pd.DataFrame) -> None:
        asked = self._options.metrics
        comparison = Comparison(summary, asked or default_metrics(summary))
        notes = [provenance(summary), *comparison.caveats]
        for name, text in (
            ("comparison.csv", csv_text(compare(summary, metrics=asked or None))),
            ("comparison.md", markup.markdown(comparison.tables(), notes)),
            ("comparison.tex", markup.latex(comparison.tables(brief=not asked), notes)),
        ):
            self._path(name).write_text(text, "utf-8", newline="")

    def _for_a_paper(self, shown: ResultTables, summary: pd.DataFrame) -> None:
        metric = next(iter(self._options.metrics), "mean_response_s")
        if summary[metric].isna().all():
            self.notes.append(f"there are no figures, since these runs have no {metric}")
            return
        options = self._options
        display = Display(display_names(shown.summary, options.names))
        table = PaperTable(summary, metric, display, options.best)
        self._path("table.tex").write_text(table.latex(), "utf-8", newline="")
        if table.best is None:
            self.notes.append(f"table.tex marks no {metric} as the best; --best says which is")
        kinds: list[plots.Kind] = ["cdf", "bars"]
        if plots.swept_keys(summary):
            kinds.append("lines")
        for kind in kinds:
            plot = plots.Plot(shown, summary, kind, metric, display)
            figure = plot.figure(options.size)
            for suffix in ("pdf", "png"):
                canvas.save(figure, self._path(f"{kind}.{suffix}"), plot.caption)
            self._path(f"{kind}.txt").write_text(f"{plot.caption}\n", "utf-8")
            self.notes += [f"{kind}.pdf: {omission}" for omission in plot.omissions]

    def _traced(self, runs: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
        self.notes.append(f"the trace shows {trial_name(runs)}; --where picks others")
        for row, policy in zip(runs.index, runs["policy"], strict=True):
            window = AttemptWindow(self._options.from_s, _MOST_SLICES // len(runs))
            for batch in self._results.runs[row].attempts.batches():
                window.add(batch)
            attempts = window.attempts()
            yield policy, attempts
            if attempts.empty and self._options.from_s:
                self.notes.append(
                    f"the trace of {policy} is empty: no attempt ran from "
                    f"{number(self._options.from_s)} s on"
                )
            if window.until_s < float("inf"):
                self.notes.append(
                    f"the trace of {policy} has the attempts that begin before "
                    f"{number(window.until_s)} s; --from-s picks a later stretch"
                )
