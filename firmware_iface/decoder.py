"""The interface between a device's bytes and the pipeline, and the table of built-in decoders."""

import inspect
import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.samples import Sample

DECODERS = {
    "native": "nextlook.firmware_iface.native:NativeDecoder",
    "mavlink": "nextlook.firmware_iface.devices.mavlink:MavlinkDecoder",
    "tlog": "nextlook.firmware_iface.devices.mavlink:TlogDecoder",
    "nmea": "nextlook.firmware_iface.devices.nmea:NmeaDecoder",
    "vectornav": "nextlook.firmware_iface.devices.vectornav:VectorNavDecoder",
    "xsens": "nextlook.firmware_iface.devices.xsens:XsensDecoder",
    "ti-mmwave": "nextlook.firmware_iface.devices.ti_mmwave:TiMmwaveDecoder",
    "raw": "nextlook.firmware_iface.devices.raw:RawDecoder",
    "dca1000": "nextlook.firmware_iface.devices.dca1000:Dca1000Decoder",
    "infineon": "nextlook.firmware_iface.devices.infineon:InfineonDecoder",
    "cube": "nextlook.firmware_iface.devices.cube:CubeDecoder",
    "operator": "nextlook.firmware_iface.devices.operator:OperatorDecoder",
    "team": "nextlook.firmware_iface.team_link:TeamDecoder",
}


class Decoder(ABC):
    """Turns one port's bytes into samples. Its constructor's keywords are its settings.

    A decoder does no I/O, reads no clock, never raises on bad bytes, holds bounded memory, and
    gives the same samples however the bytes are split.
    """

    #: Bytes thrown away as noise so far.
    skipped_bytes: int = 0
    #: Why it gives no samples, in plain words, where it can tell.
    complaint: str | None = None

    @abstractmethod
    def feed(self, data: bytes) -> list[Sample]:
        """The samples that `data` completes."""

    def finish(self) -> list[Sample]:
        """What was held back when the stream ends or breaks. Feeding may go on afterwards."""
        return []


def make_decoder(name: str, options: Mapping[str, Any]) -> Decoder:
    """A built-in decoder by name, or the user's own as `module:Class`."""
    if name in DECODERS:
        factory = pkgutil.resolve_name(DECODERS[name])
    elif ":" in name:
        try:
            factory = pkgutil.resolve_name(name)
        except (ImportError, AttributeError, ValueError) as error:
            raise InputError(f"cannot load decoder {name!r}: {error}") from None
    else:
        raise InputError(f"unknown decoder {name!r}; use {', '.join(DECODERS)} or module:Class")
    parameters = inspect.signature(factory).parameters.values()
    named = [
        each for each in parameters if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)
    ]
    known = [each.name for each in named]
    if all(each.kind is not each.VAR_KEYWORD for each in parameters):
        for key in (key for key in options if key not in known):
            listing = f"it takes {', '.join(known)}" if known else "it takes none"
            raise InputError(f"decoder {name!r} has no option {key!r}; {listing}")
    if missing := [
        each.name for each in named if each.default is each.empty and each.name not in options
    ]:
        raise InputError(f"decoder {name!r} needs the option {', '.join(map(repr, missing))}")
    decoder: Decoder = factory(**options)
    return decoder
