"""The `; FLAGS: ...` line with which a sample module starts."""

from __future__ import annotations

import re
from typing import Any


def flags_of(text: str) -> list[str]:
    first = text.partition("\n")[0]
    return first.removeprefix("; FLAGS:").split() if first.startswith("; FLAGS:") else []


def keywords_of(text: str) -> dict[str, Any]:
    """The library's keywords for the flags that front ends use."""
    line = " ".join(flags_of(text))
    values = dict(re.findall(r"-(mcpu|mattr|fp-contract)[= ](\S+)", line))
    return {
        "cpu": values.get("mcpu"),
        "ptx": values.get("mattr"),
        "short_ptr": "nvptx-short-ptr" in line or None,
        "fp_contract": values.get("fp-contract", "on"),
        "link": re.findall(r"-link[= ](\S+)", line),
        "optimize": "-optimize" in line,
    }
