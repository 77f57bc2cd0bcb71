"""`pytest --emulate=sm_90a,sm_100a`, and the marker `emulate`.

pytest loads this in every project that has the package, so the option and the marker are ours only where they
name a GPU. Nothing else loads until one of them is used.
"""

from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack
from itertools import pairwise
from typing import Any, NamedTuple

import pytest

_OPTION = "--emulate"
_FIXTURE = "emulated_target"
_MARKER = "emulate(*targets, **settings): run Triton kernels on the CPU"
_TARGETS = pytest.StashKey[list[str]]()
_HAS_EMULATED = pytest.StashKey[bool]()


def _truth(text: str) -> bool:
    return {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}[text.lower()]


class _Setting(NamedTuple):
    read: Callable[[str], object]
    about: str


_SETTINGS = {
    "seed": _Setting(int, "the schedule of threads"),
    "ignore": _Setting(
        lambda text: text.replace(",", " ").split(), "codes to turn off, each as CODE or CODE:FILE:LINE"
    ),
    "strict": _Setting(_truth, "warn of every practice"),
    "timeline": _Setting(str, "a file for the timeline of the last launch"),
    "configs": _Setting(str, "which of an autotuner's configurations run: all, sample or first"),
    "max_instructions": _Setting(int, "the budget of one launch"),
    "max_memory": _Setting(int, "the budget of one launch, in bytes"),
    "max_seconds": _Setting(float, "the budget of one test"),
}
"""The keywords of `emulate`. Each is the ini key `emulate_NAME`, and the option `--emulate-NAME`."""


def _is_a_target(name: object) -> bool:
    return isinstance(name, str) and name.strip().lower().startswith("sm")


def _option_of(name: str) -> str:
    return f"{_OPTION}-{name.replace('_', '-')}"


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("emulate_targets", "run Triton kernels on the CPU, for each of these targets")
    for name, setting in _SETTINGS.items():
        parser.addini(f"emulate_{name}", setting.about)


def _add_options(parser: pytest.Parser, wanted: Callable[[str], bool]) -> None:
    """Those that the project has not taken for its own."""
    group = parser.getgroup("nvptx-isel")
    about = "run Triton kernels on the CPU, for each of these targets"
    options: dict[str, dict[str, Any]] = {
        _OPTION: {"dest": "nvptx_isel_targets", "metavar": "SM[,SM...]", "help": about}
    }
    for name, setting in _SETTINGS.items():
        how = (
            {"action": "store_const", "const": "true"}
            if name == "strict"
            else {"metavar": name.split("_")[-1].upper()}
        )
        options[_option_of(name)] = {"dest": f"nvptx_isel_{name}", "help": setting.about, **how}
    for option, how in options.items():
        if wanted(option) and option in parser.parse_known_and_unknown_args([option, "0"])[1]:
            group.addoption(option, **how)


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(
    early_config: pytest.Config, parser: pytest.Parser, args: list[str]
) -> Generator[None, object, object]:
    """A conftest may import torch and ask about the GPU, or add an `--emulate` of its own."""
    words = [word for arg in args for word in arg.split("=", 1)]
    is_named = any(word == _OPTION and _is_a_target(value) for word, value in pairwise(words))
    if is_named or early_config.getini("emulate_targets"):
        _add_options(parser, lambda option: option in words and (option != _OPTION or is_named))
        known = parser.parse_known_args(args)
        early_config.known_args_namespace.file_or_dir = known.file_or_dir
        _start(early_config, known)
    result = yield
    _add_options(parser, lambda option: option in words or early_config.known_args_namespace.help)
    if _TARGETS not in early_config.stash:
        _start(early_config, parser.parse_known_args(args))
    return result


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", _MARKER)


def _settings(config: pytest.Config, options: object) -> dict[str, Any]:
    settings: dict[str, Any] = {"cuda": True}
    for name, setting in _SETTINGS.items():
        text = getattr(options, f"nvptx_isel_{name}", None) or config.getini(f"emulate_{name}")
        try:
            settings |= {name: setting.read(text)} if text else {}
        except (ValueError, KeyError):
            raise pytest.UsageError(f"{_option_of(name)} and emulate_{name} cannot be {text!r}") from None
    return settings


def _start(config: pytest.Config, options: object) -> None:
    """Outside the tests themselves, the first target is active."""
    names = getattr(options, "nvptx_isel_targets", None) or config.getini("emulate_targets")
    targets = list(dict.fromkeys(names.replace(",", " ").split()))
    if not targets:
        return
    from .diagnostics import UsageError
    from .triton import emulate

    config.stash[_TARGETS] = targets
    config.stash[_HAS_EMULATED] = True
    stack = ExitStack()
    config.add_cleanup(stack.close)
    settings = _settings(config, options)
    try:
        for target in targets:
            with emulate(target, **settings):
                pass  # Entering checks the target and the settings.
        settings.pop("max_seconds", None)
        stack.enter_context(emulate(targets[0], **settings))
    except UsageError as error:
        raise pytest.UsageError(str(error)) from None


def _marker(node: pytest.Item) -> pytest.Mark | None:
    """Ours names targets, or has only settings in a project that has no such marker of its own."""
    declared = [line for line in node.config.getini("markers") if line != _MARKER]
    is_shared = any(line.partition(":")[0].partition("(")[0].strip() == "emulate" for line in declared)
    for marker in node.iter_markers("emulate"):
        if any(map(_is_a_target, marker.args)) or not (marker.args or is_shared):
            return marker
    return None


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    marker = _marker(metafunc.definition)
    targets = marker.args if marker and marker.args else metafunc.config.stash.get(_TARGETS, [])
    if targets:
        metafunc.parametrize(_FIXTURE, targets, indirect=True)


@pytest.fixture(autouse=True, name=_FIXTURE)
def _emulated_target(request: pytest.FixtureRequest) -> Iterator[str | None]:
    """The target that the test runs on, or None."""
    config = request.config
    marker = _marker(request.node)
    targets = marker.args if marker and marker.args else config.stash.get(_TARGETS, [None])
    target = getattr(request, "param", targets[0])  # A unittest.TestCase takes no parameters.
    if target is None:
        yield None
        return
    from .triton import emulate

    config.stash[_HAS_EMULATED] = True
    with emulate(target, **{**_settings(config, config.option), **(marker.kwargs if marker else {})}):
        yield target


def pytest_sessionfinish(session: pytest.Session) -> None:
    """A worker of pytest-xdist hands its summary over."""
    config = session.config
    if _HAS_EMULATED in config.stash and hasattr(config, "workeroutput"):
        from .emulator.summary import SUMMARY

        config.workeroutput["nvptx_isel"] = SUMMARY.as_data()


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node: Any) -> None:
    if data := getattr(node, "workeroutput", {}).get("nvptx_isel"):
        from .emulator.summary import SUMMARY

        SUMMARY.merge(data)
        node.config.stash[_HAS_EMULATED] = True


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter, config: pytest.Config) -> None:
    if _HAS_EMULATED in config.stash and not config.option.collectonly:
        from .emulator.summary import SUMMARY

        terminalreporter.section("emulator")
        for line in SUMMARY.lines():
            terminalreporter.line(line)
