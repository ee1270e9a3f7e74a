"""Writing results: whole files or none, and strict JSON lines."""

import contextlib
import glob
import json
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

from nextlook.onboard.base.overwriting import check_replaceable, leave_receipt

_ENCODER = json.JSONEncoder(allow_nan=False, check_circular=False)


def json_line(record: Any) -> str:
    """One line of JSON. NaN is a bug here, so it raises rather than reaching a reader."""
    return _ENCODER.encode(record)


@contextlib.contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once complete, if `overwriting` allows it."""
    with atomic_write_all([path]) as (file,):
        yield file


@contextlib.contextmanager
def atomic_write_all(paths: Sequence[str | os.PathLike[str]]) -> Iterator[list[BinaryIO]]:
    """The same for files that belong together: all of them change, or none."""
    targets = [Path(each) for each in paths]
    for path in targets:
        check_replaceable(path)
        _sweep(path)
    with _replacing(targets, durable=True) as files:
        yield files
    for path in targets:
        leave_receipt(path)


@contextlib.contextmanager
def atomic_rewrite(path: Path, *, durable: bool) -> Iterator[BinaryIO]:
    """For a cache, a checkpoint, or a file that a command exists to edit. It is always replaced.

    One that is not `durable` may be damaged by a power cut, and saves the wait for the disk.
    """
    with _replacing([path], durable=durable) as (file,):
        yield file


@contextlib.contextmanager
def _replacing(paths: list[Path], *, durable: bool) -> Iterator[list[BinaryIO]]:
    with contextlib.ExitStack() as cleanup:
        cleanup.enter_context(_unwinding_on_signals())
        partials = [_partial(path, "new") for path in paths]
        try:
            files: list[BinaryIO] = []
            with contextlib.ExitStack() as opened:
                for partial in partials:
                    partial.parent.mkdir(parents=True, exist_ok=True)
                    files.append(opened.enter_context(partial.open("wb")))
                    cleanup.callback(partial.unlink, missing_ok=True)
                yield files
                for file in files if durable else ():
                    file.flush()
                    os.fsync(file.fileno())
            _swap(partials, paths)
        except OSError as error:
            # The user knows the output's name, and a full disk names no file at all.
            names = {str(new): str(path) for new, path in zip(partials, paths, strict=True)}
            error.filename = names.get(str(error.filename), error.filename or str(paths[0]))
            raise


def _swap(partials: list[Path], paths: list[Path]) -> None:
    """The last rename commits. Until then, each earlier one can be undone."""
    kept = {path: _partial(path, "old") for path in paths[:-1]}
    with contextlib.ExitStack() as undo:
        for partial, (path, old) in zip(partials, kept.items(), strict=False):
            if path.exists():
                path.replace(old)
                undo.callback(old.replace, path)
            else:
                undo.callback(path.unlink, missing_ok=True)
            partial.replace(path)
        partials[-1].replace(paths[-1])
        undo.pop_all()
    for old in kept.values():
        old.unlink(missing_ok=True)


def _partial(path: Path, age: str) -> Path:
    return path.with_name(f".{path.name}.{os.getpid()}.{age}.partial")


def _sweep(path: Path) -> None:
    """Remove what a process that was killed outright had begun to write here."""
    for partial in path.parent.glob(f".{glob.escape(path.name)}.*.new.partial"):
        try:
            os.kill(int(partial.suffixes[-3][1:]), 0)
        except ProcessLookupError:
            partial.unlink(missing_ok=True)
        except (OSError, OverflowError, ValueError):
            pass


@contextlib.contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """By default these end the process where it stands, which would leave the partial file."""
    with contextlib.ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGTERM, signal.SIGHUP):
                if signal.getsignal(number) == signal.SIG_DFL:
                    signal.signal(number, lambda received, _: sys.exit(128 + received))
                    restore.callback(signal.signal, number, signal.SIG_DFL)
        yield
