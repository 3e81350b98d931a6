from types import SimpleNamespace

import pytest
from labelling_kit import folder, mean_model, own_home  # noqa: F401

from napari_aam.labelling.session import Session
from napari_aam.labelling.tasks import run_now
from napari_aam.project.store import Project


class Held:
    """A runner that, while `holding`, does the work but keeps its result back until `release`."""

    def __init__(self):
        self.holding, self.waiting = False, []

    def __call__(self, work, then, failed):
        if not self.holding:
            return run_now(work, then, failed)
        result = work()
        self.waiting.append(deliver := lambda: then(result))
        return SimpleNamespace(cancel=lambda: self.waiting.remove(deliver))

    def release(self):
        self.holding = False
        while self.waiting:
            self.waiting.pop(0)()


@pytest.fixture
def runner():
    return Held()


@pytest.fixture
def session(folder, mean_model, runner):  # noqa: F811
    opened = Session(Project(folder), runner)
    opened.messages = []
    opened.said.connect(opened.messages.append)
    opened.failed.connect(lambda error: opened.messages.append(str(error)))
    yield opened
    opened.close()
