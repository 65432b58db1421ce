"""`params.yaml` as a whole."""

import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, field_validator
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from diffusion.core.errors import StudyError
from diffusion.core.registry import canonical_name
from diffusion.settings import Arm, ComputeSettings, DataSettings, FeatureSettings
from diffusion.settings.network import BUILT_IN, DIFFUSERS, SHAPE_KEYS
from diffusion.settings.section import Distinct, Real, Whole, validated

MAX_SEEDS = 1000
Margin = Annotated[Real, Field(gt=0, le=1)]


class Study(Arm):
    """The settings that arms share, and each arm's overrides of them."""

    seeds: Annotated[
        tuple[Annotated[Whole, Field(ge=0)], ...],
        Field(min_length=1, max_length=MAX_SEEDS),
        Distinct,
    ]
    arms: Annotated[dict[str, dict[str, Any]], Field(min_length=1, max_length=100)]
    against: dict[str, str] = Field(default_factory=dict)
    equivalent_within: Margin = 0.1
    data: DataSettings = DataSettings()
    features: FeatureSettings = FeatureSettings()
    compute: ComputeSettings = ComputeSettings()

    @field_validator("arms", mode="before")
    @classmethod
    def _blank_is_no_override(cls, arms: object) -> object:
        if not isinstance(arms, dict):
            return arms
        return {name: {} if overrides is None else overrides for name, overrides in arms.items()}

    @field_validator("arms")
    @classmethod
    def _plain_names(cls, arms: dict[str, Any]) -> dict[str, Any]:
        # The names become parts of paths and commands, and keys beside `frechet.floor`.
        for name in arms:
            if not re.fullmatch(r"[a-z][a-z0-9_-]{0,39}", name) or name == "floor":
                raise ValueError(
                    f"{name!r} cannot name an arm; use up to 40 of a-z, 0-9, _ and -, "
                    "starting with a letter, and not 'floor'"
                )
        return arms

    def arm(self, name: str) -> Arm:
        shared = self.model_dump(include=set(Arm.model_fields))
        if isinstance(own := self.arms[name].get("network"), dict) and "style" in own:
            shared["network"] = _inherited(shared["network"], canonical_name(str(own["style"])))
        return validated(Arm, _overridden(shared, self.arms[name]), f"arms.{name}")


def _inherited(network: dict[str, Any], style: str) -> dict[str, Any]:
    """What an arm of this style keeps of the shared network: not another network's options."""
    if style == network["style"] or {style, network["style"]} <= set(BUILT_IN):
        return network
    kept = SHAPE_KEYS if style in (*BUILT_IN, DIFFUSERS) else ()
    return {key: value for key, value in network.items() if key in kept or key == "told"}


def _overridden(shared: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    """Options go with their name, so an arm that names something else starts without them."""
    result = dict(shared)
    for key, own in overrides.items():
        inherited = shared.get(key)
        if isinstance(own, dict) and isinstance(inherited, str) and "name" not in own:
            inherited = {"name": inherited}
        if not (isinstance(own, dict) and isinstance(inherited, dict)):
            result[key] = own
            continue
        name = own.get("name", inherited.get("name"))
        if (name and canonical_name(str(name))) != inherited.get("name"):
            inherited = {"levels": inherited["levels"]} if key == "forward_process" else {}
        result[key] = _overridden(inherited, own)
    return result


def comparable(arm: Arm) -> object:
    """Arms can be ranked only if this is the same: their reference images and number of samples."""
    return arm.levels, arm.sample.n


def parse_yaml(source: Path | str, name: str) -> Any:
    # DVC's own parser, so that both read the same values. PyYAML takes 1e-4 for text.
    try:
        return YAML(typ="safe", pure=True).load(source)
    except (YAMLError, ValueError) as error:
        raise StudyError(f"{name} is not valid YAML: {' '.join(str(error).split())}") from error


def read_params(path: Path) -> Study:
    values = parse_yaml(path, str(path))
    return validated(Study, values, "" if isinstance(values, dict) else str(path))
