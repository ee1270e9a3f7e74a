"""The table of contacts that opens a flight's report, and the sentence that sums it up."""

from collections import Counter
from datetime import UTC, datetime
from typing import Any

from nextlook.onboard.base.wording import printable
from nextlook.trainer.flights.contacts import BoatHistory

_KNOT_MPS = 1852 / 3600


def headline(boats: list[BoatHistory]) -> str:
    """Only the decisions that stood at the end."""
    if not boats:
        return "There were no contacts."
    decisions = Counter(boat.final.decision for boat in boats)
    undecided = decisions.pop(None, 0)
    counts = [f"{count} {printable(str(name))}" for name, count in decisions.most_common()]
    counts += [f"{undecided} undecided"] * bool(undecided)
    return f"{len(boats)} contact{'s' * (len(boats) > 1)}: {', '.join(counts)}."


def contact_row(boat: BoatHistory, launch_utc_s: float) -> dict[str, Any]:
    def clock(time_s: float) -> str:
        return f"{datetime.fromtimestamp(launch_utc_s + time_s, UTC):%H:%M:%S}"

    final, seen, remarks = boat.final, "never", []
    if boat.first_seen_s is not None and final.seen_s is not None:
        seen = f"{clock(boat.first_seen_s)} to {clock(final.seen_s)}"
    if boat.decided_s is not None:
        remarks.append(f"at {clock(boat.decided_s)}")
    elif final.likeliest:
        remarks.append(f"undecided, likeliest {printable(final.likeliest)}")
    else:
        remarks.append("undecided")
    if final.state == "passed_over":
        remarks.append("passed over")
    speed = "" if final.speed_mps is None else f"{final.speed_mps / _KNOT_MPS:.1f} kn"
    return {
        "id": final.id,
        "at_s": final.seen_s,
        "seen": seen,
        "place": "" if final.place is None else "{:.5f}, {:.5f}".format(*final.place),
        "decision": printable(final.decision or ""),
        "remark": ", ".join(remarks),
        "confidence": final.percent,
        "length": "" if final.length_m is None else f"{final.length_m:.1f} m",
        "speed": speed,
        "looks": final.looks,
        "identity": printable(final.identity),
        "mismatch": printable(final.ais_mismatch or ""),
    }
