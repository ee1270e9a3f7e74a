"""A boat's class A AIS transponder, as heard by a receiver."""

import pyais

from nextlook.firmware_iface.devices.values import KNOT_MPS
from nextlook.onboard.base.geo import bearing_deg
from nextlook.trainer.world.devices import Device
from nextlook.trainer.world.vehicles import State

MMSI = 999_000_001

# The rate of a class A vessel that is turning.
_REPORT_S = 10 / 3


class Transponder(Device):
    decoder = "nmea"
    _due_s = 0.0

    def send(self, time_s: float, state: State) -> bytes:
        if time_s < self._due_s or not self.has_fix:
            return b""
        self._due_s = time_s + _REPORT_S
        report: dict[str, int | float | bytes | str | bool] = {
            "type": 1,
            "mmsi": MMSI,
            "lat": state.place.lat_deg,
            "lon": state.place.lon_deg,
            "speed": abs(state.velocity_mps) / KNOT_MPS,
            "course": bearing_deg(state.velocity_mps),
            "heading": round(self.compass_deg(state)) % 360,
        }
        return "".join(f"{line}\r\n" for line in pyais.encode_dict(report, "AI", "VDM")).encode()
