"""Why a line of advice holds a look, or why it does not. docs/advice.md explains each."""

from enum import StrEnum, auto


class Status(StrEnum):
    OK = auto()
    NO_MODEL = auto()
    NEED_HEADING = auto()
    NEED_RADARS = auto()
    NO_TARGET = auto()
    OFF_TARGET = auto()
    AMBIGUOUS = auto()
    CROWDED = auto()
    OUTSIDE_MODEL = auto()
    INTERFERENCE = auto()
    UNFOCUSED = auto()
    CLIPPED = auto()
    STALE_POSE = auto()
    NO_ANTENNA_ANGLES = auto()
    RADAR_MISMATCH = auto()
    REPEATED_FRAME = auto()
    OVERLOADED = auto()
    RADAR_SILENT = auto()
    RADAR_GARBLED = auto()
    RADAR_UNPLUGGED = auto()
    INTERNAL_ERROR = auto()


#: The frame added no look to the encounter.
FAULTS = frozenset(Status) - {Status.OK, Status.NO_MODEL, Status.NEED_HEADING, Status.NEED_RADARS}
#: The statuses of the lines that come when frames do not.
SILENCES = frozenset({Status.RADAR_SILENT, Status.RADAR_GARBLED, Status.RADAR_UNPLUGGED})
