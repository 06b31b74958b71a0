"""What `mrsched.run` and `mrsched.load` return: the result tables, able to show themselves."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from mrsched.results.loading import read_results
from mrsched.results.tables import ResultTables

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Results(ResultTables):
    """The tables of a set of runs, with their notes, failures, scenarios and figures."""

    def plot(
        self,
        kind: Literal["cdf", "bars", "lines"],
        path: str | os.PathLike[str] | None = None,
        *,
        metric: str = "mean_response_s",
    ) -> "Figure":
        """Draw `metric` for all the runs, and save the figure if there is a path.

        A CDF is over jobs for a column of `jobs` or a statistic of one, and otherwise over runs.
        """
        from mrsched.report.plots import plot

        return plot(self, kind, path, metric)

    def _repr_html_(self) -> str:
        from mrsched.report.markup import notebook_html

        return notebook_html(self.summary, self.notes)


def load(folder: str | os.PathLike[str]) -> Results:
    """Open the result folder of any command. One that was cut short has the runs that finished."""
    return Results(*read_results(Path(folder)))
