import io
import os
import shutil
import signal
import subprocess
import sys
import time

import av
import numpy as np
import pytest
import tifffile

import napari_aam as aam
from napari_aam.batch.chunks import ChunkFitter
from napari_aam.cli import console

# Qt and napari cannot be imported in this one.
PROGRAM = """
import sys
sys.modules.update(dict.fromkeys(["qtpy", "napari", "PyQt6", "PySide6"]))
from napari_aam.cli import main
main()
"""


@pytest.fixture
def fitted(monkeypatch):
    """The images that this process fits."""
    images, original = [], ChunkFitter.fit

    def spy(job, chunk):
        images.extend(target.image for target in chunk.targets)
        return original(job, chunk)

    monkeypatch.setattr(ChunkFitter, "fit", spy)
    return images


def test_a_batch_begins_without_the_slow_libraries_that_few_jobs_use():
    code = "import sys, napari_aam.batch.output; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"scipy.optimize", "scipy.spatial", "urllib.request"} & set(loaded.split())


@pytest.mark.skipif(os.name != "posix", reason="sends signals to a process group")
@pytest.mark.parametrize(("stop", "status"), [("SIGINT", 130), ("SIGKILL", -9)])
def test_a_stopped_run_resumes_to_the_same_file(fit, model_file, many, fitted, stop, status):
    output, journal = many.with_name(f"{stop}.csv"), many.with_name(f"{stop}.csv.partial")
    command = [sys.executable, "-c", PROGRAM, "fit", model_file, many, "-o", output, "--workers", "2"]
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True)
    while process.poll() is None and not (journal.exists() and journal.stat().st_size):
        time.sleep(0.005)
    time.sleep(0.02)
    # Ctrl-C reaches the workers too, and a kill does not.
    (os.killpg if stop == "SIGINT" else os.kill)(process.pid, getattr(signal, stop))
    errors = process.communicate(timeout=60)[1]  # This ends only when the workers have too.
    assert process.returncode == status, errors
    assert "Traceback" not in errors
    assert not output.exists()
    kept = len(aam.read_landmarks(journal))
    with journal.open("a") as stream:
        stream.write("half a li")
    assert fit(many, "-o", output, "--workers", 1) == 0
    assert len(fitted) == 96 - kept < 96
    assert output.read_text() == many.with_name("alone.csv").read_text()
    assert not journal.exists()


def test_unreadable_images_are_listed_and_only_what_changed_is_fitted_again(fit, folder, wings, capsys):
    output = folder.with_name("out.csv")
    (folder / "a.png").write_bytes(b"not an image")
    (folder / "b.jpg").write_bytes((folder / "wing_31.jpg").read_bytes()[:900])
    assert fit(folder, "-o", output) == 1
    said = capsys.readouterr()
    assert "Fitted 4 of 6" in said.out
    assert all(f"Cannot read {folder / name}" in said.err for name in ("a.png", "b.jpg"))
    assert len(aam.read_landmarks(output)) == 4
    (folder / "a.png").unlink()
    for name in ("b.jpg", "wing_31.jpg"):
        shutil.copy(wings.images[5], folder / name)
    assert fit(folder, "-o", output, "--overwrite") == 0
    assert "Resuming: 3 of 5" in capsys.readouterr().err
    assert abs(aam.read_landmarks(output).shapes - wings.shapes[[5, 5, 1, 2, 3]]).mean() < 2


def test_files_of_one_size_and_time_that_change_names_are_fitted_again(fit, wings, tmp_path, capsys):
    folder, output = tmp_path / "images", tmp_path / "out.csv"
    folder.mkdir()
    for name, image in zip("abc", wings.images, strict=False):
        tifffile.imwrite(folder / f"{name}.tif", aam.read_image(image))
        os.utime(folder / f"{name}.tif", (10**9, 10**9))
    assert len({file.stat().st_size for file in folder.iterdir()}) == 1
    (folder / "d.png").write_bytes(b"not an image")
    assert fit(folder, "-o", output) == 1
    (folder / "d.png").unlink()
    for old, new in ("ax", "ba", "xb"):
        (folder / f"{old}.tif").rename(folder / f"{new}.tif")
    assert fit(folder, "-o", output, "--overwrite") == 0
    assert "Resuming: 1 of 3" in capsys.readouterr().err
    assert abs(aam.read_landmarks(output).shapes - wings.shapes[[1, 0, 2]]).mean() < 2


def test_unfinished_work_with_other_options_is_neither_mixed_in_nor_lost(fit, folder, capsys):
    output = folder.with_name("out.csv")
    (folder / "a.png").write_bytes(b"")
    fit(folder, "-o", output)
    output.unlink()
    before = folder.with_name("out.csv.partial").read_bytes()
    assert fit(folder, "-o", output, "--iterations", 1) == 1
    assert "other options" in capsys.readouterr().err
    assert folder.with_name("out.csv.partial").read_bytes() == before
    fit(folder, "-o", output, "--iterations", 1, "--overwrite")
    assert "Resuming" not in capsys.readouterr().err
    assert output.exists()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_name_in_another_encoding_does_not_stop_the_writing(fit, folder, monkeypatch):
    monkeypatch.setattr(sys, "stderr", io.StringIO())
    (folder / "wing_31.jpg").rename(folder / os.fsdecode(b"caf\xe9.jpg"))
    assert fit(folder, "-o", folder / "out.csv") == 1
    assert "Rename it" in sys.stderr.getvalue()
    assert len(aam.read_landmarks(folder / "out.csv")) == 3


def test_a_list_keeps_its_order_and_names_what_is_missing(fit, folder, wings, capsys, monkeypatch):
    monkeypatch.setattr(console, "LOG_EVERY", 0)
    lines = ["# to do", '"wing_33.jpg"', "", "gone.jpg", str(folder / "wing_31.jpg")]
    (folder / "list.txt").write_bytes("\r\n".join(lines).encode("utf-16"))
    assert fit(folder / "list.txt", "-o", folder / "out.tps") == 1
    errors = capsys.readouterr().err
    assert "gone.jpg" in errors
    assert "Fitting: 3 of 3, 0:00:00 left" in errors
    assert abs(aam.read_landmarks(folder / "out.tps").shapes - wings.shapes[[2, 0]]).mean() < 2


@pytest.mark.parametrize("track", [[], ["--no-track"]])
def test_every_frame_of_a_video_has_a_row(fit, wings, tmp_path, track):
    image = aam.read_image(wings.images[0])
    with av.open(tmp_path / "clip.mp4", "w") as container:
        stream = container.add_stream("libx264", 25, width=image.shape[1], height=image.shape[0])
        for frame in range(5):
            pixels = np.roll(np.atleast_3d(image), 3 * frame, axis=1) * np.ones(3, np.uint8)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels)))
        container.mux(stream.encode())
    assert fit(tmp_path, "-o", tmp_path / "out.csv", *track) == 0
    labels = aam.read_landmarks(tmp_path / "out.csv")
    assert [image.frame for image in labels.images] == [0, 1, 2, 3, 4]
    assert abs(labels.shapes - wings.shapes[0] - np.outer(range(5), [0, 3])[:, None]).mean() < 1.5


@pytest.mark.parametrize("metadata", [{"axes": "CYX"}, None], ids=["channels", "plain pages"])
def test_a_channel_is_chosen_as_in_training(fit, wings, tmp_path, metadata):
    grey = np.atleast_3d(aam.read_image(wings.images[0])).mean(axis=2).astype(np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", np.stack([0 * grey, grey]), metadata=metadata)
    assert fit(tmp_path / "a.tif", "--channel", 1, "-o", tmp_path / "out.csv") == 0
    assert abs(aam.read_landmarks(tmp_path / "out.csv").shapes - wings.shapes[:1]).max() < 6


def test_starts_are_read_with_the_reading_options(fit, folder, wings):
    rows = [f"wing_31.jpg,{','.join(map(str, wings.shapes[0].ravel()))}"]
    (folder / "starts.csv").write_text("\n".join(rows))
    arguments = folder / "wing_31.jpg", "--starts", folder / "starts.csv", "--axes", "yx", "--y", "down"
    assert fit(*arguments, "--fitter", "poic", "--iterations", 0, "-o", folder / "out.csv") == 0
    assert abs(aam.read_landmarks(folder / "out.csv").shapes - wings.shapes[0]).mean() < 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "either -o OUT or --project"),
        (["-o", "one.pts"], "holds one object"),
        (["-o", "out.xyz"], "No format"),
        (["-o", "nowhere/out.csv"], "no folder"),
        (["-o", "out.csv", "--fitter", "best"], "must be one of"),
        (["-o", "out.csv", "--y", "up"], "--y says how to read --starts"),
    ],
)
def test_mistakes_are_refused_before_any_fit(fit, folder, fitted, capsys, monkeypatch, arguments, message):
    monkeypatch.chdir(folder)
    assert fit(folder, *arguments) == 1
    assert message in capsys.readouterr().err
    assert not fitted
