"""`nextlook calibrate`."""

import argparse
import dataclasses
import logging
from collections.abc import Sequence
from pathlib import Path

import tomlkit

from nextlook.firmware_iface.errors import blaming
from nextlook.firmware_iface.flight_log import LogReader
from nextlook.onboard.base.geo import Place
from nextlook.onboard.base.settings import parse, read_text
from nextlook.onboard.base.writing import atomic_rewrite
from nextlook.onboard.commands.options import between
from nextlook.onboard.config import load_config
from nextlook.onboard.dsp.radar import Calibration
from nextlook.onboard.logs.replay import trusted_config
from nextlook.trainer.flights.calibrate import Reflector, calibrate

logger = logging.getLogger(__name__)


def main(parser: argparse.ArgumentParser, argv: Sequence[str]) -> None:
    parser.epilog = (
        "example: nextlook calibrate reflector.nll --lat -34.9 --lon 138.3 --rcs-m2 100"
        " --config drone.toml"
    )
    add = parser.add_argument
    add("log", type=Path, help="a recording of a corner reflector")
    add("--lat", type=between(-89.9, 89.9), required=True, help="of the reflector, in degrees")
    add("--lon", type=between(-180.0, 180.0), required=True)
    add("--alt-m", type=between(-500.0, 9000.0), default=0.0, help="above sea level (0)")
    add("--rcs-m2", type=between(1e-6, 1e9), required=True, help="at the radar's frequency")
    add("--config", type=Path, help="read the log with this configuration, and update it")
    options = parser.parse_args(argv)

    log = LogReader(options.log)
    config = load_config(options.config) if options.config else trusted_config(log)
    reflector = Reflector(Place(options.lat, options.lon), options.alt_m, options.rcs_m2)
    with blaming(options.log):
        calibration, notes = calibrate(log, config, reflector)
        # An absurd result is refused here, not at the next launch.
        values = dataclasses.asdict(parse(Calibration, dataclasses.asdict(calibration), "found"))
    for note in notes:
        logger.info("%s", note)
    print(tomlkit.dumps({"calibration": values}), end="")
    if options.config:
        _store(options.config.resolve(), values)
        logger.info("written to %s", options.config)


def _store(path: Path, values: dict[str, float]) -> None:
    """Keeps the file's comments, layout, spelling of keys and permissions."""
    document, mode = tomlkit.parse(read_text(path)), path.stat().st_mode
    name = next((key for key in document if key.lower() == "calibration"), "calibration")
    table = document.setdefault(name, tomlkit.table())
    spelling = {key.lower(): key for key in table}
    table.update({spelling.get(key, key): value for key, value in values.items()})
    with atomic_rewrite(path, durable=True) as file:
        file.write(tomlkit.dumps(document).encode())
    path.chmod(mode)
