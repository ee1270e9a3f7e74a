"""How much likelier the looks are from a boat of no class than from the leading class."""

import math
from typing import NamedTuple

# Some strangers pass for a class from one side, however well the looks fit it. Each view clear of
# the others makes that e^1.55 times less likely, so 0.99 takes some 45° of flight at the least.
# Chosen on simulated flights to generated hulls.
LOOKALIKE_DECAY = 1.55
# One odd look (a wave, a beam half off the boat) must not make a stranger of a known boat.
_MOST_PER_VIEW = 3.2
# The weights go from those for a glance to those for a whole orbit, half way at this many looks.
_HALF_WAY_LOOKS = 8.0

#: For models that were not taught strangers: they go by `novelty` alone. Fitted to what release
#: 0.1 made of simulated strangers. Heading unknown and known × terms, as `Signs.terms` orders them.
UNTAUGHT_WEIGHTS = [[0.0, 1.0, *[0.0] * 5, -16.0, 14.0, *[0.0] * 5]] * 2
#: The terms whose weight may be negative. A little misfit may only mean a look that is odd for
#: any boat, which `novelty` then overstates.
FREE_TERMS = (True, False, True, False, False, False, False) * 2


class Signs(NamedTuple):
    """What an encounter has shown for and against its leading class. The first five are means."""

    #: How much less the class stands out from boats in general than held-out looks did.
    novelty: float
    #: How much worse the class fits, and how much longer the echo is, in standard deviations.
    misfit: float
    length: float
    #: The critic's log ratio for a stranger: in deviations from what is usual, and as it is.
    unusual: float
    unlike: float
    #: The number of independent looks, and of those from clearly different sides.
    looks: float
    views: float
    #: The share of them with a measured heading. Without one, a stranger may pick its best aspect.
    measured: float

    def terms(self) -> list[float]:
        """What the log-likelihood ratio is a weighted sum of."""
        novelty, misfit, length, unusual, unlike, looks, _, _ = self
        glance = [1.0, novelty, min(misfit, 1.0), max(misfit - 1, 0.0), abs(length)]
        glance += [unusual, unlike]
        seen = looks / (looks + _HALF_WAY_LOOKS)
        return [(1 - seen) * each for each in glance] + [seen * each for each in glance]


def log_ratio(weights: list[list[float]], signs: Signs) -> float:
    """For a stranger against the leading class. It is 0 before any look."""
    terms = signs.terms()
    blind, guided = (sum(map(float.__mul__, row, terms)) for row in weights)
    learnt = min(signs.views, 1) * (blind + signs.measured * (guided - blind))
    lookalike = math.exp(-LOOKALIKE_DECAY * signs.views)
    unlike = math.exp(min(learnt, _MOST_PER_VIEW * signs.views))
    return math.log(lookalike + (1 - lookalike) * unlike)
