"""The command line. A command's module imports the work inside its function, so that --help is quick."""

import sys
from collections.abc import Sequence
from contextlib import nullcontext
from importlib import import_module
from pathlib import Path

import typer

from napari_aam.cli.console import escape_unprintable, reporting_errors
from napari_aam.cli.process import own_process

# Each is a module here with a function `command`, in the order of the help.
COMMANDS = (
    "open",
    "train",
    "fit",
    "evaluate",
    "convert",
    "measure",
    "reconstruct",
    "restore",
)

_HELP = """Landmark images with Active Appearance Models.

With no command, `napari-aam [FOLDER]` opens napari, and `napari-aam --demo` opens a copy of the sample set.
"""


def main(arguments: Sequence[str] | None = None) -> None:
    with own_process(sys.argv[1:]) if arguments is None else nullcontext():
        _run(list(sys.argv[1:] if arguments is None else arguments))


def _run(arguments: list[str]) -> None:
    escape_unprintable()
    app = typer.Typer(
        help=_HELP,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    for name in COMMANDS:
        module = import_module(f"{__name__}.{name}")
        # An epilog may need slow imports, so only that of the chosen command is made.
        epilog = module.epilog() if arguments[:1] == [name] and hasattr(module, "epilog") else None
        app.command(name, epilog=epilog)(module.command)
    with reporting_errors():
        if arguments[:1] == ["--version"]:
            from importlib.metadata import version

            typer.echo(f"napari-aam {version('napari-aam')}")
        else:
            app(_with_command(arguments), prog_name="napari-aam")


def _with_command(arguments: list[str]) -> list[str]:
    """`arguments`, with "open" before them if they name no command."""
    first = arguments[0] if arguments else ""
    if first in (*COMMANDS, "-h", "--help"):
        return arguments
    if first and not first.startswith("-") and not Path(first).exists():
        raise ValueError(f"{first} is neither a folder nor a command ({', '.join(COMMANDS)}).")
    return ["open", *arguments]
