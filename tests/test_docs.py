"""The manual's examples run as they stand, and its links lead somewhere."""

import doctest
import re
import shlex
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
from typer.main import get_command

import qrc_core
from dashboard.cli import app
from dashboard.lessons import lender_of, read_lesson

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts)
    for package in ("qrc_core", "dashboard")
    for path in sorted((ROOT / package).rglob("*.py"))
    if ">>> " in path.read_text("utf-8")
]


def blocks(page, language):
    """A block that needs an account or a cluster is marked "notest" after its language."""
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def pages_with(language):
    return [pytest.param(page, id=page.name) for page in PAGES if blocks(page, language)]


@pytest.mark.parametrize("page", pages_with("python"))
def test_python_examples_run_in_order(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(blocks(page, "python")), page.name, "exec"), {})
    assert capsys.readouterr().out


@pytest.mark.parametrize("page", pages_with("sh"))
def test_commands_use_options_that_exist(page, tmp_path, monkeypatch):
    """Many would run for minutes, serve for good or need an account, so they are only parsed."""
    monkeypatch.chdir(tmp_path)
    Path("my-lessons").mkdir()
    for line in "".join(blocks(page, "sh")).replace("\\\n", "").splitlines():
        words = shlex.split(line.removeprefix("python3 run.py "), comments=True)
        if words[:1] == ["qrc"]:
            command, words = get_command(app), words[1:]
            while hasattr(command, "commands"):
                command, words = command.commands[words[0]], words[1:]
            assert not command.make_context("qrc", words).args


def test_the_example_lesson_loads_and_every_plot_name_is_listed(tmp_path):
    page = ROOT / "docs" / "teaching.md"
    (path := tmp_path / "lesson.toml").write_text(blocks(page, "toml")[0], "utf-8")
    assert read_lesson(path).steps
    assert {name for name in lender_of() if f"`{name}`" not in page.read_text("utf-8")} == set()


def test_the_reference_lists_every_public_name():
    text = (ROOT / "docs" / "reference.md").read_text("utf-8")
    assert [name for name in qrc_core.__all__ if not re.search(rf"`{name}\b", text)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / (file or page.name)
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_docstring_examples(module):
    failed, attempted = doctest.testmod(import_module(module))
    assert attempted > failed == 0


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "dashboard.cli", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "reproduce" in result.stdout
    assert not re.findall(r"\| +(numba|panel|qiskit|numpy)$", result.stderr, re.M)
