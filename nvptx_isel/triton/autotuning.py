"""The autotuner runs each configuration once, from the same inputs, and their results are compared.

What it chooses stays apart from what it chose on a GPU.
"""

import linecache
import random
import warnings
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple
from unittest.mock import patch
from weakref import WeakKeyDictionary

import numpy as np
import torch
from triton.runtime import Autotuner, JITFunction

from ..diagnostics import Line, about_line
from ..emulator.base.arrays import Array
from ..emulator.runtime.allocations import Window, bytes_at
from ..emulator.runtime.settings import Settings
from ..emulator.summary import SUMMARY, News
from .arguments import Argument
from .launching import before_launch

_RUN = Autotuner.run
_PRUNE = Autotuner.prune_configs
_BENCH = Autotuner._bench
_SAMPLE = 3
_TOLERANCES = {8: 1e-6, 4: 2e-2, 2: 4e-2, 1: 0.26}
"""By the bytes of a float, as a share of the largest value. Products of float32 may be made in fewer bits."""


def run_once(call: Callable[[], object], *, quantiles: Sequence[float] = (), **_: object) -> list[float]:
    """All tie, so the first that can be launched wins."""
    call()
    return [0.0] * len(quantiles)


class _Saved(NamedTuple):
    memory: Array
    before: Array


class _Trials:
    """The configurations of one call."""

    def __init__(self, tuner: Autotuner, configs: str, settings: Settings) -> None:
        self._tuner = tuner
        self._configs = configs
        self._settings = settings
        self._saved: list[_Saved] = []
        self._tensors: dict[str, torch.Tensor] = {}
        self._first: dict[str, torch.Tensor] = {}
        self._first_config = None
        self._count = 0
        self._has_warned = False

    def pruned(self, keywords: dict[str, Any]) -> list[Any]:
        configs: list[Any] = list(_PRUNE(self._tuner, keywords))
        if self._configs == "sample":
            configs[1:] = random.Random(self._settings.seed).sample(configs[1:], len(configs) - 1)
        return configs

    def bench(self, *args: Any, config: Any, **keywords: Any) -> Any:
        if self._count == {"first": 1, "sample": _SAMPLE}.get(self._configs):
            return [float("inf")] * 3
        for saved in self._saved:
            saved.memory[:] = saved.before
        before_launch.append(self._save)
        try:
            with patch.dict(vars(self._tuner), do_bench=run_once):
                times = _BENCH(self._tuner, *args, config=config, **keywords)
        finally:
            before_launch.pop()
        if not times[0]:
            self._count += 1
            self._compare(config)
        return times

    def _save(self, arguments: list[Argument], windows: list[Window]) -> None:
        if self._tensors or self._configs == "first":
            return
        self._tensors = {
            one.name: one.tensor for one in arguments if one.tensor is not None and one.name.isidentifier()
        }
        for window in windows:
            if any(window.start <= tensor.data_ptr() < window.end for tensor in self._tensors.values()):
                memory = bytes_at(window.start, window.end - window.start)
                self._saved.append(_Saved(memory, memory.copy()))

    def _compare(self, config: Any) -> None:
        results = {name: tensor.detach().to("cpu", copy=True) for name, tensor in self._tensors.items()}
        if not self._first_config:
            self._first = results
            self._first_config = config
        for name, result in results.items():
            count = _differences(self._first[name], result)
            if count and not self._has_warned and "run-autotune" not in self._settings.wanted.ignored_codes:
                self._warn(
                    "two configurations give different results, "
                    f"in {count:,} of the {result.numel():,} values of {name}",
                    config,
                )

    def _warn(self, message: str, config: Any) -> None:
        function = self._tuner.fn
        while not isinstance(function, JITFunction):
            function = function.fn
        code = function.fn.__code__
        notes = [f"one is {self._first_config}", f"the other is {config}"]
        advice = ["if that memory is only a workspace, ignore run-autotune"]
        text = linecache.getline(code.co_filename, code.co_firstlineno).rstrip()
        line = Line(code.co_filename, code.co_firstlineno, text, 1, 1)
        diagnostic = about_line(line, "run-autotune", message, notes=notes, help=advice)
        self._has_warned = True
        SUMMARY.hear(News(diagnostics=(diagnostic,)))
        warnings.warn(str(diagnostic), stacklevel=1)


def _differences(first: torch.Tensor, second: torch.Tensor) -> int:
    """How many values differ by more than rounding."""
    if first is second or not first.numel():
        return 0
    if not first.is_floating_point():
        return int(
            np.count_nonzero(
                first.reshape(-1, 1).view(torch.uint8).ne(second.reshape(-1, 1).view(torch.uint8)).any(1)
            )
        )
    a = first.double()
    largest = float(a.nan_to_num(0, 0, 0).abs().max())
    return int(
        (
            ~torch.isclose(a, second.double(), 0, _TOLERANCES[first.element_size()] * largest, equal_nan=True)
        ).sum()
    )


def checking_configs(configs: str, settings: Settings) -> AbstractContextManager[object]:
    """A library's subclass may have a `run` of its own. Its trials too start when it prunes."""
    choices = WeakKeyDictionary[Autotuner, dict[object, object]]()
    trials: dict[Autotuner, _Trials] = {}

    def prune(tuner: Autotuner, keywords: dict[str, Any]) -> list[Any]:
        trials[tuner] = _Trials(tuner, configs, settings)
        return trials[tuner].pruned(keywords)

    def bench(tuner: Autotuner, *args: Any, **keywords: Any) -> Any:
        return trials.setdefault(tuner, _Trials(tuner, configs, settings)).bench(*args, **keywords)

    def run(tuner: Autotuner, *args: Any, **keywords: Any) -> Any:
        try:
            with patch.multiple(tuner, cache=choices.setdefault(tuner, {}), cache_results=False):
                return _RUN(tuner, *args, **keywords)
        finally:
            trials.pop(tuner, None)

    return patch.multiple(Autotuner, run=run, prune_configs=prune, _bench=bench)
