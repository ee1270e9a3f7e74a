"""PX4's own logs, `.ulg`."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pyulog

from nextlook.onboard.base.arrays import Floats
from nextlook.onboard.base.formats import refusing
from nextlook.trainer.field.clocks import FIRST_UTC_S
from nextlook.trainer.field.tracks.rows import (
    LogSettings,
    Rows,
    as_rows,
    hushed,
    quaternion_yaw_deg,
)

Topic = Mapping[str, Floats]

_ATTITUDE, _POSITION = "vehicle_attitude", "vehicle_global_position"
# The receiver in use, under its present and former names; then any receiver.
_RECEIVERS = ("vehicle_gnss", "vehicle_gps_position", "sensor_gnss", "sensor_gps")
_FIX_3D = 3


def read_ulog(path: Path, settings: LogSettings) -> Rows:
    with refusing("not a PX4 log, or a damaged one"), hushed():
        log = pyulog.ULog(str(path), [_ATTITUDE, _POSITION, *_RECEIVERS])
        # Of a topic's instances, the first is kept.
        instances = sorted(log.data_list, key=lambda each: -each.multi_id)
        return _rows({each.name: _numbers(each.data) for each in instances})


def _numbers(topic: Topic) -> Topic:
    """Receivers once gave whole numbers of 10⁻⁷ degree and of millimetres."""
    scales = {"lat": 1e-7, "lon": 1e-7, "alt": 1e-3}
    return {
        name.removeprefix("receiver."): values.astype(float)
        * (scales.get(name, 1) if values.dtype.kind == "i" else 1)
        for name, values in topic.items()
    } | {"time_s": topic["timestamp"] / 1e6}


def _rows(topics: Mapping[str, Topic]) -> Rows:
    headings, fixes, ties = as_rows([], 2), as_rows([], 4), as_rows([], 2).T
    if attitude := topics.get(_ATTITUDE):
        yaw_deg = quaternion_yaw_deg(*(attitude[f"q[{index}]"] for index in range(4)))
        headings = np.column_stack([attitude["time_s"], yaw_deg])
    if gps := next((topics[name] for name in _RECEIVERS if name in topics), None):
        fixed = np.ones(len(gps["time_s"]), bool) & (gps.get("fix_type", _FIX_3D) >= _FIX_3D)
        utc_s = _field(gps, "time_utc_usec") / 1e6
        read_s = gps["time_s"] + gps.get("timestamp_time_relative", 0) / 1e6
        fixes, ties = (
            _fixes(gps)[fixed],
            np.array([read_s, utc_s])[:, fixed & (utc_s > FIRST_UTC_S)],
        )
    if _POSITION in topics:
        fixes = _fixes(topics[_POSITION])
    return Rows(headings, fixes).tied_to_utc(*ties)


def _fixes(topic: Topic) -> Floats:
    return np.column_stack(
        [
            topic["time_s"],
            _field(topic, "lat", "latitude_deg", "latitude"),
            _field(topic, "lon", "longitude_deg", "longitude"),
            _field(topic, "alt", "altitude_msl_m", "altitude_msl"),
        ]
    )


def _field(topic: Topic, *names: str) -> Floats:
    return next((topic[name] for name in names if name in topic), topic["time_s"] * np.nan)
