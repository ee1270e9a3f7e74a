"""Messages between aircraft: their framing, and the signature that keeps others out."""

import hmac

from nextlook.firmware_iface.decoder import Decoder
from nextlook.firmware_iface.framing import Deframer, Message, pack
from nextlook.firmware_iface.samples import Sample, TeamMessage

SYNC = b"\xa5NLT"

_TAG_BYTES = 16
_MAX_BODY_BYTES = 512


def encode(body: bytes, key: bytes | None = None) -> bytes:
    """With a key, as it goes on the air. Without, as it is logged once it has been verified."""
    return pack(SYNC, {"m": body} | ({"s": _tag(key, body)} if key else {}))


def _tag(key: bytes, body: bytes) -> bytes:
    return hmac.digest(key, SYNC + body, "sha256")[:_TAG_BYTES]


def _body(message: Message) -> bytes | None:
    body = message.get("m")
    return body if isinstance(body, bytes) and len(body) <= _MAX_BODY_BYTES else None


class Verifier:
    """Stands between the port and the log, so that replay needs no key."""

    def __init__(self, key: bytes) -> None:
        self.refused = 0
        self._key = key
        self._deframer = Deframer(SYNC, live=True)

    def verified(self, data: bytes) -> bytes:
        """The genuine messages that `data` completes."""
        passed = []
        for message in self._deframer.feed(data):
            body, tag = _body(message), message.get("s")
            if body and isinstance(tag, bytes) and hmac.compare_digest(tag, _tag(self._key, body)):
                passed.append(encode(body))
            else:
                self.refused += 1
        return b"".join(passed)


class TeamDecoder(Decoder):
    """It checks no signature: the loop has put a `Verifier` before it."""

    def __init__(self) -> None:
        self._deframer = Deframer(SYNC, live=True)

    def feed(self, data: bytes) -> list[Sample]:
        bodies = [_body(message) for message in self._deframer.feed(data)]
        self.skipped_bytes = self._deframer.skipped_bytes
        return [TeamMessage(body) for body in bodies if body]
