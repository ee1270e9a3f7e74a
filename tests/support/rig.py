"""Pseudo-terminals and a running loop, for tests that play a device by hand."""

import contextlib
import json
import select
import tempfile
import time
from pathlib import Path

from nextlook.trainer.rig.companion import Companion
from nextlook.trainer.rig.wires import Terminal
from tests.support import ROOT

PATIENCE_S = 30
SCENARIOS = {path.stem: path for path in (ROOT / "deploy" / "scenarios").glob("*.toml")}
#: The scenarios in which nothing happens to a wire or to the computer.
IN_PROCESS = {
    *("lake", "altitude-off", "no-altitude", "descent", "cornered", "blinded", "fast-boat"),
    *("spiky-sea", "boresight", "exchanged", "second-boat", "turning-boat"),
    *("harbour", "fishing-ground", "sortie"),
}


class HandTerminal(Terminal):
    """With reads and writes that wait."""

    def __init__(self):
        self._folder = tempfile.TemporaryDirectory()
        super().__init__(Path(self._folder.name, "tty"))

    def write(self, data):
        view = memoryview(data)
        while view:
            assert select.select([], self.descriptors[:1], [], PATIENCE_S)[1]
            view = view[self.offer(view) :]

    def read(self, timeout_s):
        select.select(self.descriptors[:1], [], [], timeout_s)
        return b"".join(data for _, data in self.heard())


@contextlib.contextmanager
def running(config):
    """A `nextlook run` process, which must end cleanly on SIGTERM."""
    with tempfile.TemporaryDirectory() as folder:
        companion = Companion(config, Path(folder))
        try:
            yield companion
        finally:
            companion.stop()


def next_line(companion):
    return json.loads(companion.process.stdout.readline())


def wait_until(condition):
    deadline_s = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline_s
        time.sleep(0.01)
