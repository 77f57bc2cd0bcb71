"""Typed access to a TOML value, with errors that name its file and key."""

import re
from collections.abc import Iterable, Iterator
from typing import TypeVar

from ..diagnostics import CompileError, about_file, did_you_mean, listed
from .rules import Origin, When

T = TypeVar("T")
_KINDS = {str: "a string", int: "an integer", bool: "true or false", list: "an array", dict: "a table"}


def table_error(origin: Origin, problem: str, help: Iterable[str] = ()) -> CompileError:
    message = f"{origin.key}: {problem}" if origin.key else problem
    return CompileError(about_file(origin.file, "table", message, help=help))


class Node:
    def __init__(self, value: object, file: str, key: str = "") -> None:
        self.value = value
        self.file = file
        self.key = key

    @property
    def origin(self) -> Origin:
        return Origin(self.file, self.key)

    def holding(self, value: object) -> "Node":
        """The long form of a short row."""
        return Node(value, self.file, self.key)

    def error(self, problem: str, help: Iterable[str] = ()) -> CompileError:
        return table_error(self.origin, problem, help)

    def expect(self, kind: type[T]) -> T:
        if not isinstance(self.value, kind) or type(self.value) is not kind:
            raise self.error(f"must be {_KINDS[kind]}")
        return self.value

    def _child(self, key: str, value: object) -> "Node":
        return Node(value, self.file, f"{self.key}.{key}" if self.key else key)

    def only(self, *keys: str) -> "Node":
        """This table, which may have no other keys."""
        for key in self.expect(dict):
            if key not in keys:
                advice = did_you_mean(key, keys) or [f"the keys here are {listed(keys)}"]
                raise self._child(key, None).error("unknown key", advice)
        return self

    def __contains__(self, key: str) -> bool:
        return key in self.expect(dict)

    def get(self, key: str, default: object = None) -> "Node":
        """A key of this table. Without a default it must be there."""
        value = self.expect(dict).get(key, default)
        if value is None:
            raise self._child(key, None).error("is missing")
        return self._child(key, value)

    def entries(self) -> Iterator[tuple[str, "Node"]]:
        return ((key, self._child(key, value)) for key, value in self.expect(dict).items())

    def items(self) -> list["Node"]:
        return [Node(value, self.file, f"{self.key}[{i}]") for i, value in enumerate(self.expect(list))]

    def text(self, form: str = r"[^\x00-\x08\n-\x1f]*", example: str = "one line of text") -> str:
        if not isinstance(self.value, str) or not re.fullmatch(form, self.value, re.A):
            raise self.error(f"must be {example}, not {self.value!r:.200}")
        return self.value

    def texts(self) -> tuple[str, ...]:
        return tuple(item.text() for item in self.items())

    def fact(self) -> str:
        return str(self.value) if type(self.value) is int else self.text()

    def facts(self) -> tuple[str, ...]:
        if not isinstance(self.value, list):
            return (self.fact(),)
        if not self.items():
            raise self.error("must not be empty")
        return tuple(item.fact() for item in self.items())

    def when(self) -> When:
        return {key: values.facts() for key, values in self.get("when", {}).entries()}

    def mapping(self) -> dict[str, str]:
        return {key: value.text() for key, value in self.entries()}

    def version(self) -> int:
        return int(self.text(r"[1-9]\d?\.\d", 'a PTX version such as "8.6"').replace(".", ""))

    def pick(self, choices: dict[str, T], what: str) -> T:
        """The entry that this string names."""
        name = self.text()
        if name not in choices:
            raise self.error(f"there is no {what} {name!r}", did_you_mean(name, choices))
        return choices[name]
