"""`pytest --emulate=sm_90a,sm_100a`, and the marker `emulate`.

Nothing else loads until one of them is used.
"""

from collections.abc import Iterator
from contextlib import ExitStack

import pytest

_FIXTURE = "emulated_target"
_TARGETS = pytest.StashKey[list[str]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    about = "run Triton kernels on the CPU, for each of these targets"
    parser.getgroup("nvptx-isel").addoption("--emulate", default="", metavar="SM[,SM...]", help=about)


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """A conftest may ask about the GPU as it is imported."""
    _start(early_config, early_config.known_args_namespace.emulate)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "emulate(*targets, **settings): run Triton kernels on the CPU")
    _start(config, config.getoption("emulate"))


def _start(config: pytest.Config, option: str) -> None:
    """Outside the tests themselves, the first target is active."""
    targets = list(dict.fromkeys(name.strip() for name in option.split(",") if name.strip()))
    if not targets or _TARGETS in config.stash:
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


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    marker = metafunc.definition.get_closest_marker("emulate")
    targets = marker.args if marker and marker.args else metafunc.config.stash.get(_TARGETS, [])
    if targets:
        metafunc.parametrize(_FIXTURE, targets, indirect=True)


@pytest.fixture(autouse=True, name=_FIXTURE)
def _emulated_target(request: pytest.FixtureRequest) -> Iterator[str | None]:
    """The target that the test runs on, or None."""
    marker = request.node.get_closest_marker("emulate")
    targets = marker.args if marker and marker.args else request.config.stash.get(_TARGETS, [None])
    target = getattr(request, "param", targets[0])  # A unittest.TestCase takes no parameters.
    if target is None:
        yield None
        return
    from .triton import emulate

    with emulate(target, **{"cuda": True, **(marker.kwargs if marker else {})}):
        yield target
