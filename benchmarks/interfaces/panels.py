"""Each feature of the `features` benchmark through the panels, until the window shows the result."""

import gc

import napari

from benchmarks.harness.window import pause, settle
from benchmarks.interfaces.scripted import FOLDS
from napari_aam.gui.exchange.exporting import ExportDialog
from napari_aam.gui.exchange.importing import ImportDialog
from napari_aam.gui.launch import open_panels
from napari_aam.gui.warming import is_compiling
from napari_aam.gui.workspace import workspace_of
from napari_aam.project.records import Status


class Panels:
    """A method prepares, and returns the work."""

    def __init__(self):
        self.viewer = napari.Viewer()
        self.viewer.window.resize(1366, 768)
        open_panels(self.viewer)
        self.panels = {name.split()[0]: panel for name, panel in self.viewer.window.dock_widgets.items()}
        self.workspace = workspace_of(self.viewer)
        pause(0.5)
        while is_compiling():
            pause(0.1)
        gc.freeze()  # As the launcher does.

    def close(self):
        self.panels["Label"].close_project()
        self.viewer.close()

    def read(self, job):
        panel = self._front("Label")

        def work():
            dialog = ImportDialog(panel, job.table)
            dialog.show()
            _finish(dialog)
            assert dialog.labels, dialog.status.text
            dialog.accept()

        return work

    def write(self, job):
        return self._export(job, job.labels, "tps")

    def train(self, job):
        panel = self._front("Model")
        self.workspace.set_labels(job.labels)
        return lambda: _finish(panel, panel.train)

    def fit(self, job, robust=False):
        panel = self._fit_panel(job, job.unseen, robust)
        return lambda: _finish(panel, panel.fit, lambda: panel.display.drawing.busy)

    def fit_many(self, job):
        panel = self._fit_panel(job, job.stack_file)
        return lambda: _finish(panel, panel.fit_stack)

    def robust_fit(self, job):
        return self.fit(job, robust=True)

    def correct(self, job):
        panel, session = self._proposal(job)
        return lambda: _finish(
            panel, lambda: session.place(0, session.shape[0] + 2), lambda: "fit" in session.tasks
        )

    def view(self, job):
        self.fit(job)()
        display = (panel := self.panels["Fit"]).display
        return lambda: _finish(
            panel, lambda: setattr(display.picture, "value", "Reconstruction"), lambda: display.drawing.busy
        )

    def reconstruct(self, job):
        self._fit_panel(job, job.unseen)
        panel = self.panels["Reconstruct"]
        panel.parent().raise_()
        panel.source.value = "Folder"

        def work():
            _finish(panel, lambda: panel.train(job.pictures))
            panel.reconstruct()
            settle(lambda: panel.status.busy)
            assert panel.status.text.startswith("FR-PCA"), panel.status.text

        return work

    def evaluate(self, job):
        panel = self._front("Evaluate")
        self.workspace.set_labels(job.labels)
        panel.form.folds.value = FOLDS
        return lambda: _finish(panel, panel.evaluate)

    def track(self, job):
        panel = self._fit_panel(job, job.film_file)
        return lambda: _finish(panel, panel.track)

    def find(self, job):
        panel = self._fit_panel(job, job.tray, several=True)
        return lambda: _finish(panel, panel.fit, lambda: panel.display.drawing.busy)

    def outline(self, job):
        work = self.fit(job)
        self.workspace.set_model(job.outline_model)
        return work

    def measure(self, job):
        panel, target = self._front("Label"), job.new("table.csv")
        _finish(panel, lambda: panel.open_folder(job.outlined_project))
        editor = panel.editor
        settle(lambda: editor.session.tasks.busy)

        def work():
            editor.morphometry.measurements.begin()
            editor.morphometry.measurements.save_table(target)
            settle(lambda: "measure" in editor.session.tasks)
            assert target.exists()

        return work

    def masks(self, job):
        return self._export(job, job.outlined, "masks")

    def geomorph(self, job):
        return self._export(job, job.outlined, "geomorph")

    def open(self, job):
        panel, folder = self._front("Label"), job.unlabelled()
        return lambda: _finish(
            panel, lambda: panel.open_folder(folder), lambda: panel.editor.session.pixels is None
        )

    def accept(self, job):
        panel, session = self._proposal(job)
        return lambda: _finish(
            panel,
            lambda: panel.editor.perform(session.accept),
            lambda: session.record.status is not Status.PROPOSED,
        )

    def _front(self, name):
        self.panels["Label"].close_project()
        self.viewer.layers.clear()
        self.panels[name].parent().raise_()
        pause(0.02)
        return self.panels[name]

    def _export(self, job, labels, format):
        panel, folder = self._front("Label"), job.new("export").parent

        def work():
            dialog = ExportDialog(panel, labels, folder)
            dialog.format.setCurrentIndex(dialog.format.findData(format))
            dialog.show()
            _finish(dialog)
            _finish(dialog, dialog.export_button.click)
            assert any(folder.iterdir())

        return work

    def _fit_panel(self, job, path, robust=False, several=None):
        panel = self._front("Fit")
        self.workspace.set_model(job.model)
        panel.options.robust.value, panel.display.picture.value = robust, "Image"
        panel.options.several.value = several
        _finish(panel, lambda: panel.open_image(path))
        pause(0.02)
        return panel

    def _proposal(self, job):
        self.open(job)()
        session = (panel := self.panels["Label"]).editor.session
        session.use_model(job.model)
        session.assistant.propose()
        settle(lambda: session.tasks.busy)
        return panel, session


def _finish(panel, action=lambda: None, busy=lambda: False):
    action()
    settle(lambda: panel.status.busy or (not panel.status.failed and busy()))
    assert not panel.status.failed, panel.status.text
