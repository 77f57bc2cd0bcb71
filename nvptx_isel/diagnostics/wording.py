"""Pieces of messages."""

from collections.abc import Iterable


def printable(text: str) -> str:
    """`text` with one visible character for each that could break a line or drive a terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else " " if c.isspace() else "?" for c in text)


def nearest(word: str, choices: Iterable[str], count: int) -> list[str]:
    from difflib import get_close_matches  # Only a mistake needs it.

    return get_close_matches(word[:200], list(choices), count)


def did_you_mean(word: str, choices: Iterable[str]) -> list[str]:
    """A help line with the nearest choice, if one is near."""
    return [f"did you mean {near}?" for near in nearest(word, choices, 1)]


def listed(words: Iterable[str], joint: str = "and") -> str:
    """`a, b and c`."""
    *rest, last = words
    return f"{', '.join(rest)} {joint} {last}" if rest else last


def counted(number: int, noun: str) -> str:
    """`1 file`, `2 files`."""
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"
