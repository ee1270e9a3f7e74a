"""ArduPilot and PX4 logs, written from the formats' descriptions with no code of their readers'.

Each takes arrays of one row a tick: seconds since boot, UTC, heading, latitude, longitude and
altitude. A UTC of NaN is a tick without a fix. `ballast` adds that many other messages to each.
"""

import struct

import numpy as np

GPS_EPOCH_UTC_S = 315_964_800 - 18
_LETTERS = {"B": "u1", "H": "<u2", "I": "<u4", "Q": "<u8", "f": "<f4"}
_LETTERS |= {"c": "<i2", "C": "<u2", "e": "<i4", "L": "<i4"}
_SCALES = {"c": 100, "C": 100, "e": 100, "L": 1e7}
_C_TYPES = {"uint8_t": "u1", "int32_t": "<i4", "uint64_t": "<u8", "float": "<f4", "double": "<f8"}


def _packed(header, types, columns):
    """A row of bytes for each tick."""
    records = np.zeros(len(columns[0]), [("", each) for each in types])
    for name, values in zip(records.dtype.names, columns, strict=True):
        records[name] = np.round(values) if records.dtype[name].kind != "f" else values
    head = np.tile(np.frombuffer(header, np.uint8), (len(records), 1))
    return np.hstack([head, records.view(np.uint8).reshape(len(records), -1)])


def dataflash_messages(boot_s, utc_s, heading_deg, lat_deg, lon_deg, alt_m, era="now"):
    """For each message: its format letters, and its columns by name."""
    fixed = ~np.isnan(utc_s)
    week, week_s = np.divmod(np.where(fixed, utc_s - GPS_EPOCH_UTC_S, 0), 604_800)
    status, place = np.where(fixed, 3, 1), {"Lat": lat_deg * fixed, "Lng": lon_deg * fixed}
    if era == "2014":
        clock = {"Status": status, "TimeMS": week_s * 1e3, "Week": week}
        return {
            "ATT": ("IcC", {"TimeMS": boot_s * 1e3, "Roll": 0, "Yaw": heading_deg}),
            "GPS": ("BIHLLeI", clock | place | {"Alt": alt_m, "T": boot_s * 1e3}),
        }
    stamp, clock = {"TimeUS": boot_s * 1e6}, {"Status": status, "GMS": week_s * 1e3, "GWk": week}
    return {
        "ATT": ("Qfff", stamp | {"Roll": 0, "DesYaw": 11, "Yaw": heading_deg}),
        "GPS": ("QBBIHLLe", stamp | {"I": 0} | clock | place | {"Alt": alt_m}),
        "POS": ("QLLf", stamp | place | {"Alt": alt_m}),
    }


def dataflash(*ticks, era="now", ballast=0):
    messages = dataflash_messages(*ticks, era)
    messages["IMU"] = "Q" + "f" * 9, {"TimeUS": ticks[0] * 1e6} | dict.fromkeys("ABCDEFGHI", 0.5)
    definitions, rows = [(128, 89, "FMT", "BBnNZ", "Type,Length,Name,Format,Columns")], []
    for number, (name, (letters, columns)) in enumerate(messages.items(), 1):
        values = [_SCALES.get(c, 1) * v for c, v in zip(letters, columns.values(), strict=True)]
        packed = _packed(bytes([0xA3, 0x95, number]), map(_LETTERS.get, letters), values)
        definitions.append((number, packed.shape[1], name, letters, ",".join(columns)))
        rows += [packed] * (ballast if name == "IMU" else 1)
    head = b"".join(
        b"\xa3\x95\x80" + struct.pack("BB4s16s64s", number, size, *map(str.encode, texts))
        for number, size, *texts in definitions
    )
    return head + np.hstack(rows).tobytes()


def dataflash_text(*ticks):
    """As Mission Planner converts a log."""
    lines, tables = ["FMT, 128, 89, FMT, BBnNZ, Type,Length,Name,Format,Columns"], []
    for number, (name, (letters, columns)) in enumerate(dataflash_messages(*ticks).items(), 1):
        lines.append(f"FMT, {number}, 40, {name}, {letters}, {','.join(columns)}")
        form = ", ".join([name, *("{:.0f}" if c in "BHIQ" else "{:.7f}" for c in letters)])
        tables.append(list(map(form.format, *np.broadcast_arrays(*columns.values()))))
    return "\r\n".join([*lines, *(line for row in zip(*tables, strict=True) for line in row), ""])


def ulog(boot_s, utc_s, heading_deg, lat_deg, lon_deg, alt_m, era="now", ballast=0):
    fixed, half_rad = ~np.isnan(utc_s), np.radians(heading_deg) / 2
    # Pitched 10° up, so that a yaw which ignored the pitch would be wrong.
    up, level = np.sin(np.radians(5)), np.cos(np.radians(5))
    w, z = np.cos(half_rad), np.sin(half_rad)
    stamp = {"uint64_t timestamp": boot_s * 1e6}
    gps = stamp | {"uint64_t time_utc_usec": np.where(fixed, utc_s, 0) * 1e6}
    if era == "now":
        gps |= {"double latitude_deg": lat_deg, "double longitude_deg": lon_deg}
        gps |= {"double altitude_msl_m": alt_m}
    else:
        gps |= {"int32_t lat": lat_deg * 1e7, "int32_t lon": lon_deg * 1e7}
        gps |= {"int32_t alt": alt_m * 1e3}
    topics = {
        "vehicle_attitude": stamp | {"float[4] q": (w * level, -z * up, w * up, z * level)},
        "vehicle_gps_position": gps | {"uint8_t fix_type": np.where(fixed, 3, 0)},
        "sensor_combined": stamp | {"float[10] values": (0.5,) * 10},
    }

    def message(kind, body):
        return struct.pack("<H", len(body)) + kind + body

    formats, subscriptions, rows = b"", b"", []
    for number, (name, fields) in enumerate(topics.items()):
        formats += message(b"F", f"{name}:{';'.join(fields)};".encode())
        subscriptions += message(b"A", struct.pack("<BH", 0, number) + name.encode())
        parts = [
            (_C_TYPES[field.split()[0].partition("[")[0]], each)
            for field, values in fields.items()
            for each in (values if isinstance(values, tuple) else [values])
        ]
        types, columns = zip(*parts, strict=True)
        size = 2 + sum(np.dtype(each).itemsize for each in types)
        packed = _packed(struct.pack("<HcH", size, b"D", number), types, columns)
        rows += [packed] * (ballast if name == "sensor_combined" else 1)
    head = b"ULog\x01\x12\x35\x01" + bytes(8) + message(b"B", bytes(40))
    return head + formats + subscriptions + np.hstack(rows).tobytes()
