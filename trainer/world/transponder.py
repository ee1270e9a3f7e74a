"""A boat's class A AIS transponder, as heard by a receiver."""

import numpy as np
import pyais

from nextlook.firmware_iface.devices.values import KNOT_MPS
from nextlook.onboard.base.geo import bearing_deg
from nextlook.trainer.world.devices import Device
from nextlook.trainer.world.scenario import BoatUnderWay
from nextlook.trainer.world.vehicles import State

#: The first boat's. The others count on from it.
MMSI = 999_000_001

# The rate of a class A vessel that is turning.
_REPORT_S = 10 / 3
# Real ones send their size and type every six minutes, which is longer than most scenarios.
_STATIC_REPORT_S = 30.0

Fields = dict[str, int | float | bytes | str | bool]


class Transponder(Device):
    decoder = "nmea"

    def __init__(self, rng: np.random.Generator, boat: BoatUnderWay, number: int) -> None:
        super().__init__(rng)
        self._boat, self._mmsi = boat, MMSI + number
        self._due_s = self._static_due_s = 0.0

    def send(self, time_s: float, state: State) -> bytes:
        if time_s < self._due_s or not self.has_fix:
            return b""
        self._due_s = time_s + _REPORT_S
        reports = [self._position(state)]
        if time_s >= self._static_due_s:
            self._static_due_s = time_s + _STATIC_REPORT_S
            reports.append(self._particulars())
        lines = (line for each in reports for line in pyais.encode_dict(each, "AI", "VDM"))
        return "".join(f"{line}\r\n" for line in lines).encode()

    def _position(self, state: State) -> Fields:
        return {
            "type": 1,
            "mmsi": self._mmsi,
            "lat": state.place.lat_deg,
            "lon": state.place.lon_deg,
            "speed": abs(state.velocity_mps) / KNOT_MPS,
            "course": bearing_deg(state.velocity_mps),
            "heading": round(self.compass_deg(state)) % 360,
        }

    def _particulars(self) -> Fields:
        boat = self._boat
        length_m = round(boat.ais_length_m or (0 if boat.measured else boat.true_length_m))
        return {
            "type": 5,
            "mmsi": self._mmsi,
            "shipname": f"BOAT {self._mmsi - MMSI + 1}",
            "ship_type": self._boat.ais_type,
            "to_bow": length_m // 2,
            "to_stern": length_m - length_m // 2,
        }
