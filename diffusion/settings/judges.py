"""Which judges score the samples."""

import json
import re
import zlib
from typing import Annotated, Any

from pydantic import ConfigDict, Field, field_validator, model_serializer, model_validator

from diffusion.settings.section import Name, Section, Steps


class JudgeSettings(Section):
    """A bare name, or a mapping whose further keys are options of the named judge."""

    model_config = ConfigDict(extra="allow")

    name: Name
    given_label: Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9_-]{0,39}$")] | None = Field(
        default=None, alias="label"
    )

    @property
    def options(self) -> dict[str, Any]:
        return self.model_extra or {}

    @property
    def label(self) -> str:
        """What files, the summary and the report call this judge."""
        if self.given_label:
            return self.given_label
        options = dict(sorted(self.options.items()))
        # Of a model's name or folder, the last part says enough.
        title = re.split(r"[/\\]", str(options.pop("model", self.name)).rstrip("/\\"))[-1]
        text = "_".join([title, *map(str, options.values())]).lower()
        label = re.sub(r"[^a-z0-9]+", "_", text).strip("_")
        if 0 < len(label) <= 40:
            return label
        return f"{label[:31] or 'judge'}_{zlib.crc32(json.dumps(text).encode()):08x}"

    @model_validator(mode="before")
    @classmethod
    def _from_a_bare_name(cls, value: Any) -> Any:
        return value if isinstance(value, dict | cls) else {"name": value}

    @model_serializer
    def _as_written(self) -> str | dict[str, Any]:
        rest = self.options | ({"label": self.given_label} if self.given_label else {})
        return {"name": self.name} | rest if rest else self.name


class FeatureSettings(Section):
    steps: Steps = 900
    judges: Annotated[tuple[JudgeSettings, ...], Field(min_length=1)] = Field(
        default_factory=lambda: (JudgeSettings(name="conv"), JudgeSettings(name="random"))
    )

    @field_validator("judges")
    @classmethod
    def _all_different(cls, judges: tuple[JudgeSettings, ...]) -> tuple[JudgeSettings, ...]:
        for index, judge in enumerate(judges):
            for earlier in judges[:index]:
                if (earlier.name, earlier.options) == (judge.name, judge.options):
                    raise ValueError("should all differ: a repeat adds no evidence")
                if earlier.label == judge.label:
                    raise ValueError(f"two are called {judge.label}; give one another `label`")
        return judges
