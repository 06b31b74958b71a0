"""Validates users' settings against a schema, with one clear message for the first error."""

import inspect
import math
import reprlib
import typing
from collections.abc import Callable, Mapping
from typing import Annotated, Any, NamedTuple, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    model_validator,
)
from pydantic_core import ErrorDetails, PydanticCustomError

from mrsched.errors import InputError, Source, Steps, labelled, suggest
from mrsched.inputs.limits import MAX_NUMBER, MAX_SECONDS, MIN_POSITIVE


def _not_huge(value: float) -> float:
    if MAX_NUMBER < value < math.inf:  # a policy's setting may be infinite
        raise ValueError(f"it should be at most {MAX_NUMBER:.0e}, not {value:g}")
    return value


def _not_tiny(value: float) -> float:
    if value < MIN_POSITIVE:
        raise ValueError(f"it should be at least {MIN_POSITIVE:g}, not {value:g}")
    return value


Positive = Annotated[float, Field(gt=0), AfterValidator(_not_tiny), AfterValidator(_not_huge)]
NonNegative = Annotated[float, Field(ge=0), AfterValidator(_not_huge)]
Seconds = Annotated[float, Field(ge=0, le=MAX_SECONDS)]
Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=1, le=MAX_NUMBER)]
Whole = Annotated[int, Field(ge=0, le=MAX_NUMBER)]

_MAX_ERRORS = 100

_Model = TypeVar("_Model", bound=BaseModel)


class Settings(BaseModel):
    """A table of a scenario or of another file."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, Mapping) else ():
            if key not in cls.model_fields:
                text = f"unknown key {key!r}; {suggest(str(key), cls.model_fields)}"
                raise PydanticCustomError("unknown_key", "{text}", {"key": repr(key), "text": text})
        return given


def validate(model: type[_Model], given: Any, source: str, table: str = "") -> _Model:
    """Return `given` as a model, or raise an InputError. It stands at `table` in `source`."""
    try:
        return model.model_validate(given)
    except ValidationError as error:
        steps, cause, key, value = _first_error(error, given)
    steps = (*filter(None, table.split(".")), *steps)
    where = Source.of(source).at(*steps, *key, value=value)
    raise InputError(f"{where}: {labelled(steps, cause)}")


class _Error(NamedTuple):
    steps: Steps
    cause: str
    key: Steps  # an unknown key, which has a line of its own
    value: object


def _first_error(error: ValidationError, given: Any) -> _Error:
    # A union fails once for each member. The member of the right type has the useful error.
    details = error.errors(include_url=False)[:_MAX_ERRORS]
    errors = [(_explained(one, given), one["type"].endswith("_type")) for one in details]
    first = errors[0][0].steps
    return min((f for f in errors if f[0].steps[: len(first)] == first), key=lambda f: f[1])[0]


def _explained(details: ErrorDetails, given: Any) -> _Error:
    steps: Steps = ()
    inside = given
    for step in details["loc"]:
        if isinstance(inside, Mapping) and step in inside:
            steps, inside = (*steps, step), inside[step]
        elif isinstance(inside, (list, tuple)) and isinstance(step, int):
            steps, inside = (*steps, step), inside[step] if step < len(inside) else None
    cause = details["msg"].removeprefix("Value error, ")
    cause = cause[0].lower() + cause[1:]
    if details["type"] == "unknown_key" and isinstance(inside, Mapping):
        key = next((one for one in inside if repr(one) == details["ctx"]["key"]), "")
        return _Error(steps, cause, (key,), inside.get(key))
    if details["type"] == "missing":
        cause = f"{details['loc'][-1]!r} is missing"
    elif details["type"] in ("model_type", "dict_type"):
        cause = f"this should be a table of keys and values, not {brief(inside)}"
    elif details["type"] == "recursion_loop":
        steps, cause = steps[:2], "it is nested too deeply"
    elif details["type"] not in ("unknown_key", "value_error", "too_short"):
        cause = f"{cause.replace('input should', 'it should')}, not {brief(details['input'])}"
    return _Error(steps, cause, (), inside)


def brief(value: object) -> str:
    """Return a short repr of the value, for a message."""
    text = repr(value[:60]) if isinstance(value, str) else reprlib.repr(value)
    return text if len(text) <= 60 else text[:57] + "..."


def flattened(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Return the values by dotted key. TOML nests a dotted key that is written without quotes."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        name = f"{prefix}{key}"
        flat |= flattened(value, f"{name}.") if isinstance(value, Mapping) else {name: value}
    return flat


def parameters(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    """Return the parameters that can be given by name."""
    found = inspect.signature(function).parameters.items()
    return {n: p for n, p in found if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}


def parse_arguments(
    function: Callable[..., Any], given: Mapping[str, str], source: str, complete: bool = True
) -> dict[str, Any]:
    """Turn `name=text` pairs into arguments, by the function's annotations or its defaults.

    If `complete`, every parameter without a default must be among them.
    """
    known = parameters(function)
    annotated = getattr(function, "__init__" if isinstance(function, type) else "func", function)
    hints = typing.get_type_hints(annotated, include_extras=True) if given else {}
    arguments = {}
    for name, text in given.items():
        if name not in known:
            raise InputError(f"{source}: unknown setting {name!r}; {suggest(name, known)}")
        default = known[name].default
        guess = bool if isinstance(default, bool) else str if isinstance(default, str) else _Plain
        try:
            arguments[name] = TypeAdapter(hints.get(name, guess)).validate_python(text)
        except ValidationError as error:
            raise InputError(f"{source}: {name}: {_first_error(error, text).cause}") from None
        if arguments[name] != arguments[name]:
            raise InputError(f"{source}: {name}: it should be a number, not {text!r}")
    for name, parameter in known.items():
        if complete and parameter.default is parameter.empty and name not in arguments:
            raise InputError(f"{source}: the setting {name!r} is missing")
    return arguments


_Plain = Annotated[int | float | str, Field(union_mode="left_to_right")]
