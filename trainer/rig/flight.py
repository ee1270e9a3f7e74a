"""One flight on the serial rig, told as it goes and filed in a folder."""

import itertools
import sys
import tempfile
from pathlib import Path

from nextlook.onboard.adviser import Advice
from nextlook.onboard.output import atomic_write
from nextlook.onboard.wording import advice_line, printable
from nextlook.trainer.rig.serial_rig import SerialRig
from nextlook.trainer.rig.world import World

_TELL_EVERY_S = 10.0


def fly_and_file(world: World, out: Path, *, real_time: bool = False) -> list[Advice]:
    """Leaves flight.nll and advice.jsonl in `out`; an earlier flight's files move aside."""
    out.mkdir(parents=True, exist_ok=True)
    _move_aside(out)
    told, flight = None, []
    log_dir = Path(tempfile.mkdtemp(dir=out, prefix="in-flight-"))
    try:
        with atomic_write(out / "advice.jsonl") as advice_file:
            for advice in SerialRig(world, real_time=real_time).fly(log_dir, advice_file):
                news = advice["status"], advice["decision"], advice["time_s"] // _TELL_EVERY_S
                if news != told:
                    print(advice_line(advice), file=sys.stderr, flush=True)
                told = news
                flight.append(advice)
    finally:
        for log in log_dir.iterdir():
            log.rename(out / "flight.nll")
        log_dir.rmdir()
    return flight


def outcome(world: World) -> str:
    truth = world.scenario.boat.label
    result = "no decision" if world.decision is None else f"decided {world.decision}"
    return printable(
        f"{result} after {world.time_s:.0f} s and {world.transmissions} frames; "
        f"the boat was {truth}, never nearer than {world.closest_m:.0f} m"
    )


def _move_aside(out: Path) -> None:
    old = [path for path in (out / "flight.nll", out / "advice.jsonl") if path.exists()]
    for number in itertools.count(1):
        new = [path.with_stem(f"{path.stem}-{number}") for path in old]
        if not any(path.exists() for path in new):
            break
    for source, destination in zip(old, new, strict=True):
        source.rename(destination)
