"""The `[spark]` table."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import Field, field_serializer, field_validator, model_validator

from mrsched.inputs.scenario.masters import master_error
from mrsched.inputs.settings import Settings, flattened

_SECRET = re.compile(r"secret|password|token|access[.]?key", re.IGNORECASE)  # as Spark redacts


class SparkSettings(Settings):
    master: str = "local"
    conf: dict[str, str] = Field(default_factory=dict)
    pacing: bool = True
    time_scale: Annotated[float, Field(ge=1e-6, le=1000)] = 1.0
    scratch: str | None = None

    @field_validator("master")
    @classmethod
    def _is_a_master(cls, master: str) -> str:
        if cause := master_error(master):
            raise ValueError(cause)
        return master

    @field_validator("conf", mode="before")
    @classmethod
    def _as_properties(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        properties = {
            key: str(value).lower() if isinstance(value, (bool, int, float)) else value
            for key, value in flattened(given).items()
        }
        for key in properties:
            if not key.startswith("spark."):
                raise ValueError(f"{key!r} is no Spark property: it should begin with 'spark.'")
            if key == "spark.master":
                raise ValueError("give the master as --master")
        return properties

    @field_serializer("conf")
    def _without_secrets(self, conf: dict[str, str]) -> dict[str, str]:
        return {key: "(hidden)" if _SECRET.search(key + v) else v for key, v in conf.items()}

    @model_validator(mode="after")
    def _scale_needs_pacing(self) -> Self:
        if self.time_scale != 1 and not self.pacing:
            raise ValueError("time_scale scales paced times, so it needs pacing")
        return self
