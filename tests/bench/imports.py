"""`nextlook import` with an hour of each kind of heading log, from launch to exit.

The logs are made up. The autopilots' hold 1,000 messages a second, 25 of them attitudes.
"""

import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from pynmeagps import calc_checksum

from tests.support import COMMAND, autopilot_logs

HOURS = float(os.environ.get("HOURS", 1))
START_S = 1_777_817_100


def heading_deg(time_s):
    return (time_s / 3 + 20 * np.sin(time_s / 40)) % 360


def ticks(rate_hz):
    time_s = np.arange(0, 3600 * HOURS, 1 / rate_hz)
    lat_deg = -34 + 1e-3 * np.sin(time_s / 100)
    return 30 + time_s, START_S + time_s, heading_deg(time_s), lat_deg, 0 * time_s + 138, 0 * time_s


def nmea():
    """A gyro at 10 Hz and a receiver at 1 Hz, with a time before each line."""
    lines = []
    _, utc_s, headings_deg, *_ = ticks(10)
    for tick, moment in enumerate(np.round(utc_s * 1e3).astype("datetime64[ms]").tolist()):
        fix = f"GPRMC,{moment:%H%M%S},A,3400.00,S,13800.00,E,0.0,,{moment:%d%m%y},,,A"
        for body in [fix] * (tick % 10 == 0) + [f"HEHDT,{headings_deg[tick]:.2f},T"]:
            lines.append(f"{moment:%Y-%m-%dT%H:%M:%S.%f}Z ${body}*{calc_checksum(body)}\n")
    return "".join(lines).encode()


def table():
    """An inertial unit at 100 Hz, with 20 columns that are not needed."""
    rows = zip(*(each.tolist() for each in ticks(100)[1:3]), strict=True)
    header = "time_s,heading_deg,lat,lon" + "".join(f",other{n}" for n in range(20))
    return "\n".join(
        [header, *(f"{t:.2f},{h:.3f},-34,138{',0.123456' * 20}" for t, h in rows)]
    ).encode()


LOGS = {
    "ardupilot": ("boat.BIN", lambda: autopilot_logs.dataflash(*ticks(25), ballast=37)),
    "px4": ("boat.ulg", lambda: autopilot_logs.ulog(*ticks(25), ballast=38)),
    "nmea": ("boat.nmea", nmea),
    "table": ("boat.csv", table),
}


def run():
    look_s = np.arange(2, 3600 * HOURS - 2, 1.48)
    power = np.random.default_rng(0).gamma(16, 1 / 16, (len(look_s), 256))
    power[:, 120:135] += 100
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_STATE_HOME"] = folder
        looks, out = Path(folder, "looks.npz"), Path(folder, "out.npz")
        np.savez(looks, profiles=power, range_bin_m=0.375, time_s=START_S + look_s)
        for name, (file, make) in LOGS.items():
            log = Path(folder, file)
            yield f"{name}_mb", log.write_bytes(make()) / 1e6, "MB"
            options = "--label", "tug", "--heading", log, "--radar", "-34.005", "138", "-o", out
            start_s, quiet = time.perf_counter(), subprocess.DEVNULL
            child = subprocess.Popen(
                [*COMMAND, "import", looks, *options], stdout=quiet, stderr=quiet
            )
            _, status, usage = os.wait4(child.pid, 0)
            yield f"{name}_import_s", time.perf_counter() - start_s, "s"
            assert status == 0
            yield f"{name}_import_cpu_s", usage.ru_utime + usage.ru_stime, "s"
            error_deg = (np.load(out)["aspect_deg"] + heading_deg(look_s)) % 360 - 180
            yield f"{name}_worst_error_deg", np.abs(error_deg).max(), "deg"
            log.unlink()
