import subprocess
import sys

import pytest

from napari_aam.cli import main


@pytest.fixture
def launched(monkeypatch):
    calls = []
    monkeypatch.setattr("napari_aam.gui.launch.launch", lambda path, demo: calls.append((path, demo)))
    return calls


def status(*arguments):
    with pytest.raises(SystemExit) as ending:
        main(list(map(str, arguments)))
    return ending.value.code


def test_with_no_command_the_viewer_opens(launched, tmp_path):
    assert [status(), status(tmp_path), status("--demo")] == [0, 0, 0]
    assert launched == [(None, False), (tmp_path, False), (None, True)]


def test_a_mistyped_command_opens_nothing(launched, capsys):
    assert status("trian") == 1
    assert "trian is neither a folder nor a command" in capsys.readouterr().err
    assert not launched


def test_help_imports_nothing_heavy():
    script = (
        "import atexit, sys; from napari_aam.cli import main\n"
        "atexit.register(lambda: print({'numpy', 'numba', 'napari', 'qtpy'} & set(sys.modules)))\n"
        "main(['--help'])"
    )
    lines = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout.splitlines()
    assert lines[0].startswith("Usage: napari-aam")
    assert lines[-1] == "set()"
