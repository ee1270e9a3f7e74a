"""A console as the crew starts it, and the aircraft's end of each kind of link to it."""

import contextlib
import re
import subprocess

from nextlook.onboard.runtime.mavlink.link import MavlinkLink
from nextlook.onboard.runtime.outputs import PortOutput
from tests.support import COMMAND

SETUP = {
    "standoff_m": 500.0,
    "view_range_m": 600.0,
    "beamwidth_deg": 1.0,
    "frame_interval_s": 1.48,
    "survey": True,
    "area": [[[138.29, -34.915], [138.325, -34.915], [138.325, -34.875], [138.29, -34.915]]],
}


def output(kind, send, baud=None):
    """The loop's own output of this format."""
    if kind == "mavlink":
        return MavlinkLink(send, None, setup=SETUP)
    return PortOutput(send, kind, SETUP, baud)


@contextlib.contextmanager
def started(*arguments, **options):
    """Runs a command that serves the page. Gives its address and its process."""
    command = [*COMMAND, *map(str, arguments), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            said = next(line for line in process.stdout if "http://" in line)
            yield re.search(r"http://\S+", said)[0], process
        finally:
            process.terminate()
    assert process.returncode == 0
