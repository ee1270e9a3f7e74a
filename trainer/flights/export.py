"""A flight in the formats of spreadsheets, maps and robotics viewers."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import BinaryIO

from nextlook.onboard.datasets.table import csv_text
from nextlook.trainer.flights.maps import write_contacts_geojson, write_geojson, write_kml
from nextlook.trainer.flights.mcap_file import write_mcap
from nextlook.trainer.flights.record import CONTACT_COLUMNS, FlightRecord, Record, iso

Writer = Callable[[BinaryIO, FlightRecord], None]

# Arrays, which do not fit a cell.
_NOT_IN_CSV = ("looks_per_sector", "profile")


def _write_table(file: BinaryIO, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    # The byte-order mark is how Excel knows UTF-8.
    file.write(csv_text(itertools.chain([header], rows)).encode("utf-8-sig"))


def write_csv(file: BinaryIO, flight: FlightRecord) -> None:
    """A row for each line. A key inside another makes a column such as `viewpoint.lat_deg`."""
    inner: dict[str, dict[str, None]] = {}
    for key, value in (item for line in flight.lines for item in line.items()):
        if key not in _NOT_IN_CSV:
            parts = value if isinstance(value, dict) else ()
            inner.setdefault(key, {}).update(dict.fromkeys(parts))
    columns = [(key, part) for key, parts in inner.items() for part in parts or [""]]

    def cells(line: Record) -> list[object]:
        values = (
            (line.get(key) or {}).get(part) if part else line.get(key) for key, part in columns
        )
        return [iso(line["utc_s"]), *values]

    header = ["utc", *(f"{key}.{part}" if part else key for key, part in columns)]
    _write_table(file, header, map(cells, flight.lines))


def write_contacts_csv(file: BinaryIO, flight: FlightRecord) -> None:
    _write_table(file, CONTACT_COLUMNS, ([*flight.row(boat).values()] for boat in flight.boats))


#: By the ending of the file's name.
WRITERS: dict[str, Writer] = {
    ".csv": write_csv,
    ".geojson": write_geojson,
    ".mcap": write_mcap,
    ".kml": write_kml,
}
CONTACT_WRITERS: dict[str, Writer] = {
    ".csv": write_contacts_csv,
    ".geojson": write_contacts_geojson,
    ".kml": write_kml,
}
