"""The `[carbon]` table."""

from collections.abc import Mapping
from datetime import date, datetime, time
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from zoneinfo import ZoneInfo

from pydantic import ValidationInfo, field_validator, model_validator

from mrsched.inputs.generators.gpu.carbon_curves import Region, synthetic_g_per_kwh
from mrsched.inputs.readers.dates import parse_date
from mrsched.inputs.readers.gpu.carbon import CarbonReader, iso_time
from mrsched.inputs.scenario.context import Context
from mrsched.inputs.settings import NonNegative, validate
from mrsched.model.carbon import HISTORY_DAYS, HOUR_S, Intensity

if TYPE_CHECKING:
    import pandas as pd


class CarbonSettings(CarbonReader):
    """A file with its reader's settings, a synthetic curve, or a constant."""

    file: str | None = None
    synthetic: Region | None = None
    g_per_kwh: NonNegative | None = None
    start: datetime | None = None

    @field_validator("start", mode="before")
    @classmethod
    def _parse_start(cls, given: Any, earlier: ValidationInfo) -> Any:
        if isinstance(given, str):
            try:
                return parse_date(given.strip(), earlier.data.get("day_first"))
            except ValueError as error:
                raise ValueError(f"it {error}") from None
        return datetime.combine(given, time()) if type(given) is date else given

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if [self.file, self.synthetic, self.g_per_kwh].count(None) != 2:
            raise ValueError("give one of file, synthetic and g_per_kwh")
        for key in ("column", "zone", "unit", "decimal", "time_column", "time_unit"):
            if self.file is None and getattr(self, key) is not None:
                raise ValueError(f"{key} needs a file")
        return self

    def _start_s(self, default_s: float) -> float:
        start = self.start
        if start is None:
            return default_s
        return start.replace(tzinfo=start.tzinfo or ZoneInfo(self.timezone)).timestamp()

    def build(self, context: Context) -> Intensity:
        if self.file is not None:
            path = context.input(self.file, "carbon.file")
            return context.once((path, repr(self)), lambda: self._measured(path, context))
        if self.synthetic is None:
            return Intensity([0.0], [self.g_per_kwh or 0.0])
        context.note(
            f"the carbon curve for {self.synthetic} is synthetic: one smooth day, repeated"
        )
        start_s = self._start_s(0.0)
        hour = int(start_s // HOUR_S)
        hours = range(hour - 24 * HISTORY_DAYS, hour + 24)
        values = [synthetic_g_per_kwh(self.synthetic, one) for one in hours]
        return Intensity(
            [h * HOUR_S - start_s for h in hours], values, hours.stop * HOUR_S - start_s
        )

    def _measured(self, path: Path, context: Context) -> Intensity:
        key = (path, repr(self.model_dump(exclude={"start"})))
        series = context.once(key, lambda: self.read(path))
        start_s = self._start_s(series.times_s[0])
        if not series.times_s[0] <= start_s < series.end_s:
            span = f"from {iso_time(series.times_s[0])} until {iso_time(series.end_s)}"
            cause = f"{self.start} is outside {path}, which runs {span}"
            raise context.error(cause, "carbon", "start")
        skips = [f"skipped {count:,} {cause}" for cause, count in series.skipped.items()]
        for note in series.notes + skips:
            context.note(f"{path.name}: {note}")
        if start_s - series.times_s[0] < 24 * HOUR_S:
            context.note(f"{path.name}: forecasts begin with less than a day of history")
        times_s = [time_s - start_s for time_s in series.times_s]
        return Intensity(times_s, series.g_per_kwh, series.end_s - start_s, path.name)


def carbon_series(file: str | Path) -> "pd.DataFrame":
    """Return a carbon file's series as columns in g/kWh, indexed by time in UTC."""
    import pandas as pd

    return pd.DataFrame(
        {
            name: pd.Series(series.g_per_kwh, pd.to_datetime(series.times_s, unit="s", utc=True))
            for name, series in CarbonReader().read_all(Path(file)).items()
        }
    )


def mean_intensity(table: Mapping[str, Any], edges_s: list[float]) -> list[float]:
    """Return the mean g/kWh between consecutive `edges_s`, under this `[carbon]` table."""
    intensity = validate(CarbonSettings, table, "carbon").build(Context("carbon", Path()))
    areas = intensity.integral(edges_s)
    return [float(areas[n + 1] - areas[n]) / (b - edges_s[n]) for n, b in enumerate(edges_s[1:])]
