"""A run's present time, and what depends on it alone."""

from mrsched.model.carbon import Grid, Intensity


class Clock:
    """The current time, the grid as of that time, and whether the policy may read estimates."""

    now: float
    clairvoyant: bool
    grid: Grid | None
    _emitted_at_s: float
    _emitted_g_per_kw: float

    def __init__(self, clairvoyant: bool, intensity: Intensity | None) -> None:
        self.now = self._emitted_at_s = self._emitted_g_per_kw = 0.0
        self.clairvoyant = clairvoyant
        self.grid = None if intensity is None else Grid(intensity, lambda: self.now)

    def require_estimates(self) -> None:
        if not self.clairvoyant:
            raise PermissionError("it read an estimate, but declares reads_estimates = False")

    def emitted_g_per_kw(self) -> float:
        """Return the grid's figure of that name, which is slow to ask for."""
        if self.grid is not None and self.now != self._emitted_at_s:
            self._emitted_at_s, self._emitted_g_per_kw = self.now, self.grid.emitted_g_per_kw
        return self._emitted_g_per_kw
