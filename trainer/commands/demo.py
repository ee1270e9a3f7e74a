"""`nextlook demo`."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from nextlook.firmware_iface.flight_log import LogReader
from nextlook.onboard.base.angles import signed_deg
from nextlook.onboard.base.overwriting import check_replaceable
from nextlook.onboard.logs.differences import differences
from nextlook.onboard.logs.recording import logged_model
from nextlook.onboard.logs.replay import replay, trusted_config
from nextlook.onboard.recognition.model import Model
from nextlook.trainer.commands.page_options import add_page_options
from nextlook.trainer.fit.training_set import Options
from nextlook.trainer.models.kept_looks import looks_to_keep, save_together
from nextlook.trainer.models.train import train
from nextlook.trainer.report.flight_report import write_flight_report
from nextlook.trainer.rig.flight import fly_and_file, outcome
from nextlook.trainer.rig.stock_model import LIBRARY, LOOKS, stock_looks, stock_model
from nextlook.trainer.sim.echo import Sea
from nextlook.trainer.world.scenario import Aircraft, BoatUnderWay, Scenario
from nextlook.trainer.world.world import World

# The twins differ only from 30° to 60° off the bow; the aircraft starts 120° off it.
_BOAT = BoatUnderWay("launch-twin", heading_deg=70.0)
_AIRCRAFT = Aircraft(bearing_deg=190.0)


def main(parser: argparse.ArgumentParser, argv: Sequence[str]) -> int:
    parser.epilog = "examples:\n  nextlook demo --out demo-out\n  nextlook demo --console"
    parser.add_argument("--out", type=Path, metavar="DIR", help="fly to one boat, and file it here")
    parser.add_argument("--console", action="store_true", help="show a sortie in the crew's page")
    parser.add_argument(
        "--pace", type=float, default=1.0, help="of the sortie, from 1 (real time) to 100"
    )
    add_page_options(parser)
    options = parser.parse_args(argv)
    if options.out is None and not options.console:
        parser.error("give --out DIR, --console, or both")
    if not 1 <= options.pace <= 100:
        parser.error("--pace must be from 1 to 100")
    if not options.console:
        return _fly_to_one_boat(options.out)[0]

    # Only now, as it needs the `console` extra.
    from nextlook.trainer.commands.demo_console import show_sortie

    if options.out is None:
        print(f"Training a model on simulated boats: {', '.join(LIBRARY)}.", flush=True)
        status, model = 0, stock_model()
    else:
        status, model = _fly_to_one_boat(options.out)
    print("Flying a simulated sortie among such boats, a stranger and a buoy.")
    show_sortie(model, options)
    return status


def _fly_to_one_boat(out: Path) -> tuple[int, Model]:
    """The exit status, and the model that it trained."""
    for name in ("model.nlm", "report.html"):
        check_replaceable(out / name)
    print(f"1. Simulating {LOOKS} looks at each of {', '.join(LIBRARY)}.", flush=True)
    data = stock_looks()
    model = train([data], Options())
    save_together(out / "model.nlm", model, looks_to_keep(model, [data]))
    accuracy = model.report["validation"]["one_look_accuracy"]
    print(
        f"2. Trained model.nlm. One look is right {accuracy:.0%} of the time: two boats are twins."
    )

    print(
        "3. Flying `nextlook run` over serial ports, to a new boat of unknown heading.", flush=True
    )
    world = World(
        Scenario(str(out / "model.nlm"), seed=1, boat=_BOAT, sea=Sea(0.4), aircraft=_AIRCRAFT)
    )
    flight = fly_and_file(world, out)
    print(f"   It {outcome(world)}.")
    if (heading_deg := flight[-1]["target_heading_deg"]) is not None:
        error_deg = abs(signed_deg(heading_deg - _BOAT.heading_deg))
        print(f"   Its heading, from the profiles alone, was {error_deg:.0f}° out.")

    log = LogReader(out / "flight.nll")
    replayed = list(replay(log, trusted_config(log), logged_model(log)))
    changed = sum(bool(differences(*pair)) for pair in zip(flight, replayed, strict=True))
    print(f"4. Replayed flight.nll: {changed} of {len(replayed)} lines differ from the flight's.")
    write_flight_report(out / "report.html", "The demo's simulated flight", [out / "flight.nll"])
    print("5. Drew the flight in report.html.")
    print(f"All of this is simulation. The files are in {out}.")
    return int(changed > 0 or world.decision != _BOAT.label), model
