"""The advice of a flight as it was given, with what older logs lack filled in by replay."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.advice import Advice
from nextlook.onboard.base.geo import bearing_deg
from nextlook.trainer.flights.log_frames import Line, WatchedReplay, flight_lines


def no_advice(path: Path) -> InputError:
    return InputError(f"{path}: holds no advice; `nextlook inspect` shows what it does hold")


def completed(advice: Advice, line: Line) -> Advice:
    """With `utc_s` always, and with `own` and `profile` even in a log of release 0.1."""
    advice = advice.copy()
    if advice["utc_s"] is None:
        advice["utc_s"] = round(line.utc_s, 3)
    if advice["profile"] is None and line.replayed:
        advice["profile"] = line.replayed["profile"]
    if advice["own"] is None and (own := line.seen.own):
        velocity_mps = own.velocity_mps or 0j
        speed_mps = round(abs(velocity_mps), 2)
        advice["own"] = {
            "lat_deg": round(own.place.lat_deg, 7),
            "lon_deg": round(own.place.lon_deg, 7),
            "alt_m": own.alt_m and round(own.alt_m, 2),
            "height_m": None,
            "speed_mps": speed_mps,
            "course_deg": round(bearing_deg(velocity_mps), 2) if speed_mps else None,
        }
    return advice


def flown_lines(
    paths: Sequence[Path], decoders: Collection[str] = ()
) -> Iterator[tuple[WatchedReplay, Advice | None]]:
    """None comes where a line is missing from the log, and at the end of each file."""
    for replay, line in flight_lines(paths, decoders):
        yield replay, completed(line.flown, line) if line and line.flown else None
