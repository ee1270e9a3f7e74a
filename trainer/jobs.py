"""Runs independent jobs on every core, or on a Dask cluster, and keeps what has finished."""

import contextlib
import dataclasses
import hashlib
import multiprocessing
import os
import pickle
import signal
import threading
import zipfile
import zlib
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import numpy as np
from tqdm import tqdm

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.release import RELEASE
from nextlook.onboard.base.writing import atomic_rewrite, atomic_write

Job = TypeVar("Job")
Arrays = dict[str, np.ndarray]
_Finish = Callable[[int, Arrays], None]

# About what a worker takes to start and import its libraries: shorter work is done sooner alone.
_SOLO_S = 1.5
# Long enough for a busy scheduler, and short enough for a mistyped address.
_CONNECT_S = 10


def run_jobs(
    function: Callable[[Job], Arrays],
    jobs: Sequence[Job],
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    resume_dir: Path | None = None,
) -> list[Arrays]:
    """`function` of each job, in the jobs' order. Both must pickle.

    A job carries its own seed, so its result does not depend on who runs it. Each result is saved
    in `resume_dir` as it arrives, and a later call skips the jobs that it finds there.
    """
    if workers is not None and workers < 1:
        raise InputError(f"workers is {workers}; it must be at least 1")
    paths = [resume_dir / f"{content_key(function, job)}.npz" for job in jobs] if resume_dir else []
    saved = {index: load_arrays(path) for index, path in enumerate(paths)}
    results = {index: arrays for index, arrays in saved.items() if arrays is not None}
    pending = {index: job for index, job in enumerate(jobs) if index not in results}
    lock = threading.Lock()

    with tqdm(total=len(jobs), initial=len(results), unit="job", leave=False, disable=None) as bar:

        def finish(index: int, arrays: Arrays) -> None:
            with lock:
                if paths:
                    with atomic_rewrite(paths[index], durable=False) as file:
                        _write(file, arrays)
                results[index] = arrays
                bar.update()

        if scheduler and pending:
            _run_on_cluster(function, pending, finish, scheduler)
        else:
            _run_here(function, pending, finish, workers or _cores())
    return [results[index] for index in range(len(jobs))]


def content_key(*values: object) -> str:
    """A file name that is the same for equal values, in any process of this release."""
    digest = hashlib.sha256(RELEASE.encode())
    for piece in _pieces(values):
        digest.update(len(piece).to_bytes(8) + piece)
    return digest.hexdigest()[:32]


def save_arrays(path: Path, arrays: Arrays) -> None:
    with atomic_write(path) as file:
        _write(file, arrays)


def _write(file: BinaryIO, arrays: Arrays) -> None:
    if any(np.asarray(array).dtype.hasobject for array in arrays.values()):
        raise TypeError("arrays of objects could only be saved as pickles")
    named: dict[str, Any] = arrays
    np.savez(file, **named)


def load_arrays(path: Path) -> Arrays | None:
    """A finished job's result, or None if it is absent or damaged and must be computed again."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as saved:
            return dict(saved)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error):
        return None


def _pieces(value: object) -> Iterator[bytes]:
    # One pickle of the whole would differ between equal values that share their parts differently.
    yield type(value).__qualname__.encode()
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        fields = dataclasses.fields(value)
        yield from _pieces({f.name: getattr(value, f.name) for f in fields if f.compare})
    elif isinstance(value, dict):
        yield from _pieces(list(value.items()))
    elif isinstance(value, list | tuple):
        yield str(len(value)).encode()
        for item in value:
            yield from _pieces(item)
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype}{value.shape}".encode()
        yield value.tobytes()
    else:
        yield pickle.dumps(value, protocol=5)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _run_here(
    function: Callable[[Job], Arrays], pending: dict[int, Job], finish: _Finish, workers: int
) -> None:
    """This process starts on the queue at once; others join it if the work lasts."""
    queue = deque(pending)
    emptied = threading.Event()

    def drain(run: Callable[[Job], Arrays]) -> None:
        try:
            while queue:
                try:
                    index = queue.popleft()
                except IndexError:
                    break
                finish(index, run(pending[index]))
        finally:
            queue.clear()
            emptied.set()

    def drain_in_another_process() -> None:
        if emptied.wait(_SOLO_S):
            return
        # Spawned, as forking a process with threads can deadlock. Ctrl-C ends it without a trace.
        context = multiprocessing.get_context("spawn")
        with ProcessPoolExecutor(1, context, _die_on_interrupt) as pool:
            try:
                drain(lambda job: pool.submit(function, job).result())
            except BrokenProcessPool:
                raise InputError("a worker died, perhaps out of memory; use fewer") from None

    others = min(workers, len(pending)) - 1
    with ThreadPoolExecutor(max(others, 1)) as threads:
        helping = [threads.submit(drain_in_another_process) for _ in range(others)]
        drain(function)
        for future in helping:
            future.result()


def _die_on_interrupt() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def _run_on_cluster(
    function: Callable[[Job], Arrays], pending: dict[int, Job], finish: _Finish, scheduler: str
) -> None:
    import distributed

    dask: Any = distributed  # its client has no annotations
    try:
        client = dask.Client(scheduler, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {scheduler}: {error}") from None
    with contextlib.closing(client):
        # As bytes, because Dask takes dataclass arguments apart and rebuilds them.
        futures = {
            client.submit(_run_pickled, pickle.dumps((function, job)), pure=False): index
            for index, job in pending.items()
        }
        for future in dask.as_completed(futures, loop=client.loop):
            finish(futures[future], future.result())
            future.release()


def _run_pickled(call: bytes) -> Arrays:
    function, job = pickle.loads(call)
    arrays: Arrays = function(job)
    return arrays
