"""Units of carbon intensity, in their usual spellings."""

import re
from functools import lru_cache
from typing import Annotated

from pydantic import AfterValidator

from mrsched.inputs.readers.columns import bracketed, words
from mrsched.inputs.readers.tables import column_key

EXAMPLES = "g/kWh, kg/kWh, kg/MWh, t/MWh or lb/MWh"

_POUND_G = 453.59237
# A plain "ton" is left out: it is 1,000 kg in some countries, and 2,000 lb in others.
_GRAMS = {
    "kg|kilo_?gram(?:me)?": 1e3,
    "t|(?:metric_?)?tonne|metric_?ton": 1e6,
    "short_?ton": 2000 * _POUND_G,
    "lb|pound": _POUND_G,
    "g|gr|gram(?:me)?": 1.0,
}
_KWH = {
    "k_?w_?hr?|kilo_?watt_?hour": 1.0,
    "m_?w_?hr?|mega_?watt_?hour": 1e3,
    "g_?w_?hr?|giga_?watt_?hour": 1e6,
    "wh|watt_?hour": 1e-3,
    "mj|megajoule": 1 / 3.6,
    "gj|gigajoule": 1e3 / 3.6,
}
_MASS, _ENERGY = "|".join(_GRAMS), "|".join(_KWH)
_GAS = r"(?:_?of)?(?:_?(?:co_?2|carbon_dioxide))?(?:_?(?:e|eq|eqv|equiv|equivalents?))?(?:_?co2)?"
_UNIT = re.compile(
    r"(?:^|_|co2(?:eq?)?)(?![gt]wh)"  # GWh is not g/Wh
    rf"({_MASS})s?{_GAS}(?:_?per)?_?({_ENERGY})s?(?:el?)?(?:_|$)"
)
_GRAMS_ALONE = re.compile(rf"(?:^|_)(?:g|grams?){_GAS}$")  # short for g/kWh
_SCALED = re.compile(r"(^|_)(10+|000|hundreds?|thousands?|millions?|milli|kilo|mega)(_|$)")
_PART_OF_UNIT = re.compile(
    rf"(^|_)(({_MASS}|mg|kt|mt|ton|oz)s?{_GAS}|({_ENERGY}|twh|mmbtu|btu|therm)s?|per|ppm)(_|$)"
)
_REMARK = re.compile(
    r"direct|lca|life|cycle|lifecycle|actual|forecast|average|avg|mean|median|marginal|estimated?"
    r"|consumption|production|based|operational|total|national|regional|hourly|daily|co2(eq?)?"
)


@lru_cache(maxsize=256)
def g_per_kwh(text: str) -> float | None:
    """Return the g/kWh in the unit that a text names, or None if it names no known one."""
    for key in (column_key(text), "_".join(words(text))):
        if (unit := _UNIT.search(key)) and not _SCALED.search(key[: unit.start() + 1]):
            grams = next(g for spelt, g in _GRAMS.items() if re.fullmatch(spelt, unit[1]))
            return grams / next(k for spelt, k in _KWH.items() if re.fullmatch(spelt, unit[2]))
    return None


def has_unknown_unit(header: str) -> bool:
    """Return whether a header states a unit that is not one of carbon intensity."""
    if g_per_kwh(header) is not None:
        return False
    inside = bracketed(header)[1]
    if re.fullmatch(r"[A-Z]{2}(-[A-Z\d]+)*", inside or header):  # a grid's code, as MT or US-PER
        return False
    key = "_".join(words(header))
    if _GRAMS_ALONE.search(column_key(header)) and "/" not in header:
        return False
    # A remark in brackets has known words, or is a name such as "(France)".
    is_remark = inside[:1].isupper() or all(map(_REMARK.fullmatch, words(inside)))
    return not is_remark or "%" in header or "/" in inside or bool(_PART_OF_UNIT.search(key))


def _known(unit: str) -> str:
    if g_per_kwh(unit) is None:
        raise ValueError(f"{unit!r} is not a unit of carbon intensity, such as {EXAMPLES}")
    return unit


Unit = Annotated[str, AfterValidator(_known)]
