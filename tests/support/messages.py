"""Builds each device's messages, apart from the code that decodes them."""

import struct

import numpy as np
from pymavlink.dialects.v20 import ardupilotmega as dialect

TI_MAGIC = bytes([2, 1, 4, 3, 6, 5, 8, 7])
TI_CFG = """\
% Two transmitters, four receivers
sensorStop
flushCfg
dfeDataOutputMode 1
channelCfg 15 5 0
profileCfg 0 60 7 7 57.14 0 0 70 1 200 5209 0 0 30
chirpCfg 0 0 0 0 0 0 0 1
chirpCfg 1 1 0 0 0 0 0 4
frameCfg 0 1 16 0 100 1 0
guiMonitor -1 1 1 0 0 0 1
sensorStart
"""


def mavlink(message, sender=(1, 1), *, v1=False, signed=False):
    link = dialect.MAVLink(None, *sender)
    link.signing.secret_key = bytes(range(32))
    link.signing.sign_outgoing = signed
    return bytes(message.pack(link, force_mavlink1=v1))


def mavlink_attitude(boot_ms=1000, angles_deg=(10, -5, 250)):
    roll, pitch, yaw = np.radians(angles_deg)
    yaw = (yaw + np.pi) % (2 * np.pi) - np.pi
    return dialect.MAVLink_attitude_message(boot_ms, roll, pitch, yaw, 0, 0, 0)


def crc16_xmodem(data):
    crc = 0
    for byte in data:
        crc ^= byte << 8
        for _ in range(8):
            crc = (crc << 1 ^ (0x1021 if crc & 0x8000 else 0)) & 0xFFFF
    return crc


def vectornav_packet(body):
    return b"\xfa" + body + crc16_xmodem(body).to_bytes(2, "big")


def vectornav_body(groups):
    """`groups` maps a group's bit to a map from a field's bit to its bytes."""
    masks = [sum(1 << bit for bit in fields) for fields in groups.values()]
    header = struct.pack(f"<B{len(masks)}H", sum(1 << group for group in groups), *masks)
    return header + b"".join(data for fields in groups.values() for data in fields.values())


def xsens_item(identifier, numbers):
    if isinstance(numbers, bytes):
        data = numbers
    elif identifier & 3 == 1:
        data = b"".join(round(n * 2**20).to_bytes(4, "big", signed=True) for n in numbers)
    elif identifier & 3 == 2:
        words = [round(n * 2**32).to_bytes(6, "big", signed=True) for n in numbers]
        data = b"".join(word[2:] + word[:2] for word in words)
    else:
        data = np.array(numbers, ">f8" if identifier & 3 else ">f4").tobytes()
    return struct.pack(">HB", identifier, len(data)) + data


def xsens(payload):
    length = bytes([len(payload)]) if len(payload) < 255 else struct.pack(">BH", 255, len(payload))
    body = b"\xff\x36" + length + payload
    return b"\xfa" + body + bytes([-sum(body) % 256])


def ti_frame(words, *, number=1, version=0x03060000, platform=0xA6843, subframe=0, stats=True):
    tlvs = [(1, bytes(range(16, 48)))]
    tlvs += [] if words is None else [(2, np.asarray(words, "<u2").tobytes())]
    tlvs += [(6, bytes(range(100, 124)))] if stats else []
    body = b"" if platform == 0xA1443 else struct.pack("<I", subframe)
    body += b"".join(struct.pack("<II", kind, len(data)) + data for kind, data in tlvs)
    body += b"\x0f" * (-(36 + len(body)) % 32)
    header = struct.pack("<7I", version, 36 + len(body), platform, number, 0, 2, len(tlvs))
    return TI_MAGIC + header + body
