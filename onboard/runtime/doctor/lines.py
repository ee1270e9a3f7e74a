"""Checks of each port: that it opens, what comes out of it, and that its line is fast enough."""

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.links import (
    BITS_PER_BYTE,
    SERIAL_BAUD,
    claim_link,
    open_link,
    other_readers,
)
from nextlook.firmware_iface.samples import Frame, IfFrame, Profile
from nextlook.onboard.config import Config, Input
from nextlook.onboard.runtime.doctor.finding import Finding
from nextlook.onboard.tracking.navigation import MIN_ATTITUDE_HZ

# A sound line has a few damaged bytes, from the message that was under way when it was opened.
_NOISY_SHARE = 0.1


def check_port(subject: str, address: str, baud: int | None, *, is_input: bool) -> Finding:
    try:
        (claim_link if is_input else open_link)(address, baud).close()
    except InputError as error:
        hint = ""
        if Path(address).exists() and not os.access(address, os.R_OK | os.W_OK):
            hint = f"; add this user to the group {Path(address).group()}"
        return Finding("FAIL", subject, f"{error}{hint}")
    if holders := ", ".join(other_readers(address, with_maker=True)):
        return Finding("warn", subject, f"{address} opens, but is also held by {holders}")
    return Finding("ok", subject, f"{address} opens")


def judge_traffic(
    subject: str,
    source: Input,
    received: int,
    noise: int,
    kinds: Counter[str],
    seconds: float,
    *,
    answered: bool,
) -> Finding:
    """`answered`: the input is only the way back up an output's link."""
    if source.decoder == "operator" or (answered and not kinds and not noise):
        return Finding("ok", subject, "waits for commands")
    if source.decoder == "team" and not received:
        return Finding("warn", subject, "no other aircraft was heard")
    if not received:
        return Finding("FAIL", subject, "silent; check its cable, its power and the port's name")
    if not kinds and noise > received / 2:
        text = (
            f"{received} bytes came, but not as {source.decoder}; check the baud rate and decoder"
        )
        return Finding("FAIL", subject, text)
    if not kinds:
        return Finding(
            "warn", subject, f"{received} bytes came, with no usable sample; no fix yet?"
        )
    rates = ", ".join(f"{kind} {count / seconds:.3g} Hz" for kind, count in kinds.items())
    if noise > _NOISY_SHARE * received:
        return Finding("warn", subject, f"{rates}; {noise / received:.0%} of the bytes were noise")
    if source.decoder == "mavlink" and kinds["Attitude"] < MIN_ATTITUDE_HZ * seconds:
        hint = "check the wire to the autopilot's RX pin, and the baud rate"
        return Finding("warn", subject, f"{rates}; the attitude rate is too low: {hint}")
    return Finding("ok", subject, rates)


def judge_capacity(
    subject: str, source: Input, config: Config, frame: Frame | None
) -> Iterator[Finding]:
    radar = config.radar
    if frame is not None:
        frame_bytes = 2 * len(frame.power) if isinstance(frame, Profile) else frame.samples.nbytes
    elif source.decoder == "raw" or (source.decoder == "native" and "radar" in subject):
        frame_bytes = 2 * radar.chirps * radar.samples_per_chirp
    else:
        return
    needed, baud = frame_bytes * BITS_PER_BYTE / radar.frame_interval_s, source.baud or SERIAL_BAUD
    text = f"frames of {frame_bytes / 1000:g} kB need {needed:,.0f} baud"
    # A network link or a USB modem runs at its own speed, whatever baud rate it is given.
    if not source.port.startswith("/") or "ttyACM" in Path(source.port).resolve().name:
        yield Finding("ok", subject, f"{text}; this link has no baud limit")
    elif needed <= baud:
        yield Finding("ok", subject, f"{text}, of {baud:,}")
    else:
        hint = "; send profiles, or use USB" * (frame is None or isinstance(frame, IfFrame))
        yield Finding("warn" if frame else "FAIL", subject, f"{text}, but it has {baud:,}{hint}")
