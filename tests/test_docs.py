"""The manual's examples run, and its generated pages are current."""

import re
import shlex

import pytest
from generate_reference import pages
from sketches import module, protocol_examples, warnings
from support import ROOT, diagnose, run

from nvptx_isel.compiler.errata.kinds import KINDS, KINDS_OF_THE_OPTIMISER

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(language):
    found = (
        (page, text)
        for page in PAGES
        for text in re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.S)
    )
    return [pytest.param(text, id=page.stem) for page, text in found]


def test_the_reference_pages_are_current():
    on_disk = {path: path.read_text("utf-8") for path in (ROOT / "docs" / "reference").rglob("*.md")}
    assert on_disk == pages(), "run tools/generate_reference.py"


@pytest.mark.parametrize("block", blocks("console"))
def test_a_command_prints_what_is_shown(block):
    """A line that is only an ellipsis stands for any lines."""
    command, _, shown = block.partition("\n")
    result = run(*shlex.split(command.removeprefix("$ nvptx-isel ")), cwd=ROOT)
    pattern = "(?:.*\n)*".join(map(re.escape, re.split(r"^…\n", shown, flags=re.M)))
    assert re.fullmatch(pattern, result.stderr + result.stdout), result.stderr + result.stdout


@pytest.mark.parametrize("block", blocks("python"))
def test_python_examples_meet_their_own_assertions(block, monkeypatch):
    monkeypatch.chdir(ROOT)
    assert "\nassert " in block
    exec(block, {})


@pytest.mark.parametrize("code", protocol_examples())
def test_a_broken_kernel_gets_its_warning_and_the_mended_one_none(code, snapshot):
    broken, mended = protocol_examples()[code]
    (warning,) = diagnose(module(broken), "sm_90a", ignore=())
    assert (warning.code, warnings(mended)) == (code, [])
    assert f"{warning.line}: {warning.message}\n{warning.help[0]}" == snapshot


def test_the_page_of_errata_has_every_kind():
    page = (ROOT / "docs" / "errata.md").read_text("utf-8")
    assert set(re.findall(r"^\| `([\w-]+)` \|", page, re.M)) == {*KINDS, *KINDS_OF_THE_OPTIMISER}


def test_the_how_to_shows_the_real_tables():
    for path in (ROOT / "docs" / "examples" / "tables").rglob("*.toml"):
        assert path.read_text() in (ROOT / "docs" / "own-tables.md").read_text("utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([\w./-]+)#?([\w-]*)\)", page.read_text("utf-8")):
        headings = re.findall(r"^#+ (.*)", (page.parent / file).read_text("utf-8"), re.M)
        assert anchor in ["", *(heading.lower().replace(" ", "-") for heading in headings)], (file, anchor)
