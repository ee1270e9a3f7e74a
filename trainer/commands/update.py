"""`nextlook update`."""

import argparse
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from nextlook.firmware_iface.errors import InputError, blaming
from nextlook.onboard.base.angles import SECTORS
from nextlook.onboard.base.overwriting import check_replaceable
from nextlook.onboard.base.wording import printable
from nextlook.onboard.base.writing import json_line
from nextlook.onboard.commands import options as shared
from nextlook.onboard.recognition.model import load_model
from nextlook.trainer.commands.outputs import check_output
from nextlook.trainer.models.kept_looks import has_network, kept_path, load_kept, save_together
from nextlook.trainer.models.update import update
from nextlook.trainer.scoring.before_after import compare
from nextlook.trainer.scoring.evaluation_view import text_grid

logger = logging.getLogger(__name__)


def main(parser: argparse.ArgumentParser, argv: Sequence[str]) -> None:
    parser.epilog = "example: nextlook update model.nlm today.npz -o model-2.nlm"
    parser.add_argument("model", type=Path, help="left as it is; needs its .looks file beside it")
    parser.add_argument("data", type=Path, nargs="+", help="labelled looks, of old or new classes")
    parser.add_argument("-o", "--out", type=Path, required=True, metavar="NEW")
    parser.add_argument("--json", action="store_true", help="one JSON object")
    shared.add_data_options(parser)
    options = parser.parse_args(argv)

    check_output(options.out, [options.model, kept_path(options.model), *options.data])
    check_replaceable(kept_path(options.out))
    model = load_model(options.model)
    if has_network(model):
        raise InputError(
            f"{options.model}: a network cannot be updated; run `nextlook train` on the old and "
            "new data together"
        )
    kept = load_kept(options.model)
    sets = [shared.read_data(path, options) for path in options.data]
    with blaming(", ".join(map(str, options.data))):
        result = update(model, kept, sets)
    changes = compare(model, result)
    save_together(options.out, result.model, result.looks)

    for note in result.model.report["notes"]:
        logger.info("note: %s", printable(note))
    print(json_line(changes) if options.json else "\n".join(_lines(options.out, changes)))


def _share(value: float | None) -> str:
    return "-" if value is None else f"{value:.1%}"


def _lines(out: Path, changes: dict[str, Any]) -> Iterator[str]:
    sectors = changes["refitted_sectors"]
    where = "every aspect" if len(sectors) == SECTORS else f"sector {', '.join(map(str, sectors))}"
    yield f"{out}: refitted {where}. One look is right this often on held-out blocks of aspect:"
    rows = [*changes["classes"].items(), ("all old classes", changes["old_classes"])]
    body = [
        [name, str(row["looks"]), str(row["added"]), _share(row["before"]), _share(row["after"])]
        for name, row in rows
    ]
    yield from text_grid([["class", "looks", "added", "before", "after"], *body])
    yield "Collect next:" if changes["collect_next"] else "No sector stands out as needing looks."
    for each in changes["collect_next"]:
        wrong = f", {each['wrong']:.0%} wrong" if each["wrong"] else ""
        aspects = "{}–{}°".format(*each["aspect_deg"])
        yield printable(f"  {each['class']} at {aspects}: {each['looks']} looks{wrong}")
