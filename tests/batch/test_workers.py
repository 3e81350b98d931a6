"""Other processes give the same results as this one, even when some of them die."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from functools import wraps
from queue import SimpleQueue

import numpy as np
import pytest

import napari_aam as aam
from napari_aam.batch import cluster, cores
from napari_aam.batch.chunks import ChunkFitter, chunks_of
from napari_aam.batch.cores import SharedOut, on_cores
from napari_aam.batch.inputs import Target, images_to_fit
from napari_aam.batch.worker import Worker
from napari_aam.labelling import bulk
from napari_aam.labelling.proposer import Proposer

LOOPBACK = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def chunks_in(folder):
    return list(chunks_of([Target(image) for image in images_to_fit([folder]).images]))


def assert_as_alone(done, folder):
    shapes = [
        placed.shape for _, results in sorted(done, key=lambda one: one[0].first) for [placed] in results
    ]
    np.testing.assert_array_equal(shapes, aam.read_landmarks(folder.with_name("alone.csv")).shapes)


@pytest.fixture
def workers(monkeypatch):
    started = []
    monkeypatch.setattr(cores, "Worker", lambda: started.append(Worker()) or started[-1])
    return started


def test_calls_are_shared_out_and_come_back_when_the_worker_dies(workers):
    with closing(SharedOut(os.getpid, 1)) as call:
        assert call() == os.getpid()
        wait_until(lambda: call() != os.getpid())
        workers[0].close()
        assert (call(), len(workers)) == (os.getpid(), 1)


def test_what_a_worker_prints_is_no_answer():
    with closing(Worker()) as worker:
        worker.prepare(os.write)
        assert worker(1, b"noise") == 5


def test_fit_all_proposes_the_same_in_a_worker(model, folder, workers, monkeypatch):
    def fitted():
        bulk.fit_all(project, proposer)
        records = [project.record(key) for key in project.keys]
        project.undo()
        return records

    def in_worker(function, _):
        (worker := cores.Worker()).prepare(function)
        return worker

    with aam.Project(folder) as project:
        landmarks, ids = project.landmarks.merged(model.scheme)
        project.commit("name the landmarks", {}, landmarks)
        proposer = Proposer(model, tuple(ids))
        here = fitted()
        monkeypatch.setattr(cores, "SharedOut", in_worker)
        monkeypatch.setattr("napari_aam.batch.many.THREADS", 1)
        there = fitted()
    assert len(workers) == 1
    assert len(here) == 4
    # A kernel that has just been compiled may round otherwise than the same one from the cache.
    for ours, theirs in zip(here, there, strict=True):
        np.testing.assert_allclose(theirs.shape(ids), ours.shape(ids), atol=0.02)
        np.testing.assert_allclose(theirs.uncertainty(ids), ours.uncertainty(ids), atol=0.02)
        assert theirs.score == pytest.approx(ours.score, abs=1e-3)
        assert (theirs.status, theirs.verdict, theirs.trained_on) == (ours.status, ours.verdict, 14)


def test_a_local_worker_shares_the_work_and_its_death_loses_nothing(model, many, workers, monkeypatch):
    here, original, chunks = [], ChunkFitter.fit, chunks_in(many)
    noting = wraps(original)(lambda job, chunk: here.append(chunk) or original(job, chunk))
    monkeypatch.setattr(ChunkFitter, "fit", noting)
    queues, done = [], []
    monkeypatch.setattr(cores, "SimpleQueue", lambda: queues.append(SimpleQueue()) or queues[0])
    for outcome in on_cores(ChunkFitter(model, {}), chunks, workers=2):
        if not done:  # The worker is left to finish one chunk, and dies in its next.
            wait_until(lambda: not queues[0].empty())
            workers[0].close()
        done.append(outcome)
    assert 0 < sum(chunk not in here for chunk in chunks) < len(chunks) - 1
    assert_as_alone(done, many)


@pytest.fixture
def dask(tmp_path):
    """The address of a real scheduler, and its two workers, started as the manual says."""
    with ExitStack() as ending:

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
            process = ending.enter_context(subprocess.Popen(command, cwd=tmp_path))
            ending.callback(process.kill)
            return process

        file = tmp_path / "scheduler.json"
        start("scheduler", "--port", "0", "--scheduler-file", file)
        wait_until(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        address = json.loads(file.read_text())["address"]
        yield address, [start("worker", address, "--nthreads", "1", "--no-nanny") for _ in range(2)]


def test_a_cluster_that_loses_a_worker_gives_the_local_results(dask, model, many, fit, folder):
    address, workers = dask
    with cluster.Client(address) as client:
        client.wait_for_workers(2, timeout=120)
        done = []
        for outcome in cluster.on_cluster(ChunkFitter(model, {}), chunks_in(many), address):
            if not done:
                assert any(client.processing().values())
                workers[0].kill()
            done.append(outcome)
        assert_as_alone(done, many)
        (plugins,) = client.run(lambda dask_worker: list(dask_worker.plugins)).values()
        assert not [name for name in plugins if "napari" in name]
    (folder / "broken.png").write_bytes(b"")
    assert fit(folder, "-o", folder / "there.csv", "--scheduler", address) == 1
    assert fit(folder, "-o", folder / "here.csv") == 1
    assert (folder / "there.csv").read_text() == (folder / "here.csv").read_text()


@pytest.mark.parametrize("joins_late", [False, True])
def test_a_cluster_refuses_a_worker_of_another_version(model, many, monkeypatch, joins_late):
    from distributed import LocalCluster

    # The first call is the client's own and the second the worker's, when the cluster is first asked.
    versions = iter(["1", "1", "1"] if joins_late else ["1"])
    monkeypatch.setattr(cluster, "_version", lambda: next(versions, "2"))
    local = LocalCluster(
        n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )
    with local, pytest.raises(OSError, match=r"a worker has napari-aam 2, and this is 1.*Install"):
        list(cluster.on_cluster(ChunkFitter(model, {}), chunks_in(many)[:1], local.scheduler_address))


def test_a_scheduler_that_does_not_answer_is_named(fit, folder, capsys, monkeypatch):
    monkeypatch.setattr(cluster, "_SECONDS_TO_CONNECT", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        assert fit(folder, "-o", folder / "out.csv", "--scheduler", address) == 1
    assert f"No Dask scheduler answers at {address}" in capsys.readouterr().err
