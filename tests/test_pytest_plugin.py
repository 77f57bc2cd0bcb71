"""pytest loads our plugin in projects that have never heard of it."""

import subprocess
import sys

import pytest

OWN_OPTION = "def pytest_addoption(parser):\n    parser.addoption('--emulate', default='nothing')\n"


def pytest_in(folder, *words):
    return subprocess.run(
        [sys.executable, "-m", "pytest", "-q", *words], cwd=folder, capture_output=True, text=True
    )


@pytest.mark.parametrize(("words", "value"), [([], "nothing"), (["--emulate=pixel"], "pixel")])
def test_another_project_keeps_its_option_and_its_marker(words, value, tmp_path):
    (tmp_path / "pytest.ini").write_text("[pytest]\nmarkers = emulate(device): a phone\n")
    (tmp_path / "conftest.py").write_text(OWN_OPTION)
    (tmp_path / "test_app.py").write_text(
        "import pytest\n@pytest.mark.emulate('pixel')\n"
        f"def test_it(request):\n    assert request.config.getoption('--emulate') == {value!r}\n"
    )
    assert "1 passed" in pytest_in(tmp_path, *words).stdout


def test_where_the_option_is_free_it_is_listed_and_a_wrong_target_is_named(tmp_path):
    assert "--emulate=SM" in pytest_in(tmp_path, "--help").stdout
    assert "no target 'hopper'" in pytest_in(tmp_path, "--emulate=hopper").stderr
