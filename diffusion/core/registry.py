"""Things chosen by name, to which users can add."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from diffusion.core.errors import StudyError

Choice = str | Mapping[str, Any]


def canonical_name(name: str) -> str:
    """Ignore case and read - as _, so that `Block-Absorbing` is `block_absorbing`."""
    return name.strip().lower().replace("-", "_")


def split_choice(choice: Choice) -> tuple[str, dict[str, Any]]:
    """The name and the options of `cosine`, or of `{name: cosine, offset: 0.01}`."""
    options = dict(choice) if isinstance(choice, Mapping) else {"name": choice}
    if not isinstance(name := options.pop("name", None), str):
        raise StudyError(f"should be a name, or {{name: …}} with its options (got {choice!r})")
    return canonical_name(name), options


class Registry[Entry: Callable[..., Any]]:
    def __init__(self, kind: str) -> None:
        self._kind = kind
        self._entries: dict[str, Entry] = {}

    def add(self, name: str, entry: Entry) -> None:
        # A module may register again, as a notebook cell does when it is rerun.
        earlier = self._entries.get(canonical_name(name))
        if earlier is not None and earlier.__module__ != entry.__module__:
            raise StudyError(f"a {self._kind} named {name!r} already exists")
        self._entries[canonical_name(name)] = entry

    def decorator(self, name: str) -> Callable[[Entry], Entry]:
        def register(entry: Entry) -> Entry:
            self.add(name, entry)
            return entry

        return register

    def __getitem__(self, name: str) -> Entry:
        if canonical_name(name) not in self._entries:
            known = ", ".join(sorted(self._entries))
            raise StudyError(f"unknown {self._kind} {name!r}; choose from {known}")
        return self._entries[canonical_name(name)]

    def check_options(self, name: str, arguments: int, options: Mapping[str, Any]) -> None:
        """An entry's options are its parameters after the `arguments` that all of its kind take."""
        signature = inspect.signature(self[name])
        try:
            signature.bind(*[None] * arguments, **options)
        except TypeError as error:
            allowed = ", ".join(list(signature.parameters)[arguments:]) or "none"
            raise StudyError(f"{name} {error}; its options: {allowed}") from error

    def build(self, name: str, arguments: tuple[object, ...], options: Mapping[str, Any]) -> Any:
        self.check_options(name, len(arguments), options)
        return self[name](*arguments, **options)

    def is_built_in(self, name: str) -> bool:
        entry = self._entries.get(canonical_name(name))
        return entry is not None and entry.__module__.startswith("diffusion.")
