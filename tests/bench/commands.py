"""Every command and the Python API as whole processes, at the usual size and at ten times it.

All inputs are simulated from a fresh seed. Set ONLY to a word to time just the cases that hold it.
"""

import dataclasses
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np
import trimesh

from nextlook.firmware_iface.events import Received
from nextlook.firmware_iface.flight_log import LogReader
from nextlook.onboard.cli import COMMANDS
from nextlook.trainer.mesh.geometry.boats import BOATS
from nextlook.trainer.rig.stock_model import stock_model
from nextlook.trainer.sim.boats import DESIGNS
from nextlook.trainer.world.scenario import Aircraft, BoatUnderWay, Scenario
from tests.bench import flight_speed, frame
from tests.support import COMMAND, reflector, simulated
from tests.support.field import save_looks, write_log
from tests.support.radars import SHORT_RANGE

SEED = int.from_bytes(os.urandom(3))
TEN = list(DESIGNS)[:10]
# A child's peak memory counts the process that forked it, so a small one starts each command.
LAUNCHER = """
import os, sys, time
start_s = time.perf_counter()
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, usage = os.wait4(child, 0)
print(status, time.perf_counter() - start_s, usage.ru_maxrss * 1024 / 1e6)
"""
API = """
import sys, numpy as np
from nextlook.onboard.api import Observer, load_model
observer, data = Observer(load_model(sys.argv[1])), dict(np.load(sys.argv[2]))
for profile, aspect_deg in zip(data["profiles"], data["aspect_deg"]):
    observer.look(profile, data["range_bin_m"], aspect_deg=aspect_deg)
"""


def timed(*arguments, program=COMMAND):
    """Wall seconds, and the peak memory of the largest process in MB."""
    launch = [sys.executable, "-S", "-c", LAUNCHER, *program, *map(str, arguments)]
    result = subprocess.run(launch, capture_output=True, text=True)
    status, wall_s, peak_mb = result.stdout.split()
    answered_no = arguments[0] == "assess" and os.waitstatus_to_exitcode(int(status)) == 1
    assert status == "0" or (answered_no and not result.stderr), (arguments, result.stderr)
    return float(wall_s), float(peak_mb)


def repeated(data, looks):
    """More looks than are worth simulating, each with its own speckle."""
    rng = np.random.default_rng(SEED)
    more = data[np.resize(rng.permutation(len(data)), looks)]
    speckle = 0.8 + 0.4 * rng.random(more.profiles.shape, np.float32)
    return dataclasses.replace(more, profiles=more.profiles * speckle)


def with_classes(data, count):
    """Each hull of a design stands for a class of its own."""
    names = np.char.add(data.label, data.hull)
    kept = np.isin(names, np.unique(names)[:count])
    return dataclasses.replace(data, label=names, hull=np.full(len(data), ""))[kept]


def cases(times, library):
    """Writes inputs of `times` the usual size in the working folder, and gives what to run."""
    few = library[np.isin(library.label, TEN[:4])]
    save_looks("looks.npz", usual := repeated(few, 2000 * times))
    save_looks("many.npz", many := repeated(library, 20_000 * times))
    fours = (np.arange(len(many)) // 4).astype(str)
    save_looks("fours.npz", dataclasses.replace(many[many.label.argsort()], encounter=fours))
    save_looks("classes.npz", with_classes(library, 3 * times))
    wide = repeated(few, 2000)
    sea = np.tile(wide.profiles[:, :40], 4 * (times - 1))
    save_looks("bins.npz", dataclasses.replace(wide, profiles=np.hstack([wide.profiles, sea])))
    save_looks("more.npz", repeated(library[library.label == TEN[4]], 60 * times))
    table = np.column_stack([usual.aspect_deg, usual.profiles])
    header = ",".join(["aspect_deg", *map(str, range(table.shape[1] - 1))])
    np.savetxt("rows.csv", table, "%.5g", ",", header=header, comments="")

    boat, aircraft = BoatUnderWay("launch", reports="ahrs"), Aircraft(frames="profile")
    scenario = Scenario(None, SEED, 120 * times, False, boat=boat, aircraft=aircraft)
    write_log(Path("flight.nll"), scenario, stock_model())
    received = (each.data for each in LogReader(Path("flight.nll")) if isinstance(each, Received))
    Path("capture.bin").write_bytes(b"".join(received))
    Path("hil.toml").write_text(
        f"seed = {SEED}\nduration_s = {15 * times}\nstop_at_decision = false"
    )
    Path("radar.toml").write_text(reflector.CONFIG)
    corner_log = reflector.record(Path("logs"), Path("radar.toml"), 50, 20 * times)
    side = round(36 * times**0.5)
    trimesh.creation.uv_sphere(2, count=(side, side)).export("sphere.stl")

    for size in ("looks", "classes", "bins"):
        yield f"train_{size}", "train", f"{size}.npz", "-o", f"{size}.nlm"
        yield f"classify_{size}", "classify", f"{size}.nlm", f"{size}.npz", "--json"
    yield "classify_large", "classify", "../ten.nlm", "many.npz", "--json"
    yield "classify_encounters", "classify", "../ten.nlm", "fours.npz", "--json"
    yield "classify_csv", "classify", "../ten.nlm", "rows.csv", "--range-bin-m", usual.range_bin_m
    yield "api_looks", "../ten.nlm", "looks.npz"
    yield "evaluate_looks", "evaluate", "../ten.nlm", "looks.npz"
    yield "update_looks", "update", "../ten.nlm", "more.npz", "-o", "new.nlm"
    yield "inspect_looks", "inspect", "many.npz"
    yield "report_looks", "report", "../ten.nlm", "looks.npz", "-o", "model.html"
    for command in ("replay", "inspect", "report", "export"):
        yield f"{command}_log", command, "flight.nll"
    yield "import_log", "import", "flight.nll", "--label", "launch", "-o", "flown.npz"
    yield "calibrate_log", "calibrate", corner_log, *reflector.WHERE
    yield "decode_capture", "decode", "native", "capture.bin"
    yield "hil_duration", "hil", "hil.toml", "--model", "../ten.nlm"
    yield "simulate_looks", "simulate", "--looks", 500 * times, "--seed", SEED, "-o", "sim.npz"
    yield "assess_classes", "assess", "../paper.toml", *(f"generated-{n}" for n in range(2 * times))
    yield "rcs_faces", "rcs", "sphere.stl", "--aspects", "0:360:30"


def growth(folder, library):
    readings = {}
    for times in (1, 10):
        (folder / str(times)).mkdir()
        os.chdir(folder / str(times))
        for name, *arguments in cases(times, library):
            if os.environ.get("ONLY", "") in name:
                program = [sys.executable, "-c", API] if name.startswith("api") else COMMAND
                readings[name, times] = wall_s, peak_mb = timed(*arguments, program=program)
                yield f"{name}_{times}x_s", wall_s, "s"
                yield f"{name}_{times}x_mb", peak_mb, "MB"
    ratios = [np.divide(readings[name, 10], readings[name, 1]) for name, _ in readings]
    yield "worst_growth", max(each[0] for each in ratios), "ratio"
    yield "worst_memory_growth", max(each[1] for each in ratios), "ratio"
    if ("classify_large", 10) in readings:
        yield "classify_looks_per_s", 200_000 / readings["classify_large", 10][0], "1/s"


def meshes():
    """Each library and assessment begins with an empty cache of views."""
    for name, text in (("paper", "[radar]"), ("board", SHORT_RANGE)):
        Path(f"{name}.toml").write_text(text)
    if os.environ.get("ONLY", "") not in "library assess rcs":
        return
    timed("simulate", "skiff", "--looks", 2, "-o", "compiles.npz")
    with mock.patch.dict(os.environ, XDG_CACHE_HOME=str(Path("cache").absolute())):
        library_s, _ = timed("simulate", *BOATS, "--seed", SEED, "-o", "boats.npz")
        yield "library_s", library_s, "s"
        training_s, _ = timed("train", "boats.npz", "-o", "boats.nlm")
        yield "library_and_training_s", library_s + training_s, "s"
        for name in ("paper", "board"):
            shutil.rmtree("cache")
            yield f"assess_six_meshes_{name}_s", timed("assess", f"{name}.toml", *BOATS)[0], "s"
    trimesh.creation.uv_sphere(2, count=(197, 197)).export("fine.stl")
    one_s, many_s = (
        timed("rcs", "fine.stl", "--aspects", f"0:{count}:1", "--workers", 1)[0]
        for count in (1, 41)
    )
    yield "rcs_155000_faces_aspect_s", (many_s - one_s) / 40, "s"


def fixed_sizes(library):
    yield "help_s", np.median([timed("--help")[0] for _ in range(5)]), "s"
    slowest_s = max(min(timed(name, "--help")[0] for _ in range(2)) for name in COMMANDS)
    yield "slowest_command_help_s", slowest_s, "s"
    yield "demo_s", timed("demo", "--out", "demo")[0], "s"
    Path("bench.toml").write_text("model = 'demo/model.nlm'\n[inputs.radar]\nport = 'loop://'")
    start_s = time.perf_counter()
    subprocess.run([*COMMAND, "doctor", "bench.toml", "--seconds", "1"], capture_output=True)
    yield "doctor_listening_1_s", time.perf_counter() - start_s, "s"
    save_looks("huge.npz", repeated(with_classes(library, 20), 100_000))
    wall_s, peak_mb = timed("train", "huge.npz", "-o", "huge.nlm")
    yield "train_100000_looks_s", wall_s, "s"
    yield "train_100000_looks_mb", peak_mb, "MB"


def run():
    # As installed: with bytecode, and with Python's usual buffering.
    for setting in ("PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED"):
        os.environ.pop(setting, None)
    if "ONLY" not in os.environ:
        yield from frame.speedups()
        yield from flight_speed.run()
    with tempfile.TemporaryDirectory() as name:
        os.chdir(name)
        yield from meshes()
        library = simulated(TEN, looks=720, hulls=3, seed=SEED)
        timed("train", save_looks("ten.npz", library), "-o", "ten.nlm")
        if "ONLY" not in os.environ:
            yield from fixed_sizes(library)
        yield from growth(Path(name), library)
