"""The `$text*checksum` framing that NMEA 0183, AIS and VectorNav share."""

import functools
import operator
import re

from nextlook.firmware_iface.devices.scanning import NOISE

LINE_ENDS = b"\r\n"

# NMEA allows 82 characters, but precise receivers and VectorNav send twice that.
_TEXT = re.compile(rb"[^\x00-\x1f\x7f-\xff$!*]{0,255}")


def sentence_size(buffer: bytearray, start: int) -> int:
    """The size up to the second checksum digit, in the terms of `ScanningDecoder._size`."""
    text = _TEXT.match(buffer, start + 1)
    assert text is not None
    if text.end() == len(buffer):
        return text.end() - start + 1
    return text.end() - start + len("*00") if buffer[text.end()] == ord("*") else NOISE


def xor_matches(sentence: bytes | bytearray) -> bool:
    return sentence[-2:].upper() == b"%02X" % functools.reduce(operator.xor, sentence[1:-3], 0)
