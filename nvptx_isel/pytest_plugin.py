"""`pytest --emulate=sm_90a,sm_100a`, and the marker `emulate`.

pytest loads this in every project that has the package, so the option and the marker are ours only where they
name a GPU. Nothing else loads until one of them is used.
"""

from collections.abc import Generator, Iterator
from contextlib import ExitStack
from itertools import pairwise

import pytest

_OPTION = "--emulate"
_FIXTURE = "emulated_target"
_MARKER = "emulate(*targets, **settings): run Triton kernels on the CPU"
_TARGETS = pytest.StashKey[list[str]]()


def _is_a_target(name: object) -> bool:
    return isinstance(name, str) and name.strip().lower().startswith("sm")


def _add_option(parser: pytest.Parser) -> None:
    about = "run Triton kernels on the CPU, for each of these targets"
    parser.getgroup("nvptx-isel").addoption(_OPTION, default="", metavar="SM[,SM...]", help=about)


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(
    early_config: pytest.Config, parser: pytest.Parser, args: list[str]
) -> Generator[None, object, object]:
    """A conftest may ask about the GPU as it is imported, or add an `--emulate` of its own."""
    words = [word for arg in args for word in arg.split("=", 1)]
    if any(word == _OPTION and _is_a_target(value) for word, value in pairwise(words)):
        _add_option(parser)
        known = parser.parse_known_args(args)
        early_config.known_args_namespace.file_or_dir = known.file_or_dir
        _start(early_config, known.emulate)
        return (yield)
    result = yield
    is_asked_for = _OPTION in words or early_config.known_args_namespace.help
    if is_asked_for and _OPTION in parser.parse_known_and_unknown_args([_OPTION, "0"])[1]:
        _add_option(parser)
        _start(early_config, parser.parse_known_args(args).emulate)
    return result


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", _MARKER)


def _start(config: pytest.Config, option: str) -> None:
    """Outside the tests themselves, the first target is active."""
    targets = list(dict.fromkeys(name.strip() for name in option.split(",") if name.strip()))
    if not targets:
        return
    from .diagnostics import UsageError
    from .triton import emulate

    config.stash[_TARGETS], stack = targets, ExitStack()
    config.add_cleanup(stack.close)
    try:
        for target in reversed(targets):
            stack.close()
            stack.enter_context(emulate(target, cuda=True))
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
    marker = _marker(request.node)
    targets = marker.args if marker and marker.args else request.config.stash.get(_TARGETS, [None])
    target = getattr(request, "param", targets[0])  # A unittest.TestCase takes no parameters.
    if target is None:
        yield None
        return
    from .triton import emulate

    with emulate(target, **{"cuda": True, **(marker.kwargs if marker else {})}):
        yield target
