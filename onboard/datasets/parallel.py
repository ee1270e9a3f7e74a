"""Works through a long list in pieces, on every core once there are enough of them."""

import multiprocessing
import os
import signal
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_FEWEST_PIECES = 4
_MOST_WORKERS = 8

_task: Callable[[int], Any]


def in_parallel(
    work: Callable[[Sequence[Item]], Result], items: Sequence[Item], size: int
) -> Iterator[Result]:
    """The result for each piece, in order. Workers are forked, so they share the data."""

    def task(start: int) -> Result:
        return work(items[start : start + size])

    starts, workers = range(0, len(items), size), min(os.cpu_count() or 1, _MOST_WORKERS)
    if len(starts) < _FEWEST_PIECES or workers == 1:
        yield from map(task, starts)
        return
    with ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _begin, (task,)) as pool:
        # Only a few ahead, so that a slow reader does not make results pile up.
        ahead: deque[Future[Result]] = deque()
        for start in starts:
            ahead.append(pool.submit(_run, start))
            if len(ahead) > 2 * workers:
                yield ahead.popleft().result()
        yield from (future.result() for future in ahead)


def _begin(task: Callable[[int], Any]) -> None:
    global _task
    _task = task
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _run(start: int) -> Any:
    return _task(start)
