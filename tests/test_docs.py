"""The manual's examples run, and the links, commands and modules that it names exist."""

import argparse
import json
import re
import shlex
import shutil
from importlib import import_module
from pathlib import Path

import pytest
import typer
from model_kit import SAMPLE, trained

import napari_aam as aam
from napari_aam.cli import COMMANDS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
MANUAL = "\n".join(page.read_text("utf-8") for page in PAGES)


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


PROGRAMS = {page.name: examples(page) for page in PAGES if examples(page)}
# Programs that follow the released manual must keep working, however its pages change.
RELEASED = json.loads((ROOT / "tests/released/v1/manual.json").read_text())
PROGRAMS |= {f"released {name}": code for name, code in RELEASED.items() if code != PROGRAMS.get(name)}


@pytest.mark.parametrize("page", PROGRAMS)
def test_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(SAMPLE, tmp_path / "wings")
    trained().save(tmp_path / "wings.aam")
    monkeypatch.chdir(tmp_path)
    names = {"aam": aam}
    for example in PROGRAMS[page]:
        exec(compile(example, page, "exec"), names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


def test_the_reference_names_everything_public():
    reference = (ROOT / "docs/python.md").read_text("utf-8")
    assert [name for name in aam.__all__ if not re.search(rf"[`.]{name}\b", reference)] == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []


def test_every_picture_is_shown():
    assert [
        file.name for file in ROOT.glob("docs/pictures/*") if f"pictures/{file.name})" not in MANUAL
    ] == []


def options_of(command):
    """Each option of a command, as the list of its spellings."""
    app = typer.Typer(add_completion=False)
    app.command()(import_module(f"napari_aam.cli.{command}").command)
    parameters = typer.main.get_command(app).params
    return [[*one.opts, *one.secondary_opts] for one in parameters if one.param_type_name == "option"]


@pytest.mark.parametrize("command", COMMANDS)
def test_the_manual_names_a_commands_options_and_uses_no_others(command):
    options, named = options_of(command), set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", MANUAL))
    assert [spellings for spellings in options if not named.intersection(spellings)] == []
    known = {spelling for spellings in options for spelling in spellings}
    for line in re.findall(rf"napari-aam {command} [^`#\n]*", MANUAL):
        assert set(re.findall(r" (--?[a-z][a-z-]*)", line)) <= known, line


def test_the_manuals_benchmark_commands_are_understood():
    commands = re.findall(r"python -m benchmarks ([a-z_]+)([^`]*)`", MANUAL)
    assert commands
    for name, arguments in commands:
        parser = argparse.ArgumentParser(name)
        parser.add_argument("--threads")
        import_module(f"benchmarks.{name}").arguments(parser)
        parser.parse_args(shlex.split(arguments))


def test_the_modules_that_the_manual_names_exist():
    files = [
        file.as_posix()
        for folder in ("src", "tests", "benchmarks")
        for file in ROOT.glob(f"{folder}/**/*.py")
    ]
    named = set(re.findall(r"`([a-z_/]+\.py)`", MANUAL))
    assert [name for name in named if not any(file.endswith(f"/{name}") for file in files)] == []
