"""Shares the returns of one frame among the contacts that may have given them."""

from dataclasses import dataclass, field

from nextlook.onboard.tracking.contact import Contact
from nextlook.onboard.tracking.forecast import Forecast
from nextlook.onboard.tracking.returns import RIVAL_ENERGY_RATIO, Return

# Per metre of range: a return that fits a track less well is likelier to be some other boat's.
_OTHER_BOATS_PER_M = 3e-5
# A cue that the beam merely passes can wait for its turn. One that it is aimed at has no evidence
# to lose by a wrong match, and its boat may have gone some way.
_CUE_SHARES = {False: 30.0, True: 0.1}
# Odds at which one pairing is plainly better than another.
_PLAINLY = 30.0
# Under this chance of an echo, the beam was not on the boat.
_IN_BEAM = 0.005
# For this long after its last echo, whatever a track's own gate finds is the same boat. A boat at
# rest has less excuse for being somewhere else, and a young track's gate is too wide.
_TRUSTED_UNDER_WAY_S, _TRUSTED_AT_REST_S = 30.0, 12.0


@dataclass(slots=True)
class Claim:
    """One contact's interest in one frame."""

    contact: Contact
    forecast: Forecast
    #: Where the beam is from the forecast, if that is known.
    beam: complex | None
    found: Return | None = None
    #: The returns that fit alike, if that is why none was given.
    rivals: list[Return] = field(default_factory=list)
    #: Whether none was given because another contact fits it as well.
    contested: bool = False
    #: Whether someone has put the beam on this return.
    held: bool = False
    #: Whether the beam is meant for this contact.
    aimed: bool = True
    chances: list[float] = field(init=False)

    def __post_init__(self) -> None:
        self.chances = self.forecast.chance_in_beam(self.beam)

    @property
    def in_beam(self) -> bool:
        return sum(self.chances) > _IN_BEAM


def assign(claims: list[Claim], returns: list[Return]) -> list[Return]:
    """Fill in the claims, best pairing first, and give the returns that fit none of them."""
    fits = [_fits(claim, returns) for claim in claims]
    spare = set(range(len(returns))).difference(*fits)
    waiting = {index for index, each in enumerate(fits) if each}
    while waiting:
        best = max(sorted(waiting), key=lambda index: max(fits[index].values()))
        waiting.remove(best)
        claim, own = claims[best], fits[best]
        enough = max(own.values()) / _PLAINLY
        taken = max(own, key=own.__getitem__)
        # A return that another contact fits better is no rival to this one's.
        alike = [
            each
            for each, fit in own.items()
            if fit > enough and all(fits[other].get(each, 0) <= fit for other in waiting)
        ]
        if len(alike) > 1:
            claim.rivals = [returns[each] for each in alike]
            continue
        contested = False
        for other in waiting:
            fit = fits[other].pop(taken, 0)
            held = claims[other].contact.seen_s is not None and not claims[other].contact.lost
            contested |= held and fit > enough and fit > max(fits[other].values(), default=0)
        waiting = {each for each in waiting if fits[each]}
        claim.found, claim.contested = None if contested else returns[taken], contested
    return [returns[each] for each in sorted(spare)]


def _fits(claim: Claim, returns: list[Return]) -> dict[int, float]:
    forecast = claim.forecast
    chances, reach_m = claim.chances, 2 * forecast.reach_m
    least = _OTHER_BOATS_PER_M * (
        1 if claim.contact.seen_s is not None else _CUE_SHARES[claim.aimed]
    )
    fits = {
        index: fit
        for index, each in enumerate(returns)
        if abs(each.range_m - forecast.range_m) < reach_m + each.extent_m
        and (fit := forecast.density(each, chances)) > least
    }
    if len(fits) < 2:
        return fits
    weak = RIVAL_ENERGY_RATIO * max(returns[index].detection.energy for index in fits)
    return {index: fit for index, fit in fits.items() if returns[index].detection.energy > weak}


def is_same_boat(claim: Claim, time_s: float) -> bool:
    """A gate grows while a boat is not seen, and soon has room for its neighbours too."""
    contact, forecast = claim.contact, claim.forecast
    if contact.seen_s is None or claim.found is None:
        return True
    if contact.fix_s is not None and contact.fix_s > contact.seen_s:
        return True
    trusted_s = _TRUSTED_AT_REST_S if contact.track.at_rest else _TRUSTED_UNDER_WAY_S
    if time_s - contact.seen_s <= (trusted_s if contact.is_firm else _TRUSTED_AT_REST_S):
        return True
    # The boat may be as much as a beamwidth from the beam's axis.
    aside_m = max(abs((claim.beam or 0j).real) - 1, 0) * forecast.width_m
    return abs(complex(claim.found.range_m - forecast.range_m, aside_m)) < contact.berth_m(time_s)
