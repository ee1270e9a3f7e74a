"""A fast-chirp radar, and the bytes that TI's capture card makes of its frames."""

import struct
from dataclasses import replace
from pathlib import Path

import numpy as np

from nextlook.firmware_iface.samples import IfFrame
from nextlook.onboard.config import load_config
from nextlook.trainer.sim.boats import DESIGNS, PointBoat
from nextlook.trainer.sim.echo import Echo, Sea, packing_of

DEPLOY = Path(__file__).parents[2] / "deploy"
CFG = (DEPLOY / "ti-dca1000.cfg").read_text()
# With 15 dB more than the bare board, it finds a small boat at every range that it samples.
RADAR = replace(load_config(DEPLOY / "ti-dca1000.toml").radar, transmit_dbm=27.0)
CALM = Sea(0.3)


def echo(view, seed=0, design="cabin", radar=RADAR, sea=CALM, water=None, gain_db=0.0):
    made = Echo(radar, sea, None, water or view, np.random.default_rng(seed), gain_db)
    if design:
        made.add(PointBoat(DESIGNS[design]), view)
    return made


def frame_of(made, radar=RADAR):
    return IfFrame(sequence=0, samples=made.if_samples(), packing=packing_of(radar))


def cube_of(frame):
    """Chirps × channels × samples."""
    return frame.unpack(frame.samples).reshape(len(frame.samples), -1, frame.samples_per_chirp)


def two_lanes(cube, q_first=False):
    """SWRA581: receiver by receiver, two samples of I and then their Q."""
    i, q = (cube.imag, cube.real) if q_first else (cube.real, cube.imag)
    words = np.empty(2 * cube.size, "<i2")
    words[0::4], words[1::4] = i.ravel()[0::2], i.ravel()[1::2]
    words[2::4], words[3::4] = q.ravel()[0::2], q.ravel()[1::2]
    return words.tobytes()


def four_lanes(cube):
    """SWRA581: sample by sample, I of four lanes and then their Q. Spare lanes are zero."""
    lanes = np.zeros((len(cube), cube.shape[2], 8), "<i2")
    for receiver in range(cube.shape[1]):
        lanes[..., receiver], lanes[..., 4 + receiver] = (
            cube[:, receiver].real,
            cube[:, receiver].imag,
        )
    return lanes.tobytes()


def packets(data, size=1456, first=0):
    """`first` counts the packets that came before."""
    return [
        struct.pack("<IQ", first + 1 + at // size, first * size + at)[:10] + data[at : at + size]
        for at in range(0, len(data), size)
    ]
