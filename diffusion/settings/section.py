"""Validation that reads values as people type them, and reports a fault in one line."""

from collections.abc import Callable
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    ValidationError,
    WrapValidator,
    model_validator,
)

from diffusion.core.errors import StudyError
from diffusion.core.registry import Choice, canonical_name, split_choice


def _not_a_flag(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError(f"should be a number, not {str(value).lower()}")
    return value


def _all_different(values: tuple[object, ...]) -> tuple[object, ...]:
    if len(set(values)) < len(values):
        raise ValueError("should all differ: a repeat adds no evidence")
    return values


def _bare_unless_options(choice: Choice) -> Choice:
    name, options = split_choice(choice)
    return {"name": name, **options} if options else name


Distinct = AfterValidator(_all_different)
AnyCase = BeforeValidator(lambda value: canonical_name(value) if isinstance(value, str) else value)
Name = Annotated[str, AnyCase]
Named = Annotated[str | dict[str, JsonValue], BeforeValidator(_bare_unless_options)]
Whole = Annotated[int, BeforeValidator(_not_a_flag)]
Steps = Annotated[Whole, Field(ge=1, le=10_000_000)]
Real = Annotated[float, BeforeValidator(_not_a_flag)]
Positive = Annotated[Real, Field(gt=0)]
LogSnr = Annotated[Real, Field(ge=-10, le=10)]


class _UnknownKey(ValueError):
    def __init__(self, key: object, allowed: list[str]) -> None:
        super().__init__(f"unknown key; allowed here: {', '.join(allowed)}")
        self.key = key


class Section(BaseModel):
    """A frozen group of settings that refuses unknown keys."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        if isinstance(values, dict) and cls.model_config.get("extra") != "allow":
            for key in values:
                if key not in cls.model_fields:
                    raise _UnknownKey(key, list(cls.model_fields))
        return values


def validated[Kind: Section](kind: type[Kind], values: object, where: str = "") -> Kind:
    """Build settings, or raise a `StudyError` that names the key, under the prefix `where`."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
    path: list[object] = [where, *fault["loc"]]
    cause = fault.get("ctx", {}).get("error")
    if isinstance(cause, _UnknownKey):
        path.append(cause.key)
    if cause is not None:
        message = str(cause)
    elif fault["type"] in ("model_type", "dict_type"):
        message = f"should hold keys and values (got {fault['input']!r})"
    elif fault["type"] == "missing":
        message = "is required"
    elif fault["type"] == "tuple_type":
        message = f"should be a list, such as [0, 1, 2] (got {fault['input']!r})"
    elif fault["type"] == "string_type":
        message = f"should be text; put it in quotes (got {fault['input']})"
    else:
        message = f"{fault['msg'].removeprefix('Input ')} (got {fault['input']!r})"
    key = ".".join(str(part) for part in path if part not in ("", "[key]"))
    raise StudyError(f"{key}: {message}" if key else message)


def one_message(allowed: str) -> WrapValidator:
    """For a union, whose fault would otherwise be that of its first member alone."""

    def check(value: object, handler: Callable[[object], object]) -> object:
        try:
            return handler(value)
        except ValidationError:
            raise ValueError(f"should be {allowed} (got {value!r})") from None

    return WrapValidator(check)
