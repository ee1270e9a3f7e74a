"""`nextlook demo`."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from nextlook.firmware_iface.flight_log import LogReader
from nextlook.onboard.base.angles import signed_deg
from nextlook.onboard.logs.recording import logged_model
from nextlook.onboard.logs.replay import differences, replay, trusted_config
from nextlook.trainer.fit.training_set import Options
from nextlook.trainer.models.kept_looks import save_beside
from nextlook.trainer.models.train import train
from nextlook.trainer.report.flight_report import write_flight_report
from nextlook.trainer.rig.flight import fly_and_file, outcome
from nextlook.trainer.rig.stock_model import LIBRARY, LOOKS, stock_looks
from nextlook.trainer.sim.echo import Sea
from nextlook.trainer.world.scenario import Aircraft, BoatUnderWay, Scenario
from nextlook.trainer.world.world import World

# The twins differ only from 30° to 60° off the bow; the aircraft starts 120° off it.
_BOAT = BoatUnderWay("launch-twin", heading_deg=70.0)
_AIRCRAFT = Aircraft(bearing_deg=190.0)


def main(parser: argparse.ArgumentParser, argv: Sequence[str]) -> int:
    parser.epilog = "example: nextlook demo --out demo-out"
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    out = parser.parse_args(argv).out

    print(f"1. Simulating {LOOKS} looks at each of {', '.join(LIBRARY)}.", flush=True)
    data = stock_looks()
    model = train([data], Options())
    model.save(out / "model.nlm")
    save_beside(out / "model.nlm", [data])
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
    return int(changed > 0 or world.decision != _BOAT.label)
