"""How much likelier the looks are from a boat of no class than from the leading class."""

import numpy as np

from nextlook.onboard.base.arrays import Floats

#: What an encounter has shown of its leading class. The first five are means over its looks:
#: how much less the class stands out from boats in general than is usual; how much worse it fits;
#: how much longer the echo is; how much more the critic suspects a stranger; and that suspicion
#: itself. Then come the share of looks with a measured heading, the number of independent looks,
#: and the number from clearly different sides.
SIGNS = NOVELTY, MISFIT, LENGTH, UNUSUAL, UNLIKE, MEASURED, LOOKS, VIEWS = range(8)
#: Which of `terms` may have a negative weight. A little misfit may only mean a look that is odd
#: for any boat, which novelty then overstates.
FREE_TERMS = (True, False, True, False, False, False, False) * 2
#: For models that were not taught strangers, which go by novelty alone: set by hand from what
#: release 0.1 made of simulated strangers. Heading unknown and known × terms.
UNTAUGHT_WEIGHTS = np.array([[0, 1, 0, 0, 0, 0, 0, -14, 14, 0, 0, 0, 0, 0]] * 2, float)

# These three were chosen on simulated flights to generated hulls, and on measured training looks.
# Some strangers pass for a class from one side, however well the looks fit it. Each view clear of
# the others takes this many nats from that chance, without a heading and with one. So 0.99 takes
# 35° to 45° of flight at the least.
_LOOKALIKE_DECAYS = 1.5, 1.8
# The strangers made up in training are much like the classes. This share of real ones is taken to
# be as like, without a heading and with one; the others give twice the evidence.
_LIKE_SHARES = 0.5, 0.1
# One odd look (a wave, a beam half off the boat) must not make a stranger of a known boat.
_MOST_PER_VIEW = 3.0
# The weights go from those for a glance to those for a whole orbit, half way at this many looks.
_HALF_WAY_LOOKS = 8.0


def terms(signs: Floats) -> Floats:
    """Encounters × what the log-likelihood ratio is a weighted sum of."""
    glance = np.ones((len(signs), 1, len(FREE_TERMS) // 2))
    glance[:, 0, 1:] = signs.take((NOVELTY, MISFIT, MISFIT, LENGTH, UNUSUAL, UNLIKE), axis=1)
    glance[..., 2] = np.minimum(glance[..., 2], 1)
    glance[..., 3] -= glance[..., 2]
    glance[..., 4] = np.abs(glance[..., 4])
    orbit = glance * (signs[:, LOOKS] / (signs[:, LOOKS] + _HALF_WAY_LOOKS))[:, None, None]
    return np.concatenate([glance - orbit, orbit], axis=2)[:, 0]


def log_ratio(weights: Floats, signs: Floats) -> Floats:
    """For a stranger against each encounter's leading class. It is 0 before any look."""
    blind, guided = weights.dot(terms(signs).T)
    measured, views = signs[:, MEASURED], signs[:, VIEWS]
    learnt = np.exp(np.minimum(blind + measured * (guided - blind), 30))
    like = _LIKE_SHARES[0] + measured * (_LIKE_SHARES[1] - _LIKE_SHARES[0])
    unlike = np.minimum(learnt * (like + (1 - like) * learnt), np.exp(_MOST_PER_VIEW * views))
    decay = _LOOKALIKE_DECAYS[0] + measured * (_LOOKALIKE_DECAYS[1] - _LOOKALIKE_DECAYS[0])
    lookalike = np.exp(-decay * views)
    ratio: Floats = np.log(lookalike + (1 - lookalike) * unlike)
    return ratio
