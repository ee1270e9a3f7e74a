"""A file's units and axes, and the checks that a mesh stands and measures as a boat does."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.base.arrays import Floats
from nextlook.trainer.mesh.geometry.mesh import Mesh

Axis = Literal["x", "y", "z", "+x", "+y", "+z", "-x", "-y", "-z"]
Unit = Literal["m", "cm", "mm", "in", "ft"]

_METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048}
#: From a calibration bead to the longest ship.
SMALLEST_M, LARGEST_M = 0.001, 500
# Beyond these, a boat is far more often in another unit than it is a toy or an ocean-going ship:
# a dinghy in centimetres, or a yacht in inches, would pass for one of 400 m.
_USUAL_M = 0.5, 150
# Lets a shape whose sides are meant to be equal pass.
_MARGIN = 1.02


@dataclass(frozen=True)
class Conventions:
    """What a file, or its user, says. None is not said."""

    unit: Unit | None = None
    up: Axis | None = None
    forward: Axis | None = None


def placed(
    mesh: Mesh, file: Conventions, user: Conventions, length_m: float | None, *, afloat: bool
) -> Mesh:
    """The mesh in metres, with its bow to +x and z up. The user's word outranks the file's.

    A shape that is afloat, or is given a length, must lie as a boat does unless the user insists.
    """
    up = user.up or _first_across(user.forward, file.up, "z", "y")
    forward = user.forward or _first_across(up, file.forward, "x", "z")
    axes = np.array(
        [_direction(forward), np.cross(_direction(up), _direction(forward)), _direction(up)]
    )
    size = abs(axes) @ mesh.size_m
    if length_m and size[0] <= 1e-6 * size.max():
        raise InputError(f"has no length along {forward}; check the axes")
    if afloat or length_m:
        _check_stance(size, mesh.size_m, user, up, forward)
    scale = length_m / size[0] if length_m else _METRES[user.unit or file.unit or "m"]
    least_m, most_m = (SMALLEST_M, LARGEST_M) if length_m or user.unit else _USUAL_M
    if not (least_m if afloat else SMALLEST_M) <= scale * size.max() <= most_m:
        raise InputError(
            f"{scale * size.max():.3g} m across is not a plausible size; give its true length "
            f"(--length-m) or its unit (--unit {', '.join(_METRES)}), and check its axes"
        )
    return mesh.moved(scale * axes)


def _check_stance(
    size: Floats, file_size: Floats, user: Conventions, up: Axis, forward: Axis
) -> None:
    length, beam, height = size
    tall = height > _MARGIN * length and not (user.up and (user.forward or length >= beam))
    wide = beam > _MARGIN * length and not user.forward
    if not (tall or wide):
        return
    # Most boats are longest from bow to stern. Programs stand a model along y or z.
    longest = "xyz"[file_size.argmax()]
    standing = up if up[-1] != longest else "y" if longest == "z" else "z"
    message = (
        f"with {up} up and its bow to {forward} it is {'taller' if tall else 'wider'} than it is "
        f"long ({length:.3g} long, {beam:.3g} wide, {height:.3g} tall); try --up {standing} "
        f"--forward {longest} (or -{longest}), and check with rcs --preview"
    )
    if height > max(length, beam):
        level = ({*"xyz"} - {up[-1], forward[-1]}).pop() if wide else forward
        message += f". For a sailing boat or buoy that is so tall, give --up {up} --forward {level}"
    raise InputError(message)


def _first_across(taken: Axis | None, *choices: Axis | None) -> Axis:
    return next(axis for axis in choices if axis and axis[-1] != (taken or " ")[-1])


def _direction(axis: Axis) -> Floats:
    direction: Floats = np.eye(3)["xyz".index(axis[-1])]
    return -direction if axis[0] == "-" else direction
