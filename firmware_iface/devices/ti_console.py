"""Starts a TI mmWave radar by sending its .cfg to the command port."""

import contextlib
import time

from nextlook.firmware_iface.devices import ti_cfg
from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.links import open_link

# sensorStart, the slowest command, calibrates the front end before it answers.
_ANSWER_S = 3.0


def configure(address: str, cfg: str) -> None:
    """Each line waits for the demo's `Done`, as its console drops what comes while it is busy."""
    commands = ti_cfg.commands(cfg)
    with contextlib.closing(open_link(address)) as link:
        for command in commands:
            link.write(f"{command}\n".encode())
            answer, deadline_s = b"", time.monotonic() + _ANSWER_S
            while b"Done" not in answer:
                if b"Error" in answer or b"not recognized" in answer:
                    raise InputError(f"the radar on {address} refused {command!r}")
                if time.monotonic() > deadline_s:
                    raise InputError(
                        f"no answer on {address} to {command!r}; is it the command port?"
                    )
                answer += link.read()
