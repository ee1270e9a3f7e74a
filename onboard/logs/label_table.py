"""The boats in flight logs, as a table in which a person names them for `nextlook import`."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from nextlook.firmware_iface.flight_log import LogReader
from nextlook.onboard.base.advice import Advice, read_advice
from nextlook.onboard.base.wording import printable

_FOUND = ("file", "from_s", "to_s", "contact", "encounter", "looks", "range_m", "model_said")
_TO_FILL = ("label", "hull", "heading")


class _Stretch(NamedTuple):
    first: Advice
    last: Advice
    looks: int


def label_table(logs: Iterable[LogReader]) -> list[Sequence[object]]:
    return [(*_FOUND, *_TO_FILL), *(row for log in logs for row in _rows(log))]


def _rows(log: LogReader) -> Iterator[list[object]]:
    by_contact: dict[int, _Stretch] = {}
    unnumbered: list[_Stretch] = []
    for record in log:
        if isinstance(record, dict) and record.get("range_m") is not None:
            advice = read_advice(record)
            if (contact := advice["contact"]) is None:
                _extend(unnumbered, advice)
            else:
                first, _, looks = by_contact.get(contact, (advice, advice, 0))
                by_contact[contact] = _Stretch(first, advice, looks + 1)
    for first, last, looks in sorted([*by_contact.values(), *unnumbered], key=_start_s):
        said = last["decision"] or last["label"]
        # Where the comma is the decimal mark, a spreadsheet would take 1.234 for a thousand.
        span = [str(log.path), round(first["time_s"], 2), round(last["time_s"], 2)]
        seen = [last["contact"], last["encounter"], looks, round(first["range_m"] or 0)]
        yield [*span, *seen, said and printable(said), *[""] * len(_TO_FILL)]


def _start_s(stretch: _Stretch) -> float:
    return stretch.first["time_s"]


def _extend(stretches: list[_Stretch], advice: Advice) -> None:
    """By encounter. Looks that the model would not judge stand alone, unless inside one."""
    first, looks, earlier = advice, 1, [each.first["encounter"] for each in stretches[-2:]]
    resumed = earlier == [advice["encounter"], None]
    for _ in range(2 if resumed else earlier[-1:] == [advice["encounter"]]):
        first, _last, count = stretches.pop()
        looks += count
    stretches.append(_Stretch(first, advice, looks))
