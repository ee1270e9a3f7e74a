"""The operator's commands as the parameters of MAV_CMD_USER_1, in both directions."""

from typing import Any, NamedTuple

from nextlook.firmware_iface.samples import Command, Order

_RESTART, _ANY, _BORESIGHT, _MMSI, _RANGE, _POSITION = range(6)
_ORDERS: dict[float, Order] = {6: "designate", 7: "first", 8: "skip", 9: "resume"}
# A 32-bit float holds every whole number up to this, and an MMSI is larger.
_MAX_EXACT = 2**24


class Parameters(NamedTuple):
    """As in COMMAND_INT: param1 to param3, then its two integers."""

    action: float
    first: float = 0.0
    second: float = 0.0
    x: int = 0
    y: int = 0


def from_command_long(
    action: float, first: float, second: float, fifth: float, sixth: float
) -> Parameters:
    """COMMAND_LONG has only floats: it gives degrees as they are, and an MMSI in two parts."""
    if action == _POSITION and abs(fifth) <= 180 and abs(sixth) <= 180:
        return Parameters(action, x=round(fifth * 1e7), y=round(sixth * 1e7))
    if action == _MMSI and 0 < fifth < _MAX_EXACT:
        return Parameters(action, x=round(fifth))
    if action == _MMSI and 0 <= first < 1e3 and 0 <= second < 1e6:
        return Parameters(action, x=round(first) * 10**6 + round(second))
    return Parameters(action, first, second)


def to_command(parameters: Parameters) -> Command | None:
    """None if they make no sense."""
    action, first, second, x, y = parameters
    if action in _ORDERS and 0 <= first < _MAX_EXACT and first == int(first):
        return Command(order=_ORDERS[action], contact=int(first))
    designations: dict[float, dict[str, Any] | None] = {
        _RESTART: None,
        _ANY: {},
        _BORESIGHT: {"boresight": True},
    }
    if 0 < x <= 2**30:
        designations[_MMSI] = {"mmsi": x}
    if 0 <= first < second < 1e6:
        designations[_RANGE] = {"range_m": [first, second]}
    # A button whose place was never filled in sends 0°, 0°.
    if abs(x) <= 89.9e7 and abs(y) <= 180e7 and (x or y):
        designations[_POSITION] = {"position_deg": [x / 1e7, y / 1e7]}
    return Command(designation=designations[action]) if action in designations else None


def to_parameters(command: Command) -> Parameters:
    if command.contact is not None:
        action = next(number for number, order in _ORDERS.items() if order == command.order)
        return Parameters(action, command.contact)
    match command.designation:
        case None:
            return Parameters(_RESTART)
        case {"boresight": True}:
            return Parameters(_BORESIGHT)
        case {"mmsi": mmsi}:
            return Parameters(_MMSI, x=mmsi)
        case {"range_m": [nearest_m, farthest_m]}:
            return Parameters(_RANGE, nearest_m, farthest_m)
        case {"position_deg": [lat_deg, lon_deg]}:
            return Parameters(_POSITION, x=round(lat_deg * 1e7), y=round(lon_deg * 1e7))
    return Parameters(_ANY)
