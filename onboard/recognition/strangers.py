"""How much likelier the looks are from a boat of no class than from the leading class."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from nextlook.onboard.base.arrays import Floats

#: What an encounter has shown of its leading class. The first five are means over its looks:
#: how much less the class stands out from boats in general than is usual; how much worse it fits;
#: how much longer the echo is; how much more the critic suspects a stranger; and that suspicion
#: itself. Then come the shares of looks that show most of the class's length, and that have a
#: measured heading; the number of independent looks, and of those from clearly different sides;
#: and the share of evidence that was lost to their geometry.
SIGNS = NOVELTY, MISFIT, LENGTH, UNUSUAL, UNLIKE, SHOWN, MEASURED, LOOKS, VIEWS, DISTRUST = range(
    10
)
#: Which of `terms` may have a negative weight. A little misfit may only mean a look that is odd
#: for any boat, which novelty then overstates.
FREE_TERMS = (True, False, True, False, False, False, False) * 2
#: For models that were not taught strangers, which go by novelty alone: set by hand from what
#: release 0.1 made of simulated strangers. Heading unknown and known × terms.
UNTAUGHT_WEIGHTS = np.array([[0, 1, 0, 0, 0, 0, 0, -14, 14, 0, 0, 0, 0, 0]] * 2, float)

# These three were chosen on simulated flights to generated hulls, and on the measured vehicles.
# Some strangers pass for a class from one side, however well the looks fit it. Each view clear of
# the others takes this many nats from that chance, without a heading and with one. So 0.99 takes
# 35° to 45° of flight at the least.
_LOOKALIKE_DECAYS = 1.5, 1.8
# The strangers made up in training are much like the classes. This share of real ones is taken to
# be as like, without a heading and with one; the others give twice the evidence.
_LIKE_SHARES = 0.4, 0.02
# From a height that training lacked, every boat fits worse, by up to this many nats. Chosen while
# looking at the measured vehicles from 30°.
_GEOMETRY_ALLOWANCE = 4.0
# A buoy passes for a boat that is seen from abeam. So that chance stays within these nats until
# the boat has shown its length, and each look that does show it adds the second figure.
_SHORT_NATS, _SHOWN_NATS = 2.0, 4.0
# Any class has shown its length by this many views, so each further one without it tells against.
_ROUND_VIEWS = 5.0
# A known boat may fit badly from one side, and `unknown` stops the aircraft. So evidence against
# the class counts in full only from this many views on, and grows with the rest.
_PATIENT_VIEWS = 4.0
# Training's arcs end at five views. Nearly every known boat is named by the seventh, half a circle,
# so each further view counts this much against the class. A boat that fits well can spare it.
_OVERDUE_VIEWS, _OVERDUE_NATS = 7.0, 0.35
# One odd look (a wave, a beam half off the boat) must not make a stranger of a known boat.
_MOST_PER_VIEW = 3.0
# The weights go from those for a glance to those for a whole orbit, half way at this many looks.
_HALF_WAY_LOOKS = 8.0


def terms(signs: Sequence[Any]) -> list[Any]:
    """What the log-likelihood ratio is a weighted sum of.

    Here and below, each sign is a number, or an array of them for many encounters.
    """
    novelty, misfit, length, unusual, unlike, _, _, looks, _, _ = signs
    slight = _lesser(misfit, 1)
    glance = [0 * looks + 1, novelty, slight, misfit - slight, abs(length), unusual, unlike]
    orbit = looks / (looks + _HALF_WAY_LOOKS)
    return [(1 - orbit) * each for each in glance] + [orbit * each for each in glance]


def likelihood_ratio(weights: Floats, signs: Sequence[Any]) -> Any:
    """For a stranger against the leading class. It is 1 before any look."""
    measured, views = signs[MEASURED], signs[VIEWS]
    blind, guided = weights.dot(terms(signs))
    allowance = _GEOMETRY_ALLOWANCE * abs(signs[DISTRUST]) ** 0.5
    overdue = _OVERDUE_NATS * (views - _lesser(views, _OVERDUE_VIEWS))
    log_ratio = _lesser(blind + measured * (guided - blind) - allowance + overdue, 30)
    like = _LIKE_SHARES[0] + measured * (_LIKE_SHARES[1] - _LIKE_SHARES[0])
    for_class = math.e ** (favour := _lesser(log_ratio, 0))
    against = math.e ** ((log_ratio - favour) * views / _PATIENT_VIEWS)
    unlike = for_class * (like + (1 - like) * for_class) * against
    unlike /= 1 + unlike * math.e ** (-_MOST_PER_VIEW * views)
    decay = _LOOKALIKE_DECAYS[0] + measured * (_LOOKALIKE_DECAYS[1] - _LOOKALIKE_DECAYS[0])
    shown = signs[SHOWN] * signs[LOOKS]
    lookalike = math.e ** -_lesser(decay * views, _SHORT_NATS + _SHOWN_NATS * shown)
    stunted = (views - _lesser(views, _ROUND_VIEWS)) * (1 - _lesser(shown, 1))
    return (lookalike + (1 - lookalike) * unlike) * math.e ** (_SHORT_NATS * stunted)


def _lesser(value: Any, limit: Any) -> Any:
    # Flight has one number, for which `np.minimum` takes twenty times as long.
    return (value + limit - abs(value - limit)) / 2
