"""One raw frame to advice, on simulated flights, beside what scipy and scikit-learn would take."""

import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import onnxruntime
import scipy.fft
import scipy.signal
from skl2onnx import to_onnx
from sklearn.svm import SVC, LinearSVC

from nextlook.firmware_iface.events import Received
from nextlook.firmware_iface.samples import IfFrame
from nextlook.onboard.core.adviser import Adviser
from nextlook.onboard.core.intake import SILENT_FRAMES
from nextlook.onboard.core.pipeline import Pipeline
from nextlook.onboard.core.senses import Senses
from nextlook.onboard.datasets.classify import Looks
from nextlook.onboard.dsp.front_end import range_profile
from nextlook.onboard.dsp.radar import Radar
from nextlook.trainer.fit.training_set import Options
from nextlook.trainer.models.train import train
from nextlook.trainer.rig.serial_rig import SerialRig
from nextlook.trainer.world.scenario import Aircraft, BoatUnderWay, Scenario
from nextlook.trainer.world.world import World
from tests.support import peak_rss_mb, simulated

FRAMES = 40
REPEATS = 15


class Baseline:
    """The paper's chain in float32. It neither aligns chirps, nor tracks, nor plans."""

    def __init__(self, features, labels):
        self.window = scipy.signal.get_window("hann", Radar().samples_per_chirp).astype(np.float32)
        svm = SVC(kernel="linear").fit(features, labels)
        self.weights, self.bias = svm.coef_[0].astype(np.float32), svm.intercept_[0]

    def profile(self, samples):
        spectra = scipy.fft.rfft(samples * self.window, axis=1, overwrite_x=True)
        return np.square(np.abs(spectra)).mean(axis=0)

    def __call__(self, samples):
        power = self.profile(samples)
        peak = 50 + power[50:-50].argmax()
        crop = 10 * np.log10(power[peak - 25 : peak + 25])
        spectrum = np.abs(scipy.fft.rfft((crop - crop.min()) / np.ptp(crop), norm="forward"))
        return spectrum @ self.weights + self.bias > 0


def recorded_flight(model, design):
    """The bytes of a closed-loop flight, so that each repeat tracks and plans for real."""
    boat = BoatUnderWay(design, heading_deg=70, reports="ahrs")
    world = World(Scenario(seed=3, boat=boat, aircraft=Aircraft(bearing_deg=280)))
    config = world.config(defaultdict(str))
    pipeline, events = Pipeline(config, model), []
    for _ in range(FRAMES):
        for burst in world.step():
            events.append(Received(*burst))
            for advice in pipeline.handle(events[-1]):
                world.follow(advice)
    return config, events


def spent_s(job, *arguments):
    """Processor time, which other processes do not add to."""
    start_s = time.process_time()
    job(*arguments)
    return time.process_time() - start_s


def time_frames(model, design, baseline):
    """Mean seconds while tracking: our frame and front end, then the baseline's two."""
    config, events = recorded_flight(model, design)
    radar, repeats = config.radar, []

    def advise(frame, time_s):
        advice = adviser.advise(frame, time_s)
        advice["expires_s"] = time_s + SILENT_FRAMES * radar.frame_interval_s
        adviser.complete(advice, time_s)
        statuses.append(advice["status"])

    for _ in range(REPEATS):
        adviser, statuses, ours, looks = Adviser(config, model), [], [], []
        senses = Senses(config, adviser.navigation)
        for time_s, frame in (each for event in events for each in senses.take(event)):
            if isinstance(frame, IfFrame):
                # Both sides get their frame fresh in cache, as it comes from a decoder.
                frame.samples = frame.samples.copy()
                ours.append(spent_s(advise, frame, time_s))
                search = adviser.scanner.last_search
                scan = adviser.scanner.scan(
                    frame, search.rate_mps, search.around_m, search.length_m
                )
                first = round(scan.start_m / scan.bin_m)
                walk_bins = search.rate_mps * radar.chirp_interval_s / scan.bin_m
                looks.append((frame.samples, walk_bins, range(first, first + len(scan.power))))
        front_end = [spent_s(range_profile, samples.copy(), *rest) for samples, *rest in looks]
        theirs = [
            [spent_s(job, look[0].copy()) for look in looks] for job in (baseline, baseline.profile)
        ]
        repeats.append([ours, front_end, *theirs])
    # The first frame is the acquisition, and one that misses the boat is quick for no merit.
    counted = [index for index, status in enumerate(statuses) if index and status == "ok"]
    assert len(counted) > FRAMES / 2, statuses
    # The median over repeats sheds other processes' noise.
    return np.median(repeats, axis=0)[:, counted].mean(axis=1)


def time_svm(model, features, labels):
    rows = features.astype(np.float32)
    graph = to_onnx(LinearSVC().fit(rows, labels), rows[:1], options={"nocl": True})
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph.SerializeToString(), options)
    feeds, vote = [{"X": row[None]} for row in rows], model.classifier.table.vote
    ours, theirs = [], []
    for _ in range(REPEATS):
        start_s = time.perf_counter()
        for row in features:
            vote(row, 3)
        middle_s = time.perf_counter()
        for feed in feeds:
            session.run(["label"], feed)
        ours.append(middle_s - start_s)
        theirs.append(time.perf_counter() - middle_s)
    return np.median(ours) / len(rows), np.median(theirs) / len(rows)


def over_serial(model, frames=300):
    """A separate process on its own clock. Frames come every 0.4 s to gather enough of them."""
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder, "model.nlm"))
        scenario = Scenario(
            str(Path(folder, "model.nlm")),
            duration_s=0.4 * frames,
            stop_at_decision=False,
            boat=BoatUnderWay("launch"),
            radar=Radar(frame_interval_s=0.4),
        )
        with SerialRig(World(scenario), Path(folder), real_time=True) as rig:
            for _ in rig.fly():
                rss_mb = peak_rss_mb(rig.companion.process.pid)
    return np.array(rig.flight.latencies_s), rss_mb


def speedups():
    """Yields the figures, and returns the data and models that they were measured with."""
    # Having once freed a large block, glibc keeps the baseline's temporaries instead of remapping.
    np.ones(30 * 2**20, np.uint8)
    data = simulated(["cabin", "dinghy"], looks=520)
    paper = {method: train([data], Options(method)) for method in ("sector", "ks")}
    features = Looks(paper["sector"], data).features
    baseline = Baseline(features, data.label)
    auto = train([simulated(["cabin", "dinghy", "launch", "launch-twin"], looks=720)], Options())
    for prefix, model, design in (("sector_", paper["sector"], "cabin"), ("", auto, "launch")):
        ours_s, front_s, theirs_s, their_front_s = time_frames(model, design, baseline)
        yield f"{prefix}frame_ms", 1e3 * ours_s, "ms"
        yield f"{prefix}baseline_frame_ms", 1e3 * theirs_s, "ms"
        yield f"{prefix}frame_speedup", theirs_s / ours_s, "ratio"
    yield "front_end_ms", 1e3 * front_s, "ms"
    yield "front_end_speedup", their_front_s / front_s, "ratio"
    return data, features, paper, auto


def run():
    data, features, paper, auto = yield from speedups()
    ours_s, theirs_s = time_svm(paper["sector"], features, data.label == "cabin")
    yield "svm_us", 1e6 * ours_s, "µs"
    yield "svm_speedup", theirs_s / ours_s, "ratio"
    yield "model_kb", max(len(model.to_bytes()) for model in paper.values()) / 1000, "kB"

    latencies_s, rss_mb = over_serial(auto)
    yield "latency_median_ms", 1e3 * np.median(latencies_s), "ms"
    yield "latency_p99_ms", 1e3 * np.quantile(latencies_s, 0.99), "ms"
    yield "onboard_rss_mb", rss_mb, "MB"
