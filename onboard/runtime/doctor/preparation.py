"""Checks that need no device: the installation, the model, the radar's reach and the area."""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.geo import Place
from nextlook.onboard.config import Config
from nextlook.onboard.dsp.budget import detection_range_m
from nextlook.onboard.dsp.features import bin_ratio
from nextlook.onboard.recognition.model import Model
from nextlook.onboard.runtime.doctor.finding import Finding

# The radar cross sections of the paper's small boats, and of a steel workboat.
_SMALL_BOAT_M2, _LARGE_BOAT_M2 = 10.0, 100.0


def check_onnxruntime() -> Finding:
    """In another process: on some ARM boards the import kills Python, which nothing can catch."""
    probe = subprocess.run(
        [sys.executable, "-c", "import nextlook.onboard.recognition.classifiers.onnx_graph"],
        capture_output=True,
    )
    if probe.returncode:
        text = f"its import fails with status {probe.returncode}; only a cnn model needs it"
        return Finding("warn", "onnxruntime", text)
    return Finding("ok", "onnxruntime", "imports")


def check_model(config: Config, model: Model | None) -> Iterator[Finding]:
    if model is None:
        yield Finding("warn", "model", "none is set, so the loop will only log and track")
        return
    yield Finding("ok", "model", f"method {model.method}: {', '.join(model.classes)}")
    # A TI radar's bins come from its .cfg, and are checked on its frames.
    if not model.imaged and not any(
        source.decoder == "ti-mmwave" for source in config.inputs.values()
    ):
        try:
            if bin_ratio(config.radar.range_bin_m, model.recipe.range_bin_m) != 1:
                yield Finding("warn", "model", "its range bin is not the radar's; will resample")
        except InputError as error:
            yield Finding("FAIL", "model", f"the radar's {error}")
    for name, trained in model.conditions.calibration.items():
        if abs((value := getattr(config.calibration, name, trained)) - trained) > 0.01:
            text = f"{name} is {value:g}, but was {trained:g} for the model's training data"
            yield Finding("warn", "calibration", text)
    view_m = config.planner.view_range_m
    if config.own.flies and not model.conditions.cover(view_m, None):
        yield Finding("warn", "model", f"it was not trained near the viewing range of {view_m:g} m")


def check_reach(config: Config, model: Model | None) -> Iterator[Finding]:
    """Whether the radar can see a boat from where the planner would have it look."""
    if model and model.imaged:
        return
    radar, view_m = config.radar, config.planner.view_range_m
    small_m, large_m = (detection_range_m(radar, each) for each in (_SMALL_BOAT_M2, _LARGE_BOAT_M2))
    needed_m, needed = view_m, f"planner.view_range_m is {view_m:g} m"
    trained_m = model.conditions.range_m if model else None
    # A radar that stands still looks at whatever range the boats pass.
    binding = config.own.flies or trained_m is not None
    if trained_m is not None and not config.own.flies:
        needed_m, needed = trained_m[0], f"the model was trained from {trained_m[0]:.0f} m on"
    budget = f"its power budget finds a boat of {_SMALL_BOAT_M2:g} m² at {small_m:.0f} m"
    if needed_m > radar.max_range_m:
        text = f"its sample rate reaches {radar.max_range_m:.0f} m"
        yield Finding("FAIL" if binding else "ok", "reach", text + f", but {needed}" * binding)
    elif needed_m > small_m:
        text = f"{budget} and one of {_LARGE_BOAT_M2:g} m² at {large_m:.0f} m, but {needed}"
        hopeless = binding and needed_m > large_m
        yield Finding("FAIL" if hopeless else "warn", "reach", f"{text}; try `nextlook assess`")
    else:
        yield Finding("ok", "reach", budget)


def check_log_dir(config: Config) -> Iterator[Finding]:
    log_dir = Path(config.log_dir).resolve()
    existing = next(folder for folder in (log_dir, *log_dir.parents) if folder.exists())
    if not (existing.is_dir() and os.access(existing, os.W_OK)):
        yield Finding("FAIL", "log_dir", f"cannot write in {existing}")


def check_area(config: Config, aircraft: Place | None) -> Iterator[Finding]:
    if config.planner.area is None:
        return
    # Late, as it needs the `area` extra.
    from nextlook.onboard.planning.area import Area

    area = Area(config.planner.area)
    size = f"{area.size_km2:,.{2 if area.size_km2 >= 0.1 else 4}f} km²"
    if aircraft is None:
        yield Finding("warn", "area", f"{size}; without a fix, the aircraft's place is not known")
    elif area.holds(aircraft):
        yield Finding("ok", "area", f"{size}; the aircraft is inside it")
    else:
        # It may well take off from a shore that the area leaves out.
        where = f"{aircraft.lat_deg:.5f}, {aircraft.lon_deg:.5f}"
        yield Finding("warn", "area", f"{size}; the aircraft, at {where}, is outside it")
