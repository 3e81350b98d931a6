"""Each feature through Python and the commands. A method prepares, and returns the work to time."""

import subprocess
from functools import partial

import numpy as np

import napari_aam as aam
from benchmarks.harness.commands import COMMAND

FOLDS = 2


class Python:
    def read(self, job):
        return partial(aam.read_landmarks, job.table)

    def write(self, job):
        return partial(aam.write_landmarks, job.labels, job.new("labels.tps"))

    def train(self, job):
        return partial(aam.train, job.paths, job.shapes)

    def fit(self, job, robust=False):
        model = job.model
        return lambda: model.fit(job.unseen, robust=robust).score

    def fit_many(self, job):
        model, frames = job.model, aam.frames_of(job.stack_file)
        return lambda: [fit.score for fit in model.fit_many(frames)]

    def robust_fit(self, job):
        return self.fit(job, robust=True)

    def correct(self, job):
        pixels = aam.read_image(job.unseen)
        return partial(job.model.correct, pixels, job.model.fit(pixels), {0: job.truth[0]})

    def view(self, job):
        return job.model.fit(job.unseen).view

    def reconstruct(self, job):
        return lambda: aam.FastRobustPCA.train(job.paths).reconstruct(job.unseen).mask

    def evaluate(self, job):
        return lambda: str(aam.Report(aam.evaluate(job.labels, folds=FOLDS)))

    def track(self, job):
        return partial(aam.track, job.model, job.film_file)

    def find(self, job):
        return partial(job.model.find, job.tray)

    def trace(self, job):
        pixels = aam.read_image(job.unseen)
        middle, turns = len(pixels) / 2, np.linspace(0, 2 * np.pi, len(job.truth), endpoint=False)
        disc = np.hypot(*(np.indices(pixels.shape[:2]) - middle)) < 0.8 * middle
        clicks = middle + 0.8 * middle * np.column_stack([np.sin(turns), np.cos(turns)])
        return partial(aam.trace_edge, pixels // 2 + np.uint8(127) * disc[..., None], clicks, closed=True)

    def outline(self, job):
        model = job.outline_model
        return lambda: model.fit(job.unseen).score

    def measure(self, job):
        labels, target = job.outlined, job.new("table.csv")
        return lambda: aam.measure(labels).save(target)

    def masks(self, job):
        return partial(aam.write_landmarks, job.outlined, job.new("masks"), "masks")

    def geomorph(self, job):
        return partial(aam.write_landmarks, job.outlined, job.new("geomorph"), "geomorph")

    def open(self, job):
        folder = job.unlabelled()
        return lambda: aam.Session(aam.Project(folder)).close()

    def accept(self, job):
        session = aam.Session(aam.Project(job.unlabelled()))
        session.use_model(job.model)
        session.assistant.propose()

        def work():
            session.accept()
            session.close()

        return work


class CommandLine:
    """Each time includes starting Python. Reading labels is part of writing them."""

    def write(self, job):
        return _command("convert", job.table, job.new("labels.tps"))

    def train(self, job):
        return _command("train", job.table, "-o", job.new("model.aam"))

    def fit(self, job):
        return _fit(job, job.unseen)

    def fit_many(self, job):
        return _fit(job, job.stack_file, "--no-track")

    def robust_fit(self, job):
        return _fit(job, job.unseen, "--robust")

    def reconstruct(self, job):
        return _command("reconstruct", job.pictures, job.unseen, "-o", job.new("results"))

    def evaluate(self, job):
        return _command("evaluate", job.table, "--folds", FOLDS)

    def track(self, job):
        return _fit(job, job.film_file, "--track")

    def find(self, job):
        return _fit(job, job.tray, "--several")

    def outline(self, job):
        return _fit(job, job.unseen, model=job.outline_model_file)

    def measure(self, job):
        return _command("measure", job.outlined_project, "-o", job.new("table.csv"))

    def masks(self, job):
        return _command("convert", job.outlined_project, job.new("masks"), "--to", "masks")

    def geomorph(self, job):
        return _command("convert", job.outlined_project, job.new("geomorph"), "--to", "geomorph")


def _fit(job, *arguments, model=None):
    return _command("fit", model or job.model_file, *arguments, "--workers", 1, "-o", job.new("fitted.csv"))


def _command(*arguments):
    def work():
        finished = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True)
        if finished.returncode:
            raise RuntimeError(finished.stderr)

    return work
