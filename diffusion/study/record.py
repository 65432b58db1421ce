"""A study's record: its settings, each run's scores, and where they came from.

The verdict, the summary, the report and the charts need nothing else.
"""

import json
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field

from diffusion.core.errors import StudyError
from diffusion.core.files import write_bytes
from diffusion.settings import Section, validated
from diffusion.study.params import Margin, Study

Behaviour = dict[str, dict[str, list[float]]]
"""For each arm, and for the judges: a sketch of each result of a short trial run."""

_LINE_DEPTH = 3


class OutsideSamples(Section):
    equivalent_within: Margin = 0.1
    paired: bool = False


class Record(Section):
    """`runs[arm]` follows the order of the seeds. A follow-up study names its `commit`.

    Samples that another program drew have `outside` in place of a `study`.
    """

    format_version: Literal[1] = 1
    commit: str | None = None
    study: Study | None = None
    outside: OutsideSamples | None = None
    hardware: dict[str, str] = Field(default_factory=dict)
    behaviour: Behaviour = Field(default_factory=dict)
    reading: tuple[str, ...] = ()
    photographs: bool = False
    judges: dict[str, dict[str, Any]] = Field(default_factory=dict)
    fits: dict[str, dict[str, Any]] = Field(default_factory=dict)
    curves: dict[str, dict[str, Any]] = Field(default_factory=dict)
    runs: dict[str, list[dict[str, Any]]]

    def stands_for(self, study: Study, behaviour: Behaviour) -> bool:
        """Whether running this study with this library would only repeat the record."""
        return self.study == study and self.behaviour == behaviour

    def save(self, path: Path) -> None:
        write_bytes(path, f"{_lines(self.model_dump(mode='json'))}\n".encode())

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            values = json.loads(path.read_bytes())
        except ValueError as error:
            raise StudyError(f"{path} is not a study's record: {error}") from error
        return validated(cls, values, str(path))

    @classmethod
    def load_if_whole(cls, path: Path) -> Self | None:
        """A damaged record must not stop the study that would replace it."""
        try:
            return cls.load(path)
        except (StudyError, FileNotFoundError):
            return None


def _lines(value: object, depth: int = 0) -> str:
    """JSON with a line for each run, so that it stays short and its diffs can be read."""
    indent = "\n" + " " * depth
    if value and depth < _LINE_DEPTH and isinstance(value, dict):
        items = (f"{json.dumps(key)}: {_lines(item, depth + 1)}" for key, item in value.items())
        return f"{{{indent} " + f",{indent} ".join(items) + f"{indent}}}"
    if value and depth < _LINE_DEPTH and isinstance(value, list) and isinstance(value[0], dict):
        items = (_lines(item, _LINE_DEPTH) for item in value)
        return f"[{indent} " + f",{indent} ".join(items) + f"{indent}]"
    return json.dumps(value, allow_nan=False)


def rounded(value: Any) -> Any:
    """Every float within lists and mappings, to six significant figures."""
    if isinstance(value, dict):
        return {key: rounded(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [rounded(item) for item in value]
    return float(f"{value:.6g}") if isinstance(value, float) else value
