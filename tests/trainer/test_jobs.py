import os
import subprocess
import sys
import time
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest
from distributed import LocalCluster

from nextlook.firmware_iface.errors import InputError
from nextlook.trainer import jobs
from nextlook.trainer.jobs import content_key, run_jobs


@dataclass(frozen=True)
class Draw:
    seed: int
    #: The job waits until this many processes have left their mark in `folder`.
    company: int = 0
    folder: Path | None = None


def draw(job):
    if job.folder:
        if (job.folder / f"refuse-{job.seed}").exists():
            raise InputError(f"job {job.seed} refused")
        (job.folder / f"{os.getpid()}.pid").touch()
        deadline = time.monotonic() + 60
        while len(list(job.folder.glob("*.pid"))) < job.company and time.monotonic() < deadline:
            time.sleep(0.01)
    values = np.random.default_rng(job.seed).normal(size=4)
    return {"values": values, "pid": np.array(os.getpid()), "at_ns": np.array(time.time_ns())}


def column(results, name):
    return np.array([result[name] for result in results])


DRAWS = [Draw(seed) for seed in range(6)]
EXPECTED = column(map(draw, DRAWS), "values")


def test_tiny_work_starts_no_process(monkeypatch):
    monkeypatch.setattr(jobs, "_SOLO_S", 600)
    results = run_jobs(draw, DRAWS, workers=4)
    assert set(column(results, "pid")) == {os.getpid()}
    assert np.array_equal(column(results, "values"), EXPECTED)
    assert run_jobs(draw, []) == []


def test_lasting_work_is_shared_and_gives_the_same_results(tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(jobs, "_SOLO_S", 0)
    results = run_jobs(draw, [replace(job, company=2, folder=tmp_path) for job in DRAWS], workers=2)
    assert len(set(column(results, "pid"))) == 2
    assert np.array_equal(column(results, "values"), EXPECTED)
    assert capfd.readouterr() == ("", "")


def test_a_failed_run_resumes_and_redoes_damaged_results(tmp_path):
    work, saved = [replace(job, folder=tmp_path) for job in DRAWS], tmp_path / "saved"
    (tmp_path / "refuse-4").touch()
    with pytest.raises(InputError, match="job 4"):
        run_jobs(draw, work, workers=1, resume_dir=saved)
    (tmp_path / "refuse-4").unlink()
    damaged = saved / f"{content_key(draw, work[1])}.npz"
    damaged.write_bytes(damaged.read_bytes()[:100])

    restart_ns = time.time_ns()
    results = run_jobs(draw, work, workers=1, resume_dir=saved)
    assert np.flatnonzero(column(results, "at_ns") >= restart_ns).tolist() == [1, 4, 5]
    assert np.array_equal(column(results, "values"), EXPECTED)


def test_keys_follow_content():
    long, changed = np.zeros(10_000), np.zeros(10_000)
    changed[5000] = 1
    assert content_key([long, long]) == content_key([long, long.copy()])
    assert content_key(long) != content_key(changed)
    assert content_key(Draw(1)) != content_key(Draw(2))
    assert content_key(draw, Draw(1)) != content_key(column, Draw(1))


def test_a_dask_cluster_gives_the_same_results():
    options = {"n_workers": 1, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **options) as cluster:
        results = run_jobs(draw, DRAWS, scheduler=cluster.scheduler_address)
    assert os.getpid() not in column(results, "pid")
    assert np.array_equal(column(results, "values"), EXPECTED)


def test_bad_options_are_refused():
    with pytest.raises(InputError, match="at least 1"):
        run_jobs(draw, DRAWS, workers=0)
    with pytest.raises(InputError, match="no Dask scheduler"):
        run_jobs(draw, DRAWS, scheduler="no-such-protocol://")


def test_importing_needs_no_heavy_extra():
    code = "import sys, nextlook.trainer.jobs; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numba", "trimesh", "dask", "distributed"} & set(modules)
