"""Fuzz targets for the decoders. Most inputs get valid checksums, or none would get past them."""

import struct
import zlib

import msgpack
import numpy as np
from pymavlink.dialects.v20 import ardupilotmega as dialect

from nextlook.firmware_iface import native
from nextlook.firmware_iface.decoder import make_decoder
from tests.support import messages, streams

BETWEEN = b"~|~"
RAW = {"sync": "A55A", "chirps": 2, "samples_per_chirp": 4, "header_bytes": 14}
OPTIONS = {
    "ti-mmwave": {"cfg": messages.TI_CFG},
    "raw": RAW | {"sample_type": "float32", "time_offset": 2, "azimuth_offset": 6},
    "dca1000": {"chirps": 2, "samples_per_chirp": 16},
    "cube": {"axes": "frame,receiver,chirp,sample"},
}


def framed(sync, body):
    length = struct.pack("<I", len(body))
    check = struct.pack("<H", zlib.crc32(length) & 0xFFFF)
    return sync + length + check + body + struct.pack("<I", zlib.crc32(body))


def mavlink(body):
    """`body` is the system, the component, the message id and the payload."""
    body = body.ljust(4, b"\0")[:259]
    layout = dialect.mavlink_map.get(int.from_bytes(body[2:4], "little"))
    packet = bytes([len(body) - 4, 0, 0, 0]) + body[:4] + b"\0" + body[4:]
    crc = dialect.x25crc(packet + bytes([layout.crc_extra if layout else 0])).crc
    return b"\xfd" + packet + struct.pack("<H", crc)


def sentence(body):
    return body + b"*%02X\r\n" % np.bitwise_xor.reduce([0, *body[1:]])


SEALS = {
    "native": lambda body: framed(native.SYNC, body),
    "mavlink": mavlink,
    "tlog": lambda body: bytes(8) + mavlink(body),
    "nmea": sentence,
    "vectornav": lambda body: (sentence if body[:1] == b"$" else messages.vectornav_packet)(body),
    "xsens": messages.xsens,
}

_PLACE = struct.pack("<2i", 500_000_000, 80_000_000)
_MAVLINK = [
    b"\1\1\0\0" + bytes([0, 0, 0, 0, 2, 3, 0, 4, 3]),
    b"\1\1\x1e\0" + struct.pack("<I6f", 1000, 0.1, 0.2, 0.3, 0, 0, 0),
    b"\1\1\x21\0" + bytes(4) + _PLACE + bytes(range(16)),
    b"\1\1\2\0" + bytes(range(12)),
    b"\1\1\x1d\1" + struct.pack("<I4f", 5, 1, 0, 0, 0) + bytes(20),
    b"\1\1\x2d\1" + bytes(range(4)) + _PLACE + bytes(range(30)),
    b"\xff\xbe\x4b\0" + struct.pack("<4f2ifH2B", 4, 1, 2, 0, 0, 0, 0, 31010, 1, 191),
]
_ANGLES = {"sequence": 1, "time_us": 5, "azimuth_deg": 1.5, "depression_deg": 2.5}
_MATRIX = {"rows": 8, "range_m": 600.0, "iq": True, "format": "int16", "data": bytes(range(256))}
_NATIVE = [
    {"type": "pose", "time_us": 1, "lat_deg": 1.0, "lon_deg": 2.0, "alt_m": 15.0, "up_mps": 0.0}
    | {"north_mps": 1.0, "east_mps": 0.0, "heading_deg": 3.0, "heading_ref": "true"},
    {"type": "if", "chirps": 2, "iq": True, "format": "int16", "data": bytes(range(32))} | _ANGLES,
    {"type": "profile", "range_bin_m": 0.375, "range_start_m": 580.0, "format": "centi_db"}
    | {"data": np.repeat([10, 3000, 10], [50, 9, 50]).astype("<i2").tobytes()}
    | _ANGLES,
    {"type": "clock", "time_us": 9},
    {"type": "image", "pixel_m": 0.3} | _MATRIX | _ANGLES,
    {"type": "phase_history", "start_hz": 1e10, "step_hz": 5e7, "turn_deg": 2.0}
    | _MATRIX
    | _ANGLES,
]
_NPY_HEADER = b"{'descr': '<u2', 'fortran_order': False, 'shape': (2, 2, 2, 16), }\n"
_NPY = b"\x93NUMPY\1\0" + struct.pack("<H", len(_NPY_HEADER)) + _NPY_HEADER + bytes(range(256))
_XSENS_ITEMS = {
    0x1060: bytes(4),
    0x1010: struct.pack(">IH6B", 0, 2024, 1, 2, 3, 4, 5, 7),
    0x2030: [1, 2, 3],
    0x2012: [1, 0, 0, 0],
    0x5043: [50, 8],
    0x5021: [9],
    0xD010: [1, 2, 3],
    0xE020: b"\0\0\0\7",
}
SEEDS = {
    "native": [msgpack.packb(each) for each in _NATIVE],
    "mavlink": _MAVLINK,
    "tlog": _MAVLINK,
    "nmea": [
        b"$GPRMC,123519.00,A,4807.038,N,01131.000,E,22.4,84.4,230394,3.1,W,A",
        b"$GPGGA,123519.00,4807.038,N,01131.000,E,1,08,0.9,545.4,M,46.9,M,,",
        b"$GPVTG,54.7,T,34.4,M,5.5,N,10.2,K,A",
        b"$HEHDT,274.07,T",
        b"$GPTHS,77.5,A",
        b"$HCHDG,98.3,0.0,E,12.6,W",
        b"$PASHR,085335.000,224.19,T,-01.26,+00.83,+00.00,0.101,0.113,0.267,1,0",
        b"!AIVDM,1,1,,A,13u?etPv2;0n:dDPwUM1U1Cb069D,0",
    ],
    "vectornav": [
        b"$VNYMR,+010.0,-005.0,+002.0,1,2,3,4,5,6,7,8,9",
        b"$VNQTN,0.0,0.0,0.0,1.0",
        b"$VNINS,333374.1,1694,0006,10.0,1.0,2.0,32.9,-96.7,171.0,0.1,0.2,0.3,1.0,2.0,0.1",
        messages.vectornav_body({0: {0: bytes(8), 3: bytes(12), 6: bytes(24), 7: bytes(12)}}),
    ],
    "xsens": [b"".join(messages.xsens_item(*each) for each in _XSENS_ITEMS.items())],
    "ti-mmwave": [messages.ti_frame(range(256)), messages.ti_frame(None, platform=0xA1443)],
    "raw": [b"\xa5\x5a" + bytes(44)] * 2,
    "dca1000": [bytes(range(256)) * 2] * 4,
    "cube": [_NPY],
    "infineon": [_NPY],
    "operator": [b"restart\n", b"range 1 2\n", b"position 1.5, 2\n", b"mmsi 5\n", b"any\n"],
}


def stream(name, data):
    """An odd first byte has the rest sealed as messages; an even one leaves it as it is."""
    if data[:1] and data[0] % 2:
        return b"".join(map(SEALS.get(name, bytes), data[1:].split(BETWEEN)))
    return data[1:]


def target(name):
    options = OPTIONS.get(name, {})

    def check(data):
        """No exception, samples in range, and the same samples in two pieces as in one."""
        sent = stream(name, data)
        cut = zlib.crc32(data) % (len(sent) + 1)
        whole, _ = streams.run(name, [sent], **options)
        halves, _ = streams.run(name, [sent[:cut], sent[cut:]], **options)
        assert streams.comparable(whole) == streams.comparable(halves)

    make_decoder(name, options)
    sealed = b"\1" + BETWEEN.join(SEEDS[name])
    return check, [sealed, b"\0" + stream(name, sealed), *(b"\1" + each for each in SEEDS[name])]
