"""Frames of 128 chirps × 4 receivers × 256 I/Q samples, beside xwr and OpenRadar. All simulated."""

import dataclasses
import json
import os
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from mmwave import dsp
from mmwave.dataloader import DCA1000
from xwr.rsp import iq_from_iiqq
from xwr.rsp.numpy import AWR1843Boost

from nextlook.firmware_iface.decoder import make_decoder
from nextlook.firmware_iface.events import Received
from nextlook.firmware_iface.samples import IfFrame
from nextlook.onboard.config import Config, load_config
from nextlook.onboard.core.pipeline import Pipeline
from nextlook.onboard.dsp.detect import detect
from nextlook.onboard.dsp.doppler import DopplerMap
from nextlook.onboard.dsp.front_end import is_clipped, mean_profile, range_profile
from nextlook.onboard.tracking.scan import Scanner
from nextlook.trainer.fit.training_set import Options
from nextlook.trainer.models.train import train
from nextlook.trainer.sim.echo import View
from tests.support import COMMAND, peak_rss_mb, simulated
from tests.support.cubes import CFG, DEPLOY, RADAR, cube_of, echo, frame_of, packets, two_lanes

FRAMES = 20
REPEATS = 15
LIVE_S = 20
VIEW = View(40, 50, 12, rate_mps=-6, sideways_mps=8)
STILL = View(40, 50, 12)
BENCH = """
model = "model.nlm"
log.frames = "profiles"
own.stationary = true
antenna.azimuth_deg = 0.0
radar.receiver_spacing_m = 0.0019
radar.beamwidth_deg = 56
[inputs.radar]
port = "udp://127.0.0.1:{port}"
decoder = "dca1000"
radar_cfg = "{cfg}"
"""


def recorded(view):
    return [two_lanes(cube_of(frame_of(echo(view, seed))), q_first=True) for seed in range(FRAMES)]


def median_ms(jobs, frames):
    """Processor time of each job, taken in turns so that all meet the same machine."""
    times = {name: [] for name in jobs}
    for _ in range(REPEATS):
        for name, job in jobs.items():
            start_s = time.process_time()
            for data in frames:
                job(data)
            times[name].append((time.process_time() - start_s) / len(frames))
    return {name: 1e3 * np.median(each) for name, each in times.items()}


def speed():
    decoder, scanner = make_decoder("dca1000", {"cfg": CFG}), Scanner(Config(radar=RADAR), None)
    peer = AWR1843Boost(window=True)

    def ours(data, around_m=(VIEW.range_m, 5.0)):
        (frame,) = decoder.feed(data)
        assert not is_clipped(frame)
        assert scanner.scan(frame, VIEW.rate_mps, around_m).detections

    def xwr(data):
        words = np.frombuffer(data, np.int16).reshape(1, 128, 1, 4, 512)
        return np.square(np.abs(peer.doppler_range(iq_from_iiqq(words)))).mean(axis=(2, 3))

    def openradar(data):
        cube = DCA1000.organize(np.frombuffer(data, np.int16), 128, 4, 256)
        ranges = dsp.range_processing(cube, dsp.Window.HANNING)
        return dsp.doppler_processing(
            ranges, 1, interleaved=False, window_type_2d=dsp.Window.HANNING
        )

    jobs = {
        "cube": ours,
        "whole_map": lambda data: ours(data, None),
        "xwr": xwr,
        "openradar": openradar,
    }
    ms = median_ms(jobs, recorded(VIEW))
    for name, value in ms.items():
        yield f"{name}_ms", value, "ms"
    yield "cube_speedup", min(ms["xwr"], ms["openradar"]) / ms["cube"], "ratio"
    yield "whole_map_speedup", min(ms["xwr"], ms["openradar"]) / ms["whole_map"], "ratio"


def to_advice(path, model, frames):
    config = load_config(path)
    source = dataclasses.replace(config.inputs["radar"], options={"cfg": CFG})
    pipeline = Pipeline(dataclasses.replace(config, inputs={"radar": source}), model)
    statuses = []

    def job(data):
        (advice,) = pipeline.handle(Received(len(statuses) * RADAR.frame_interval_s, "radar", data))
        statuses.append(advice["status"])

    yield "cube_frame_ms", median_ms({"frame": job}, frames)["frame"], "ms"
    assert statuses.count("ok") > 0.9 * len(statuses)


def cpu_s(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def live(path, port, frames):
    """`nextlook run` as a process of its own, sent packets on time over loopback."""
    lines = path.with_name("advice.jsonl")
    with lines.open("w") as out, socket.socket(type=socket.SOCK_DGRAM) as link:
        loop = subprocess.Popen(
            [*COMMAND, "run", path], stdout=out, stderr=subprocess.PIPE, text=True
        )
        try:
            assert any("ready" in line for line in loop.stderr)
            held, sent, count = b"", 0, round(LIVE_S / RADAR.frame_interval_s)
            start_s, used_s = time.monotonic(), cpu_s(loop.pid)
            for index in range(count):
                held += frames[index % len(frames)]
                burst = packets(held[: len(held) - len(held) % 1456], first=sent)
                held, sent = held[1456 * len(burst) :], sent + len(burst)
                time.sleep(max(start_s + index * RADAR.frame_interval_s - time.monotonic(), 0))
                for number, packet in enumerate(burst):
                    link.sendto(packet, ("127.0.0.1", port))
                    # About the card's own pace, which is 37 µs a packet.
                    if number % 30 == 29:
                        time.sleep(0.001)
            percent = 100 * (cpu_s(loop.pid) - used_s) / (time.monotonic() - start_s)
            rss_mb = peak_rss_mb(loop.pid)
        finally:
            loop.terminate()
            loop.communicate()
    ok = sum(json.loads(line)["status"] == "ok" for line in lines.read_text().splitlines())
    logged = sum(each.stat().st_size for each in path.parent.glob("logs/*.nll"))
    yield "cube_cpu_percent", percent, "%"
    yield "cube_rss_mb", rss_mb, "MB"
    yield "cube_ok_share", ok / count, "share"
    yield "cube_log_kb_per_s", logged / 1e3 / LIVE_S, "kB/s"


def doppler_gain(trials=300, false_alarms=1e-3):
    """How weak a boat each method finds in half the frames.

    Every method's threshold is the level that empty sea passes in the same share of range bins.
    Doppler takes the strongest of all its bands, so it pays for not knowing the boat's speed.
    """
    # Nearer than this, the sea and not the noise would set every threshold.
    gate, boat = range(100, 230), slice(20, 47)

    def profiles(frame):
        power = DopplerMap(frame, RADAR, VIEW.rate_mps, gate, np.float32(1)).power
        bands = np.lib.stride_tricks.sliding_window_view(power, RADAR.band_bins, axis=0).sum(axis=2)
        one = range_profile(cube_of(frame)[:, 0], gate=gate)
        return np.array([bands.max(axis=0), one, mean_profile(frame, gate=gate)[0]])

    scanner = Scanner(Config(radar=RADAR), None)
    empty = [frame_of(echo(VIEW, seed, None)) for seed in range(trials)]
    levels = np.quantile([profiles(frame) for frame in empty], 1 - false_alarms, axis=(0, 2))
    # A strong boat, scaled down into the empty frames, brings next to no noise or sea of its own.
    boats = [
        (echo(dataclasses.replace(VIEW, aspect_deg=18 * seed), seed, gain_db=15).if_samples())
        - echo(VIEW, seed, None, gain_db=-60).if_samples().astype(np.float32)
        for seed in range(FRAMES)
    ]
    steps_db, found = np.arange(-42, -17, 1.5), []
    for step_db in steps_db:
        hits = []
        for sea, strong in zip(empty[: 2 * FRAMES], 2 * boats, strict=True):
            frame = IfFrame(
                sequence=0,
                samples=sea.samples + np.float32(10 ** (step_db / 20)) * strong,
                packing=sea.packing,
            )
            each = profiles(frame)
            shipped = (
                bool(scanner.scan(frame, VIEW.rate_mps, None).detections),
                bool(detect(each[1], RADAR.chirps)),
            )
            hits.append([*(each[:, boat].max(axis=1) > levels), *shipped])
        found.append(np.mean(hits, axis=0))
    shares = np.maximum.accumulate(found).T
    assert (shares[:, 0] < 0.5).all() and (shares[:, -1] > 0.5).all(), shares
    doppler, one, every, ours, released = (np.interp(0.5, each, steps_db) for each in shares)
    yield "doppler_gain_db", one - doppler, "dB"
    yield "doppler_gain_over_all_receivers_db", every - doppler, "dB"
    yield "doppler_gain_at_default_thresholds_db", released - ours, "dB"


def run():
    # Having once freed a large block, glibc keeps the peers' temporaries instead of remapping.
    np.ones(30 * 2**20, np.uint8)
    yield from speed()
    spread = {"radar": RADAR, "range_m": (40, 60), "depression_deg": (9, 16)}
    model = train([simulated(["cabin", "dinghy", "launch", "workboat"], **spread)], Options())
    with tempfile.TemporaryDirectory() as folder, socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        port, path = probe.getsockname()[1], Path(folder, "bench.toml")
        probe.close()
        model.save(path.with_name("model.nlm"))
        path.write_text(BENCH.format(port=port, cfg=DEPLOY / "ti-dca1000.cfg"))
        frames = recorded(STILL)
        yield from to_advice(path, model, frames)
        yield from live(path, port, frames)
    yield from doppler_gain()
