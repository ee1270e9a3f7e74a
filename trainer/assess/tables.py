"""The findings as tables of text, for the terminal and the page alike."""

from collections.abc import Iterator
from typing import NamedTuple

from nextlook.onboard.base.wording import printable
from nextlook.trainer.assess.findings import Findings, Outcome

CAVEAT = (
    "All of this is simulation, with assumed hull finishes and sea clutter. "
    "Check it against a real boat before you rely on it."
)


class Listing(NamedTuple):
    title: str
    #: The headings come first.
    rows: list[list[str]]


def radar_lines(found: Findings) -> list[str]:
    radar = found.radar
    return [
        f"Range bins of {radar.range_bin_m:.3g} m reach to {radar.max_range_m:.0f} m, at "
        f"{radar.frames_per_s:.3g} frames a second. The chirps are "
        f"{'fast enough' if radar.doppler else 'too slow'} for Doppler processing.",
        f"Raw frames need a link of {radar.raw_link_mbit_per_s:.3g} Mbit/s and "
        f"{radar.raw_disk_gb_per_hour:.3g} GB of disk an hour; whole profiles need "
        f"{radar.profile_link_mbit_per_s:.3g} Mbit/s and {radar.profile_disk_gb_per_hour:.3g} GB.",
    ]


def listings(found: Findings) -> Iterator[Listing]:
    headings = "class,length m,beam m,height m,RCS dBsm,bins along,bins across,detected to m"
    rows = [
        [
            printable(name),
            *(f"{size_m:.3g}" for size_m in (each.length_m, each.beam_m, each.height_m)),
            *(f"{value:.1f}" for value in (each.rcs_dbsm, each.range_bins, each.beam_bins)),
            f"{each.detect_range_m:.0f}"
            + f" (bins end at {each.usable_range_m:.0f})"
            * (each.usable_range_m < each.detect_range_m),
        ]
        for name, each in found.classes.items()
    ]
    yield Listing("Boats", [headings.split(","), *rows])
    sweeps = {"By range": found.by_range, "By height": found.by_height, "By sea": found.by_sea}
    headings = "range m,height m,waves m,detected,one look right,named rightly,wrongly,time s"
    for title, outcomes in sweeps.items():
        if outcomes:
            yield Listing(title, [headings.split(","), *map(_outcome_row, outcomes)])
    if found.confused:
        rows = [
            [printable(" and ".join(each.classes)), f"{each.one_look:.0%}", f"{each.at_end:.0%}"]
            for each in found.confused
        ]
        yield Listing("Confused pairs", [["taken for each other", "one look", "at the end"], *rows])


def text(found: Findings) -> str:
    blocks = ["\n".join(map(printable, found.notes)), "\n".join(radar_lines(found))]
    for title, rows in listings(found):
        first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        lines = ("  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]) for row in rows)
        blocks.append("\n  ".join([title, *lines]))
    return "\n\n".join([*blocks, CAVEAT])


def _outcome_row(each: Outcome) -> list[str]:
    shares = each.detected, each.one_look_accuracy, each.accuracy, each.wrong
    return [
        *(f"{value:g}" for value in (each.range_m, each.height_m, each.wave_height_m)),
        *("-" if share is None else f"{share:.0%}" for share in shares),
        "-" if each.time_to_decide_s is None else f"{each.time_to_decide_s:.0f}",
    ]
