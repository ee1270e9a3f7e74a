"""What one aircraft tells the others, and its bytes. docs/team.md gives the layout."""

import struct
from dataclasses import dataclass

import numpy as np

from nextlook.onboard.base.arrays import Floats
from nextlook.onboard.base.geo import Place
from nextlook.onboard.recognition.belief import Look

#: One bit of an acknowledgement each.
RECEIPT_LOOKS = 16

_HEAD = struct.Struct("<BQ4sdiiHB")
_RECEIPT = struct.Struct("<QIH")
_LOOK = struct.Struct("<IdhHHB?f")
_NO_ANGLE, _NOWHERE = 0xFFFF, -(2**31)


@dataclass(frozen=True, slots=True)
class Evidence:
    """One look, rounded as it travels, so that its maker scores just what the others do."""

    sequence: int
    data: bytes

    @classmethod
    def of(cls, sequence: int, look: Look, code: Floats) -> "Evidence":
        step = max(float(np.abs(code).max()) / 127, 1e-9)
        angles = _centi(look.bearing_deg), _centi(look.aspect_deg), round(look.aspect_sigma_deg)
        snr = round(100 * min(max(look.snr_db, -300), 300))
        head = _LOOK.pack(sequence, look.time_s, snr, *angles, look.imaged, step)
        return cls(sequence, head + np.rint(code / step).astype(np.int8).tobytes())

    def look(self) -> Look:
        _, time_s, snr, bearing, aspect, sigma_deg, imaged, _ = _LOOK.unpack_from(self.data)
        return Look(snr / 100, _degrees(aspect), _degrees(bearing), time_s, sigma_deg, imaged)

    def code(self) -> Floats:
        step: float = _LOOK.unpack_from(self.data)[-1]
        return np.frombuffer(self.data, np.int8, offset=_LOOK.size) * np.float32(step)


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
