"""Make the manual's screenshots and its animation from the sample, in a real napari window.

    python -m docs.make_pictures [NAME ...]

With no display, put `xvfb-run -a -s "-screen 0 1600x1000x24"` before that.
"""

import argparse
import io
import itertools
import shutil
import tempfile
from pathlib import Path

import napari
import numpy as np
import tifffile
from PIL import Image, ImageDraw, ImageFont
from qtpy.QtCore import QBuffer

import napari_aam as aam
from benchmarks.harness.window import pause
from benchmarks.inputs.sequences import moving_object
from napari_aam.gui.exchange.exporting import ExportDialog
from napari_aam.gui.exchange.importing import ImportDialog
from napari_aam.gui.launch import open_panels
from napari_aam.gui.samples import copy_part, copy_sample, sample_folder
from napari_aam.gui.style import LayerName
from napari_aam.gui.warming import is_compiling
from napari_aam.gui.workspace import workspace_of
from napari_aam.images.edges import edge_path
from napari_aam.images.pyramid import Pyramid

PICTURES = Path(__file__).parent / "pictures"
WINDOW_SIZE = (1366, 768)
ANIMATION_WIDTH = 960


class Window:
    """napari with the panels, and a scratch `folder` for one scene."""

    def __init__(self, folder):
        self.folder, self.viewer = folder, napari.Viewer(title="napari-aam")
        self.viewer.window.resize(*WINDOW_SIZE)
        open_panels(self.viewer)
        self.panels = {name.split()[0]: panel for name, panel in self.viewer.window.dock_widgets.items()}
        self.workspace = workspace_of(self.viewer)
        self.wait()

    def wait(self):
        """Until nothing has run for several checks in a row, since one job often starts the next."""
        idle = 0
        while idle < 5:
            pause(0.1)
            session = self.workspace.session
            busy = is_compiling() or any(panel.status.busy for panel in self.panels.values())
            idle = 0 if busy or (session and session.tasks.busy) else idle + 1
        if errors := [panel.status.text for panel in self.panels.values() if panel.status.failed]:
            raise RuntimeError(errors)

    def do(self, action, *arguments):
        action(*arguments)
        self.wait()

    def front(self, name):
        self.do(self.panels[name].parent().raise_)
        return self.panels[name]

    def label(self, folder):
        """Open `folder` in the Label panel, and return the panel's editor."""
        self.do(self.panels["Label"].open_folder, folder)
        return self.panels["Label"].editor

    def demo(self):
        copy_sample(self.folder / "wings")
        return self.label(self.folder / "wings")

    def fit_panel(self, image):
        labels = training_labels()
        self.workspace.set_labels(labels, "train")
        self.workspace.set_model(aam.train(labels.images, labels.shapes, scheme=labels.scheme), "wings.aam")
        panel = self.front("Fit")
        self.do(panel.open_image, image)
        return panel

    def screenshot(self, dialog=None):
        pause(1)  # Layers and plots are drawn a moment after their job has ended.
        if dialog is None:
            return Image.fromarray(self.viewer.screenshot(canvas_only=False, flash=False)).convert("RGB")
        dialog.grab().save(buffer := QBuffer(), "PNG")
        return Image.open(io.BytesIO(bytes(buffer.data()))).convert("RGB")

    def show_dialog(self, dialog):
        """A screenshot of `dialog`, once it has done its own work."""
        dialog.show()
        while dialog.status.busy:
            pause(0.1)
        return self.screenshot(dialog)

    def close(self):
        self.panels["Label"].close_project()
        self.viewer.close()


def training_labels():
    return aam.read_landmarks(sample_folder() / "train")


def true_shape(session):
    """The sample's own landmarks for the wing that is on screen."""
    labels = aam.read_landmarks(sample_folder() / "test")
    return labels.shapes[[Path(image).name for image in labels.images].index(Path(session.key.path).name)]


def labelling_loop(window):
    """Frames, each with its time in milliseconds, of labelling a folder from nothing."""
    copy_part("test", window.folder, ["*.pts"])
    editor, frames = window.label(window.folder / "test"), []
    session = editor.session

    def record(caption, milliseconds):
        frames.append((captioned(window.screenshot(), caption), milliseconds))

    for points in np.array_split(true_shape(session), 4):
        for point in points:
            session.click(point)
        record("1. Click the landmarks of the first image, and press Enter.", 700)
    for _ in range(2):
        window.do(session.accept)
        record("2. The model learns, and proposes them on the next image.", 1800)
        worst = int(np.linalg.norm(session.shape - true_shape(session), axis=1).argmax())
        window.do(editor.select_landmark, worst)
        record("3. Drag any point that is out of place, and press Enter.", 900)
        window.do(session.place, worst, true_shape(session)[worst])
        record("3. Drag any point that is out of place, and press Enter.", 1200)
    window.do(session.accept)
    window.do(editor.bulk.fit_all)
    record("4. Fit all proposes on the rest, and shows the worst first.", 3000)
    return frames


def captioned(picture, caption):
    picture = picture.resize((ANIMATION_WIDTH, ANIMATION_WIDTH * picture.height // picture.width))
    framed = Image.new("RGB", (picture.width, picture.height + 40), "white")
    framed.paste(picture, (0, 40))
    ImageDraw.Draw(framed).text((12, 20), caption, "black", ImageFont.load_default(22), anchor="lm")
    return framed


def label(window):
    window.demo()
    return window.screenshot()


def gallery(window):
    editor = window.demo()
    window.do(editor.bulk.fit_all)
    window.do(editor.show_gallery)
    return window.screenshot(editor.gallery)


def review(window):
    editor = window.demo()
    window.do(editor.bulk.fit_all)
    window.do(editor.morphometry.grid.begin)
    return window.screenshot(editor.morphometry.grid)


def objects(window):
    copy_part("trays", window.folder)
    editor = window.label(window.folder / "trays")
    labels = training_labels()
    window.do(editor.session.use_model, aam.train(labels.images, labels.shapes, scheme=labels.scheme))
    window.do(editor.session.objects.set_several, True)
    window.do(editor.bulk.fit_all)
    return window.screenshot()


def outlines(window):
    copy_part("test", window.folder, ["*.pts"])
    session = window.label(window.folder / "test").session
    margin, image = true_shape(session)[1:6], Pyramid(session.pixels)
    for point in margin:
        session.click(point)
    path = np.vstack([edge_path(image, *ends) for ends in itertools.pairwise(margin)])
    window.do(session.curves.add, "margin", path, 24, False, list(range(len(margin))))
    window.do(session.accept)
    window.viewer.layers[LayerName.NAMES].visible = False
    return window.screenshot()


def measurements(window):
    session = window.demo().session
    names = session.landmarks.names
    for measurement in (
        aam.Measurement("length", "distance", [names[0], names[3]]),
        aam.Measurement("spread", "angle", [names[1], names[13], names[5]]),
    ):
        window.do(session.edit.set_landmarks, "measure", session.landmarks.measuring(measurement))
    window.viewer.layers[LayerName.NAMES].visible = False
    return window.screenshot()


def tracking(window):
    labels = aam.read_landmarks(sample_folder() / "test")
    frames, shapes = moving_object(aam.read_image(labels.images[0]), labels.shapes[0], 60, range(30, 36))
    tifffile.imwrite(window.folder / "wing.tif", frames)
    editor = window.label(window.folder)
    window.do(editor.session.navigator.go_to_frame, 0)
    for point in shapes[0]:
        editor.session.click(point)
    window.do(editor.session.accept)
    window.do(editor.bulk.track)
    window.do(editor.session.navigator.go_to_frame, 42)
    return window.screenshot()


def importing(window):
    copy_part("trays", window.folder)
    table = shutil.copyfile(sample_folder() / "trays.csv", window.folder / "trays.csv")
    return window.show_dialog(ImportDialog(window.panels["Label"], table))


def exporting(window):
    dialog = ExportDialog(window.panels["Label"], training_labels(), window.folder)
    dialog.path.setText("wings.tps")
    return window.show_dialog(dialog)


def fit(window):
    panel = window.fit_panel(sample_folder() / "test/wing_32.jpg")
    window.do(panel.fit)
    panel.display.picture.value = "Residual"
    window.do(panel.steps_section.expand)
    return window.screenshot()


def model(window):
    window.workspace.set_labels(training_labels(), "train")
    panel = window.front("Model")
    window.do(panel.train)
    window.do(panel.modes_section.expand)
    panel.modes.sliders[0].value = 2
    return window.screenshot()


def occlusion(window):
    image = aam.read_image(sample_folder() / "test/wing_31.jpg").copy()
    image[100:200, 180:260] = 0
    Image.fromarray(image).save(window.folder / "covered.png")
    panel = window.fit_panel(window.folder / "covered.png")
    panel.options.robust.value = True
    window.do(panel.fit)
    return window.screenshot()


def reconstruct(window):
    window.fit_panel(sample_folder() / "test/wing_31.jpg")
    panel = window.front("Reconstruct")
    panel.source.value = "Project"
    window.do(panel.train)
    window.do(panel.drop_block)
    window.do(panel.reconstruct)
    return window.screenshot()


def evaluate(window):
    editor = window.demo()
    session = editor.session
    # Two landmarks of a labelled wing are exchanged, so that the audit has something to find.
    window.do(session.navigator.go, next(key for key in session.project.keys if "wing_07" in key.path))
    window.do(session.edit.place_many, {6: session.shape[7].copy(), 7: session.shape[6].copy()})
    panel = window.front("Evaluate")
    window.do(panel.evaluate)
    panel.report_view.section.value = "suspects"
    window.do(panel.report_view.choose, 0)
    return window.screenshot()


SCREENSHOTS = (label, gallery, review, objects, outlines, measurements, tracking, importing, exporting)
SCREENSHOTS += (fit, model, occlusion, reconstruct, evaluate)
SCENES = {scene.__name__: scene for scene in (labelling_loop, *SCREENSHOTS)}


def make(name):
    with tempfile.TemporaryDirectory() as scratch:
        window = Window(Path(scratch))
        try:
            result = SCENES[name](window)
        finally:
            window.close()
    path = PICTURES / f"{name.replace('_', '-')}.webp"
    if isinstance(result, list):
        (first, *rest), times = zip(*result, strict=True)
        first.save(path, save_all=True, append_images=rest, duration=list(times), loop=0, quality=75)
    else:
        result.save(path, quality=88)
    print(f"{path.name}: {path.stat().st_size // 1000} kB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m docs.make_pictures", description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(SCENES)}; all by default")
    names = parser.parse_args().names or SCENES
    if unknown := set(names) - set(SCENES):
        parser.error(f"there is no picture {', '.join(sorted(unknown))}")
    PICTURES.mkdir(exist_ok=True)
    for name in names:
        make(name)
