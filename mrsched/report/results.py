"""What `mrsched.run` and `mrsched.load` return: the result tables, able to show themselves."""

import os
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from mrsched.report.display import Display
from mrsched.report.selection import matching
from mrsched.results.loading import read_results
from mrsched.results.tables import ResultTables

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class Results(ResultTables):
    """The tables of a set of runs, with their notes, failures, scenarios and figures."""

    def plot(
        self,
        kind: Literal["cdf", "bars", "lines"],
        path: str | os.PathLike[str] | None = None,
        *,
        metric: str = "mean_response_s",
        size: str | float | None = None,
        height_in: float | None = None,
        names: Mapping[Any, str] | None = None,
        where: Mapping[str, Any] | None = None,
        x: str | None = None,
        limits: tuple[float, float] | None = None,
        axes: "Axes | Iterable[Axes] | None" = None,
    ) -> "Figure":
        """Draw `metric`, and save the figure if there is a path. A new one has a `caption`.

        A CDF is over jobs for a column of `jobs` or a statistic of one, and otherwise over runs.
        `size` is "one-column", "two-column" or a width in inches, and `height_in` is a panel's.
        `names` are the texts for policies, keys, values and metrics. `where` keeps the runs with
        these values. `x` is the key that lines run along, and `limits` the range of your metric.
        """
        from mrsched.report.plots import Plot, finish

        runs, display = matching(self.summary, where or {}), Display(names or {}, limits)
        return finish(Plot(self, runs, kind, metric, display, x), path, size, height_in, axes)

    def latex(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        metric: str = "mean_response_s",
        label: str | None = None,
        caption: str | None = None,
        best: Literal["lowest", "highest"] | None = None,
        names: Mapping[Any, str] | None = None,
        where: Mapping[str, Any] | None = None,
        limits: tuple[float, float] | None = None,
    ) -> str:
        """Return a LaTeX table of `metric` by policy and point, and save it if there is a path.

        `best` says which value to mark, for a metric of your own. `caption` replaces the first
        sentence of the caption. The rest is as for `plot`.
        """
        from mrsched.report.paper_table import PaperTable

        runs, display = matching(self.summary, where or {}), Display(names or {}, limits)
        table = PaperTable(runs, metric, display, best)
        if table.best is None:
            cause = f"no {metric} is marked as the best: give best='lowest' or best='highest'"
            warnings.warn(cause, stacklevel=2)
        text = table.latex(label, caption)
        if path is not None:
            Path(path).write_text(text, "utf-8")
        return text

    def _repr_html_(self) -> str:
        from mrsched.report.markup import notebook_html

        return notebook_html(self.summary, self.notes)


def load(folder: str | os.PathLike[str]) -> Results:
    """Open the result folder of any command. One that was cut short has the runs that finished."""
    return Results(*read_results(Path(folder)))
