"""One flight on the serial rig, told as it goes and filed in a folder."""

import itertools
import math
import sys
import tempfile
from pathlib import Path

from nextlook.onboard.base.advice import Advice
from nextlook.onboard.base.overwriting import check_replaceable
from nextlook.onboard.base.wording import advice_line, printable
from nextlook.onboard.base.writing import atomic_write, json_line
from nextlook.trainer.rig.companion import config_text
from nextlook.trainer.rig.serial_rig import SerialRig, Source
from nextlook.trainer.world.formation import abreast, wingmen
from nextlook.trainer.world.world import World

_TELL_EVERY_S = 10.0


def fly_and_file(world: World, out: Path, *, real_time: bool = False) -> list[Advice]:
    """Leaves flight.nll and advice.jsonl in `out`; an earlier flight's files move aside."""
    rig, _ = run_flight(world, out, real_time=real_time, tell=True)
    if rig.flight.failure:
        raise RuntimeError(f"{rig.flight.failure}; see {out / 'loop.txt'}")
    return [each.advice for each in rig.flight.lines]


def run_flight(
    world: Source, out: Path, *, real_time: bool, tell: bool
) -> tuple[SerialRig, list[Path]]:
    """The rig after the flight, and the loop's log files in order."""
    check_replaceable(out / ("companion.toml" if world.scenario.remote else "loop.txt"))
    out.mkdir(parents=True, exist_ok=True)
    log_dir = Path(tempfile.mkdtemp(dir=out, prefix="in-flight-"))
    logs: list[Path] = []
    try:
        with SerialRig(world, log_dir, real_time=real_time) as rig:
            _move_aside(out)
            told, lines = None, rig.fly()
            if isinstance(world, World):
                rigs = {
                    each: rig.enter_context(SerialRig(each, out / f"node-{each.node}"))
                    for each in wingmen(world)
                }
                rig.wingmen = [each.flight for each in rigs.values()]
                lines = abreast(world, lines, [(each, rigs[each].fly()) for each in rigs])
            for advice in lines:
                news = advice["status"], advice["decision"], advice["time_s"] // _TELL_EVERY_S
                if tell and news != told:
                    print(advice_line(advice), file=sys.stderr, flush=True)
                told = news
    finally:
        free = (out / f"flight{f'.{n}' * (n > 1)}.nll" for n in itertools.count(1))
        for log in sorted(log_dir.iterdir()):
            logs.append(log.rename(next(each for each in free if not each.exists())))
        log_dir.rmdir()
    texts = {"advice.jsonl": "".join(f"{json_line(each.advice)}\n" for each in rig.flight.lines)}
    if rig.companion:
        texts["loop.txt"] = rig.companion.messages.decode(errors="replace")
    else:
        texts["companion.toml"] = config_text(rig.config)
    for name, text in texts.items():
        with atomic_write(out / name) as file:
            file.write(text.encode())
    return rig, logs


def outcome(world: World) -> str:
    fleet, truth = world.scenario.fleet, world.truth
    result = "no decision" if world.decision is None else f"decided {world.decision}"
    boats = f"the boat was {fleet[0].label},"
    if world.scenario.survey:
        result, boats = f"decided {len(truth.decisions)} of {len(fleet)} boats", "they were"
    result += f" after {world.time_s:.0f} s"
    if world.transmissions and truth.closest_m < math.inf:
        result += f" and {world.transmissions} frames; "
        result += f"{boats} never nearer than {truth.closest_m:.0f} m"
    return printable(result)


def _move_aside(out: Path) -> None:
    old = [*out.glob("flight.nll"), *out.glob("flight.*.nll"), *out.glob("advice.jsonl")]
    for number in itertools.count(1):
        new = [path.with_name(path.name.replace(".", f"-{number}.", 1)) for path in old]
        if not any(path.exists() for path in new):
            break
    for source, destination in zip(old, new, strict=True):
        source.rename(destination)
