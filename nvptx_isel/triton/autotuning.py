"""The autotuner runs each configuration once. What it chooses stays apart from what it chose on a GPU."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any
from unittest.mock import patch
from weakref import WeakKeyDictionary

from triton.runtime import Autotuner

_RUN = Autotuner.run


def run_once(call: Callable[[], object], *, quantiles: Sequence[float] = (), **_: object) -> list[float]:
    """All tie, so the first that can be launched wins."""
    call()
    return [0.0] * len(quantiles)


def checking_every_config() -> AbstractContextManager[object]:
    choices = WeakKeyDictionary[Autotuner, dict[object, object]]()

    def run(tuner: Autotuner, *args: Any, **keywords: Any) -> Any:
        own = vars(tuner)
        ours = {"cache": choices.setdefault(tuner, {}), "cache_results": False, "do_bench": run_once}
        before = {name: own[name] for name in ours if name in own}
        own.update(ours)
        try:
            return _RUN(tuner, *args, **keywords)
        finally:
            del own["do_bench"]
            own.update(before)

    return patch.object(Autotuner, "run", run)
