"""Regular expressions that are compiled when first used. Most compilations use few of the package's."""

from __future__ import annotations

import re
from typing import cast


class _Uncompiled:
    def __init__(self, text: str, flags: int) -> None:
        self._text = text
        self._flags = flags

    def __getattr__(self, name: str) -> object:
        member = getattr(re.compile(self._text, self._flags), name)
        setattr(self, name, member)  # Later calls go straight to it.
        return member


def regex(text: str, flags: int = 0) -> re.Pattern[str]:
    """For a constant of a module. Use its methods; the functions of `re` do not take it."""
    return cast("re.Pattern[str]", _Uncompiled(text, flags))
