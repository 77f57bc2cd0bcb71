"""Regular expressions that are compiled on first use.

Those that a run never uses would take 5% of its start.
"""

import re
from typing import Any, AnyStr, cast


class _Uncompiled:
    def __init__(self, pattern: Any, flags: int) -> None:
        self._source = pattern, flags

    def __getattr__(self, name: str) -> Any:
        """Each method is kept, so it comes this way only once."""
        method = getattr(re.compile(*self._source), name)
        setattr(self, name, method)
        return method


def regex(pattern: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    return cast(re.Pattern[AnyStr], _Uncompiled(pattern, flags))
