"""The field workflow, each command timed as a whole process."""

import re
import resource
import tempfile
import time
from pathlib import Path

import numpy as np

from nextlook.onboard.base.angles import signed_deg
from nextlook.onboard.recognition.model import load_model
from nextlook.trainer.fit.training_set import Options
from nextlook.trainer.models.kept_looks import looks_to_keep, save_together
from nextlook.trainer.models.train import train
from nextlook.trainer.scoring.evaluate import draw_encounters
from nextlook.trainer.world.scenario import Aircraft, BoatUnderWay, Scenario
from tests.support import nextlook, simulated
from tests.support.field import save_looks, write_log
from tests.support.outcomes import Outcome, measured, singles


def timed(*arguments):
    """Wall and processor seconds."""
    before, start_s = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    nextlook(*arguments)
    wall_s, after = time.perf_counter() - start_s, resource.getrusage(resource.RUSAGE_CHILDREN)
    return np.array([wall_s, sum(after[:2]) - sum(before[:2])])


def times(name, seconds):
    yield f"{name}_s", seconds[0], "s"
    yield f"{name}_cpu_s", seconds[1], "s"


def simulated_trial(folder):
    trial, data, model = folder / "trial", folder / "trial.npz", folder / "trial.nlm"
    nextlook("simulate", "--kind", "trial", "-o", trial)
    where = "--radar", -34.78, 138.48, "--height-m", 15
    files = *sorted(trial.glob("radar-*.csv")), "--labels", trial / "labels.csv"
    seconds = timed("import", *files, *where, "-o", data)
    seconds += timed("train", data, "-o", model) + timed("report", model, data)
    yield from times("trial_three_commands", seconds)
    for row in (folder / "trial.html").read_text().split("<tr><td>")[1:]:
        method, taken, accuracy, llr = re.findall(r"([^<>]*)</td>", row)[:4]
        name = re.sub(r"\W+", "_", f"trial {method} {taken}".lower())
        yield name, float(accuracy), "accuracy, simulation"
        if llr:
            yield f"{name}_llr", float(llr), "log10 odds, simulation"


def evenly_spaced(data, count):
    rows = []
    for aspect_deg in (np.arange(count) + 0.5) * 360 / count:
        nearest = np.abs(signed_deg(data.aspect_deg - aspect_deg)).argsort().tolist()
        rows.append(next(row for row in nearest if row not in rows))
    return data[np.array(rows)]


def new_classes(folder):
    (training, test), rng, figures = measured(), np.random.default_rng(0), []
    for label in np.unique(training.label):
        nine = training[training.label != label]
        old = train([nine], Options())
        save_together(folder / "old.nlm", old, looks_to_keep(old, [nine]))
        save_looks(folder / "more.npz", evenly_spaced(training[training.label == label], 60))
        seconds = timed("update", folder / "old.nlm", folder / "more.npz", "-o", folder / "new.nlm")
        new = load_model(folder / "new.nlm")

        added, others = test[test.label == label], test[test.label != label]
        recognised = Outcome(new, added, draw_encounters(added, 3, 1000, rng)).accuracy
        losses = [
            Outcome(old, others, each).accuracy - Outcome(new, others, each).accuracy
            for each in (draw_encounters(others, 3, 2700, rng), singles(others))
        ]
        figures.append([*seconds, recognised, *100 * np.array(losses)])
    mean, most, least = (each(figures, axis=0) for each in (np.mean, np.max, np.min))
    yield from times("update_worst", most)
    yield "new_class_mean", mean[2], "accuracy of three looks"
    yield "new_class_worst", least[2], "accuracy of three looks"
    yield "others_worst_loss", most[3], "points, three looks"
    yield "others_mean_loss_one_look", mean[4], "points"
    yield "others_worst_loss_one_look", most[4], "points"


def one_hour_flights(folder):
    """With 58 Hz poses."""
    model = train([simulated(["cabin", "dinghy", "launch", "launch-twin"], 720, 6)], Options())
    for frames in ("profile", "raw"):
        scenario = Scenario(
            duration_s=3600,
            stop_at_decision=False,
            boat=BoatUnderWay("launch-twin", speed_mps=2.0, turn_deg_per_s=0.2),
            aircraft=Aircraft(frames=frames),
        )
        _, flight = write_log(folder / "hour.nll", scenario, model)
        yield f"hour_{frames}_frames", len(flight), "frames"
        yield f"hour_{frames}_log_mb", (folder / "hour.nll").stat().st_size / 1e6, "MB"
        yield from times(f"hour_{frames}_report", timed("report", folder / "hour.nll"))
        yield f"hour_{frames}_report_mb", (folder / "hour.html").stat().st_size / 1e6, "MB"


def run():
    for part in (simulated_trial, new_classes, one_hour_flights):
        with tempfile.TemporaryDirectory() as folder:
            yield from part(Path(folder))
