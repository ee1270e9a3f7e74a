"""`nextlook classify`."""

import argparse
import functools
import itertools
import logging
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from nextlook.firmware_iface.errors import blaming
from nextlook.onboard.base.status import Status
from nextlook.onboard.base.wording import answer_line, printable
from nextlook.onboard.base.writing import json_line
from nextlook.onboard.commands import options as shared
from nextlook.onboard.datasets.classify import Looks, classify, in_time_order
from nextlook.onboard.datasets.look_sets import ImageSet, ProfileSet
from nextlook.onboard.datasets.parallel import in_parallel
from nextlook.onboard.planning.encounter import Mission
from nextlook.onboard.recognition.model import load_model

_ENCOUNTERS_AT_ONCE = 2048

logger = logging.getLogger(__name__)


def main(parser: argparse.ArgumentParser, argv: Sequence[str]) -> None:
    parser.epilog = "example: nextlook classify model.nlm looks.npz --json"
    parser.add_argument("model", type=Path)
    parser.add_argument("data", type=Path, nargs="+", help="profiles or images: .npz, .csv or .mat")
    parser.add_argument("--json", action="store_true", help="one JSON line per encounter")
    shared.add_data_options(parser)
    shared.add_belief_options(parser)
    options = parser.parse_args(argv)

    model = load_model(options.model)
    mission = Mission(model, shared.belief_settings(options))
    for path in options.data:
        data = shared.read_any(path, options)
        source = {"file": str(path)} if len(options.data) > 1 else {}
        lines = functools.partial(_lines, mission, data, source, options.json)
        headless = 0
        with blaming(path):
            for text, count in in_parallel(lines, in_time_order(data), _ENCOUNTERS_AT_ONCE):
                sys.stdout.write(text)
                headless += count
        if headless:
            logger.warning(
                "%s: method %s needs the boat's heading (aspect_deg); %d labels are provisional",
                *(path, model.method, headless),
            )


def _lines(
    mission: Mission,
    data: ProfileSet | ImageSet,
    source: dict[str, str],
    as_json: bool,
    encounters: Sequence[list[int]],
) -> tuple[str, int]:
    """The text for these encounters, and how many of them lack a heading that they need."""
    assert mission.model is not None
    part = data[np.array([row for rows in encounters for row in rows])]
    ends = itertools.accumulate(map(len, encounters), initial=0)
    spans = [range(*each) for each in itertools.pairwise(ends)]
    answers = classify(mission, Looks(mission.model, part), spans)
    names, lines, headless = part.encounter.tolist(), [], 0
    for rows, span, answer in zip(encounters, spans, answers, strict=True):
        name = names[span.start] or None
        headless += answer["status"] == Status.NEED_HEADING
        if as_json:
            lines.append(json_line({**source, "encounter": name, **answer}))
        else:
            heading = printable(": ".join([*source.values(), name or f"row {rows[0] + 1}"]))
            lines.append(f"{heading}: {answer_line(answer)}")
    return "\n".join(lines) + "\n", headless
