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

from nextlook.firmware_iface.native import NativeDecoder
from nextlook.firmware_iface.samples import IfFrame
from nextlook.onboard.core.adviser import Adviser
from nextlook.onboard.datasets.classify import Looks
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
    """The paper's chain in float64. It neither aligns chirps, nor tracks, nor plans."""

    def __init__(self, features, labels):
        self.window = scipy.signal.get_window("hann", Radar().samples_per_chirp)
        self.svm = SVC(kernel="linear").fit(features, labels)

    def __call__(self, samples):
        power = (np.abs(scipy.fft.rfft(samples * self.window, axis=1)) ** 2).mean(axis=0)
        peak = 50 + power[50:-50].argmax()
        crop = 10 * np.log10(power[peak - 25 : peak + 25])
        spectrum = np.abs(scipy.fft.rfft((crop - crop.min()) / np.ptp(crop), norm="forward"))
        return self.svm.predict(spectrum[None])


def recorded_flight(model, design):
    """The samples of a closed-loop flight, so that each repeat tracks and plans for real."""
    boat = BoatUnderWay(design, heading_deg=70, reports="ahrs")
    world = World(Scenario(seed=3, boat=boat, aircraft=Aircraft(bearing_deg=280)))
    config = world.config(defaultdict(str))
    adviser, samples = Adviser(config, model), []
    for _ in range(FRAMES):
        for burst in world.step():
            for sample in NativeDecoder().feed(burst.data):
                if isinstance(sample, IfFrame):
                    samples.append((None, burst.time_s - Radar().burst_s / 2, sample))
                    world.follow(adviser.advise(sample, samples[-1][1]))
                else:
                    samples.append((config.inputs[burst.port], burst.time_s, sample))
                    adviser.navigation.add(*samples[-1])
    return config, samples


def time_frames(model, design, baseline):
    """Mean seconds for a frame while tracking: ours, and the baseline's on the same frames."""
    config, samples = recorded_flight(model, design)
    ours, theirs = [], []
    for _ in range(REPEATS):
        adviser, frames = Adviser(config, model), []
        for source, time_s, sample in samples:
            if source is None:
                frames.append((sample, time_s))
            else:
                adviser.navigation.add(source, time_s, sample)
                continue
            # Both sides get their frame fresh in cache, as it comes from a decoder.
            sample.samples = sample.samples.copy()
            start_s = time.perf_counter()
            advice = adviser.advise(sample, time_s)
            ours.append(time.perf_counter() - start_s)
            assert advice["status"] == "ok"
        for frame, _ in frames:
            fresh = frame.samples.copy()
            start_s = time.perf_counter()
            baseline(fresh)
            theirs.append(time.perf_counter() - start_s)
    # The first frame is the acquisition. The median over repeats sheds other processes' noise.
    ours, theirs = (np.median(np.reshape(each, (REPEATS, -1)), axis=0) for each in (ours, theirs))
    return ours[1:].mean(), theirs[1:].mean()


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
        ours_s, theirs_s = time_frames(model, design, baseline)
        yield f"{prefix}frame_ms", 1e3 * ours_s, "ms"
        yield f"{prefix}baseline_frame_ms", 1e3 * theirs_s, "ms"
        yield f"{prefix}frame_speedup", theirs_s / ours_s, "ratio"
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
