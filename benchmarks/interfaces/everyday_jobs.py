"""The jobs of the `everyday` benchmark: `python -P everyday_jobs.py JOB FOLDER [ARGUMENT]`.

It runs against whichever version is first on the path, so it uses only what release 0.1.0 has too. It
imports nothing before it is needed. Each job prints JSON. FOLDER has images, and labels.npz for them.
"""

import json
import os
import re
import sys
import time
from pathlib import Path

TOLERANCE = 0.02  # Of the object's size. The labeller moves a point that is further out.


def labels_of(folder):
    import numpy as np

    import napari_aam as aam

    stored = np.load(folder / "labels.npz")
    scheme = aam.Scheme.numbered(stored["shapes"].shape[1])
    return aam.Labels([folder / name for name in stored["names"]], stored["shapes"], scheme)


def confirm(project, labels, rows):
    from napari_aam.project.exchange import import_labels

    import_labels(project, labels.select(list(rows)))


def error(shapes, truth):
    """The mean distance, in percent of the object's size."""
    import numpy as np

    sizes = np.ptp(truth, axis=1).mean(axis=1)
    return 100 * float((np.linalg.norm(np.array(shapes) - truth, axis=2).mean(axis=1) / sizes).mean())


def load_kernels():
    import numpy as np

    import napari_aam as aam

    images = np.random.default_rng(0).integers(0, 256, (4, 200, 200, 3), np.uint8)
    shapes = 4 * np.array([[12, 12], [12, 36], [36, 24]]) + np.arange(24).reshape(4, 3, 2) % 5
    aam.train(images, shapes).fit(images[0], robust=True)


def retrain(folder, count):
    """The retraining at `count` confirmed images, which comes when a tenth of them are new."""
    import napari_aam as aam
    from napari_aam.labelling.learning import learn

    load_kernels()
    labels, project, count = labels_of(folder), aam.Project(folder), int(count)
    confirm(project, labels, range(count - count // 11))
    if Path(aam.__file__).with_name("images").joinpath("reduced.py").exists():
        learn(project)  # Release 0.1.0 keeps nothing from one training to the next.
    confirm(project, labels, range(count - count // 11, count))
    start = time.perf_counter()
    model = learn(project)[0].model
    seconds = time.perf_counter() - start
    fits = [model.fit(image).shape for image in labels.images[count:]]
    return {"seconds": seconds, "error": error(fits, labels.shapes[count:])}


def label(folder):
    """Correct and accept every image in turn."""
    import numpy as np

    import napari_aam as aam

    load_kernels()
    labels, proposals = labels_of(folder), {}
    rows = {path.name: row for row, path in enumerate(labels.images)}
    start = time.perf_counter()
    session = aam.Session(aam.Project(folder))
    for point in labels.shapes[rows[session.key.path]]:
        session.click(point)
    session.accept()
    for _ in labels.images[1:]:
        truth = labels.shapes[row := rows[session.key.path]]
        proposals[row] = session.shape
        while (gaps := np.linalg.norm(session.shape - truth, axis=1)).max() > TOLERANCE * np.ptp(
            truth, axis=0
        ).mean():
            session.place(int(gaps.argmax()), truth[gaps.argmax()])
        session.accept()
    session.close()
    seconds = time.perf_counter() - start
    return {"seconds": seconds, "error": error(list(proposals.values()), labels.shapes[list(proposals)])}


def fit_all(folder, count, after_enter=""):
    """Fit all with `count` images confirmed. `after_enter`, the last of them is confirmed just before."""
    from concurrent.futures import ThreadPoolExecutor

    import napari_aam as aam
    from napari_aam.labelling.bulk import fit_all
    from napari_aam.labelling.learning import learn

    load_kernels()
    labels, project, count = labels_of(folder), aam.Project(folder), int(count)
    confirm(project, labels, range(count - bool(after_enter)))
    proposer, start = learn(project)[0], time.perf_counter()
    with ThreadPoolExecutor(1) as background:
        if (
            after_enter
        ):  # The Label panel retrains in one thread, and its Fit all asks for a model in another.
            confirm(project, labels, [count - 1])
            background.submit(learn, project, proposer)
            proposer = learn(project, proposer)[0]
        assert fit_all(project, proposer)[0] == len(labels) - count
    seconds = time.perf_counter() - start
    records = {key.path: project.record(key) for key in project.keys}
    shapes = [records[path.name].shape(proposer.ids) for path in labels.images[count:]]
    return {"seconds": seconds, "error": error(shapes, labels.shapes[count:])}


def train_subspace(folder):
    import napari_aam as aam

    train, images = aam.FastRobustPCA.train, [aam.read_image(path) for path in labels_of(folder).images]
    start = time.perf_counter()
    train(images)
    return {"seconds": time.perf_counter() - start}


def compile_all(_):
    from napari_aam.aam.warmup import compile_kernels

    compile_kernels()
    load_kernels()
    return {}


def prepare(folder, count, model=""):
    """Confirm the last `count` images, and save their `model` if it is named."""
    import napari_aam as aam

    labels = labels_of(folder)
    rows = range(len(labels) - int(count), len(labels))
    with aam.Project(folder) as project:
        confirm(project, labels, rows)
    if model:
        aam.train(labels.images[rows.start :], labels.shapes[rows.start :]).save(folder / model)
    return {}


def launch(folder, until):
    """Open `folder`, and exit once an "image" or a "proposal" is painted. "bare" is napari alone."""
    import napari
    from qtpy.QtCore import QEvent, QObject, QTimer
    from qtpy.QtWidgets import QApplication

    def finish():
        print(json.dumps({"ended": time.time()}), flush=True)
        os._exit(0)

    class Watcher(QObject):
        def eventFilter(self, widget, event):
            kind = napari.layers.Points if until == "proposal" else napari.layers.Image
            if event.type() == QEvent.Type.Paint and any(
                isinstance(layer, kind) and len(layer.data) > 2 for layer in napari.current_viewer().layers
            ):
                QTimer.singleShot(0, finish)
            return False

    def run(loop=napari.run):
        watcher = Watcher()
        for widget in QApplication.allWidgets():
            if widget.inherits("QOpenGLWidget"):
                widget.installEventFilter(watcher)
                widget.window().showMaximized()
                widget.update()
        loop()

    if until == "bare":
        viewer = napari.Viewer()
        viewer.open(min(folder.glob("*.jpg")), plugin="napari")
        run()
    else:
        from napari_aam.cli import main

        napari.run, sys.argv[1:] = run, [str(folder)]
        main()


if __name__ == "__main__":
    job, folder, *rest = sys.argv[1:]
    if cores := os.environ.get("EVERYDAY_CORES"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(cores)])
    figures = globals()[job](Path(folder), *rest)
    # Unlike the peak that `resource` gives, this one is not inherited from the benchmark.
    megabytes = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 2**10
    print(json.dumps(figures | {"megabytes": megabytes}))
