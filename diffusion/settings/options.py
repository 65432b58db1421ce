"""The options of a schedule or a weighting are the parameters of its function or class."""

import inspect
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from pydantic import ConfigDict, create_model

from diffusion.core.errors import StudyError
from diffusion.settings.section import Real, Section, Whole, validated

_STRICTER: dict[object, object] = {float: Real, int: Whole}


def checked_options(
    name: str, entry: Callable[..., Any], options: Mapping[str, Any], base: type[Section] = Section
) -> dict[str, Any]:
    """Every option, as given or by default. `base` holds the options that all entries share."""
    return dict(validated(_section(entry, base), dict(options), name))


@cache
def _section(entry: Callable[..., Any], base: type[Section]) -> type[Section]:
    parameters = list(inspect.signature(entry, eval_str=True).parameters.values())
    # A function's first parameter is what it works on. A class is given T by name.
    own = [p for p in parameters if p.name != "T"] if isinstance(entry, type) else parameters[1:]
    fields: dict[str, Any] = {}
    for each in own:
        if each.name in base.model_fields and not isinstance(entry, type):
            raise StudyError(f"{each.name} is already an option of all; rename the function's own")
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD) or each.name in base.model_fields:
            continue
        kind = each.annotation
        if kind is each.empty:
            kind = type(each.default) if isinstance(each.default, float | bool) else Any
        kind = _STRICTER[kind] if kind in (float, int) else kind
        default = ... if each.default is each.empty else each.default  # `...` means required.
        fields[each.name] = kind, default
    config = ConfigDict(arbitrary_types_allowed=True)
    if any(each.kind is each.VAR_KEYWORD for each in own):
        config["extra"] = "allow"
    return create_model("Options", __base__=base, __config__=config, **fields)
