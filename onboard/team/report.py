"""What one aircraft tells the others, and its bytes. docs/team.md gives the layout."""

import struct
from dataclasses import dataclass

import numpy as np

from nextlook.onboard.base.arrays import Floats
from nextlook.onboard.base.geo import Place
from nextlook.onboard.dsp.features import MEASURES
from nextlook.onboard.recognition.belief import Look

#: One bit of an acknowledgement each.
RECEIPT_LOOKS = 16

_HEAD = struct.Struct("<BQ4sdiiHB")
_RECEIPT = struct.Struct("<QIH")
_LOOK = struct.Struct("<IdhHHBBf")
# The flags' byte holds these two bits, and above them the trust that the look has lost, in 63rds.
_IMAGED, _FINE_TAIL = 1, 2
# A code's last numbers may be measures, which would be lost beside the others' step.
_TAIL = np.dtype(("<f2", MEASURES))
_NO_ANGLE, _NOWHERE = 0xFFFF, -(2**31)


@dataclass(frozen=True, slots=True)
class Evidence:
    """One look, rounded as it travels, so that its maker scores just what the others do."""

    sequence: int
    data: bytes

    @classmethod
    def of(cls, sequence: int, look: Look, code: Floats) -> "Evidence":
        end = len(code) - (0 if look.imaged else MEASURES)
        body, tail = code[:end], code[end:].clip(-6e4, 6e4).astype(_TAIL.base)
        step = max(float(np.abs(body).max(initial=0)) / 127, 1e-9)
        angles = _centi(look.bearing_deg), _centi(look.aspect_deg), round(look.aspect_sigma_deg)
        snr = round(100 * min(max(look.snr_db, -300), 300))
        flags = (_IMAGED if look.imaged else _FINE_TAIL) | round(63 * (1 - look.trust)) << 2
        head = _LOOK.pack(sequence, look.time_s, snr, *angles, flags, step)
        return cls(sequence, head + np.rint(body / step).astype(np.int8).tobytes() + tail.tobytes())

    def look(self) -> Look:
        _, time_s, snr, bearing, aspect, sigma_deg, flags, _ = _LOOK.unpack_from(self.data)
        angles, trust = (_degrees(aspect), _degrees(bearing)), 1 - (flags >> 2) / 63
        return Look(snr / 100, *angles, time_s, sigma_deg, bool(flags & _IMAGED), trust=trust)

    def code(self) -> Floats:
        *_, flags, step = _LOOK.unpack_from(self.data)
        data = self.data[_LOOK.size :]
        # Release 0.1 sent every number as a byte.
        end = len(data) - _TAIL.itemsize * (flags & _FINE_TAIL > 0 and len(data) >= _TAIL.itemsize)
        tail = np.nan_to_num(np.frombuffer(data[end:], _TAIL.base))
        return np.concatenate([np.frombuffer(data[:end], np.int8) * np.float32(step), tail])


@dataclass(slots=True)
class Report:
    node: int
    #: Names one encounter of one launch of the sender, and never comes again.
    epoch: int
    model: bytes
    time_s: float
    target: Place | None
    #: From the target to the sender, while it is flying to new aspects.
    searching_deg: float | None
    #: For each epoch heard of: the first look missing, and a bit for each later one that came.
    receipts: dict[int, tuple[int, int]]
    evidence: Evidence | None = None

    def to_bytes(self) -> bytes:
        place = [round(1e7 * each) for each in self.target] if self.target else [_NOWHERE] * 2
        identity = self.node, self.epoch, self.model, self.time_s
        parts = [_HEAD.pack(*identity, *place, _centi(self.searching_deg), len(self.receipts))]
        parts += [_RECEIPT.pack(epoch, *receipt) for epoch, receipt in self.receipts.items()]
        return b"".join(parts) + (self.evidence.data if self.evidence else b"")

    @classmethod
    def from_bytes(cls, data: bytes) -> "Report | None":
        try:
            node, epoch, model, time_s, lat, lon, searching, count = _HEAD.unpack_from(data)
            end = _HEAD.size + count * _RECEIPT.size
            receipts = {each[0]: each[1:] for each in _RECEIPT.iter_unpack(data[_HEAD.size : end])}
            look = _LOOK.unpack_from(data, end) if len(data) != end else None
        except struct.error:
            return None
        if not all(abs(each) < 1e9 for each in (time_s, *(look or ()))):
            return None
        target = None if lat == _NOWHERE else Place(lat / 1e7, lon / 1e7)
        evidence = Evidence(look[0], data[end:]) if look else None
        return cls(node, epoch, model, time_s, target, _degrees(searching), receipts, evidence)


def _centi(angle_deg: float | None) -> int:
    return _NO_ANGLE if angle_deg is None else round(100 * angle_deg) % 36000


def _degrees(centi: int) -> float | None:
    return None if centi == _NO_ANGLE else centi / 100
