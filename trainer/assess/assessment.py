"""Chooses where to try the radar from, and draws the verdict."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.config import Config
from nextlook.onboard.dsp.radar import Radar
from nextlook.onboard.recognition.model import Model
from nextlook.trainer.assess.findings import (
    Circumstances,
    ClassFindings,
    Demands,
    Findings,
    Outcome,
)
from nextlook.trainer.assess.orbits import Orbits, Tryout
from nextlook.trainer.fit.training_set import Options
from nextlook.trainer.jobs import Arrays
from nextlook.trainer.models.train import train
from nextlook.trainer.sim import reach
from nextlook.trainer.sim.data_sets import LookBatch
from nextlook.trainer.sim.library import Boat
from nextlook.trainer.sim.reach import Reach

#: A range will do if this share of encounters is named rightly, and no more than this wrongly.
LEAST_RIGHT, MOST_WRONG = 0.9, 0.05
#: One class must not hide behind the others' success.
LEAST_RIGHT_OF_A_CLASS = 0.75

# Each range tried is about one and a half times the one before, which costs 7 dB.
_RANGES = 5
_RANGE_RATIO = 6
# An orbit further out than three times the configured range is too slow to be worth trying.
_FARTHEST_VIEWS = 3
# Data sheets flatter, so the range that is recommended aims to leave 6 dB to spare.
_SPARE_RANGE = math.sqrt(2)
# A drone keeps two boat lengths away at the very least, and twice its own height.
_LEAST_LENGTHS, _LEAST_HEIGHTS = 2, 2
# Significant wave heights at the top of sea states 1, 2, 3 and 4.
_SEAS_M = (0.1, reach.USUAL_WAVES_M, 1.25, 2.5)
# With fewer bins along it, a boat is little more than one number: its strength.
_FEWEST_BINS = 4
# Three in each sector of aspect.
_FEWEST_LOOKS = 36
# An absorber gets −200 dBsm, as in `rcs`, since JSON has no infinity.
_NO_ECHO_M2 = 1e-20


def assess(
    config: Config,
    boats: Sequence[Boat],
    run: Callable[[list[LookBatch]], list[Arrays]] | None,
    seed: int = 0,
) -> Findings:
    """`run` simulates batches of looks. Without it, only the power budget is worked out."""
    radar = config.radar
    reaches = [reach.reach(boat, radar) for boat in boats]
    classes = {each.label: _class_findings(each, radar) for each in reaches}
    notes = [
        f"{name} spans only {each.range_bins:.1f} range bins; more bandwidth would show its shape."
        for name, each in classes.items()
        if each.range_bins < _FEWEST_BINS
    ]
    found = Findings(False, notes, None, _demands(radar), classes)
    weakest = min(reaches, key=lambda each: each.range_m)
    nearest_m = _nearest_m(config, reaches)
    if weakest.range_m <= nearest_m:
        cause = f"{weakest.label} {weakest.limit}, and the radar must keep {nearest_m:.3g} m away"
        return _concluded(found, False, f"No: {cause}.")
    if run is None:
        verdict = f"Every boat is detected out to {weakest.range_m:.0f} m; no orbit was simulated."
        return _concluded(found, True, verdict)

    wanted_m = math.sqrt(math.prod(reach.viewing_range(config)[0]))
    ranges_m = _ranges_m(nearest_m, wanted_m, weakest.range_m)
    orbits, model = Orbits(config, boats, seed, run), None
    if len(boats) > 1:
        model = _model(orbits, ranges_m)
        if model is None:
            return _concluded(found, False, "No: the sea's clutter hides a boat at every range.")
    trials = orbits.trials(model, [_usual_setting(config, each_m) for each_m in ranges_m])
    passing = [each for each in trials if _will_do(each.outcome)]
    if passing:
        aim_m = min(wanted_m, weakest.range_m / _SPARE_RANGE)
        chosen = min(passing, key=lambda each: abs(math.log(each.outcome.range_m / aim_m)))
    else:
        chosen = max(trials, key=lambda each: (each.outcome.accuracy or 0, each.outcome.detected))
    by_height, by_sea = _neighbours(orbits, model, chosen)
    found = replace(
        found,
        view_range_m=chosen.outcome.range_m if passing else None,
        confused=chosen.confused,
        by_range=[each.outcome for each in trials],
        by_height=by_height,
        by_sea=by_sea,
    )
    return _concluded(found, bool(passing), *_verdict(config, chosen))


def _concluded(found: Findings, ok: bool, *sentences: str) -> Findings:
    return replace(found, ok=ok, notes=[*sentences, *found.notes])


def _class_findings(found: Reach, radar: Radar) -> ClassFindings:
    length_m, beam_m, height_m = found.size_m.round(2).tolist()
    return ClassFindings(
        length_m,
        beam_m,
        height_m,
        rcs_dbsm=round(10 * math.log10(max(found.rcs_m2, _NO_ECHO_M2)), 1),
        detect_range_m=round(found.power_m, 2),
        usable_range_m=round(found.range_m, 2),
        range_bins=round(length_m / radar.range_bin_m, 1),
        beam_bins=round(beam_m / radar.range_bin_m, 1),
    )


def _demands(radar: Radar) -> Demands:
    """Samples have 16 bits, and the bins of a profile 32."""
    samples = radar.chirps * radar.receivers * radar.samples_per_chirp * (1 + radar.iq)
    raw, profile = (size / radar.frame_interval_s for size in (2 * samples, 4 * radar.bins))
    rates = raw * 8e-6, raw * 3600e-9, profile * 8e-6, profile * 3600e-9
    return Demands(
        round(radar.range_bin_m, 4),
        round(radar.max_range_m, 2),
        radar.coherent,
        *(float(f"{each:.4g}") for each in (1 / radar.frame_interval_s, *rates)),
    )


def _nearest_m(config: Config, reaches: list[Reach]) -> float:
    """The least range that may be recommended."""
    longest_m, planner = max(each.size_m.item(0) for each in reaches), config.planner
    if reach.is_fixed(config):
        return max(longest_m, 1.0)
    # The planner wants its viewing range a little outside the stand-off.
    standoff_m = 1.05 * (planner.min_standoff_m or 0)
    return max(standoff_m, _LEAST_LENGTHS * longest_m, _LEAST_HEIGHTS * planner.min_height_m, 1.0)


def _ranges_m(nearest_m: float, wanted_m: float, reach_m: float) -> list[float]:
    """Round numbers, among which is the configured range if the radar reaches that far."""
    far_m = max(min(0.95 * reach_m, _FARTHEST_VIEWS * wanted_m), 1.01 * nearest_m)
    near_m = max(nearest_m, min(far_m / _RANGE_RATIO, wanted_m))
    inner_m = (float(f"{each:.2g}") for each in np.geomspace(near_m, far_m, _RANGES)[1:-1])
    ends_m = {math.ceil(10 * near_m) / 10, float(f"{far_m:.3g}")}
    ranges_m = sorted(ends_m | {each for each in inner_m if near_m < each < far_m})
    if near_m <= wanted_m <= far_m:
        ranges_m[np.abs(np.log(np.divide(ranges_m, wanted_m))).argmin()] = round(wanted_m, 1)
    return ranges_m if len(ranges_m) > 1 else [ranges_m[0], 1.01 * ranges_m[0]]


def _model(orbits: Orbits, ranges_m: list[float]) -> Model | None:
    """None if a boat is too seldom detected to be learnt."""
    looks = orbits.training_looks(ranges_m)
    if min((looks.label == boat.label).sum() for boat in orbits.boats) < _FEWEST_LOOKS:
        return None
    try:
        return train([looks], Options())
    except InputError as error:
        raise InputError(f"no model can be trained on these boats: {error}") from None


def _heights_m(config: Config, range_m: float) -> tuple[float, float]:
    spread = reach.spread_for(config, (range_m, range_m))
    low_m, high_m = spread.height_m or range_m * np.tan(np.radians(spread.depression_deg))
    return round(float(low_m), 2), round(float(high_m), 2)


def _usual_setting(config: Config, range_m: float) -> Circumstances:
    usual_m = round(range_m * math.tan(math.radians(reach.USUAL_DEPRESSION_DEG)), 1)
    low_m, high_m = _heights_m(config, range_m)
    return Circumstances(range_m, min(max(usual_m, low_m), high_m), reach.USUAL_WAVES_M)


def _neighbours(
    orbits: Orbits, model: Model | None, chosen: Tryout
) -> tuple[list[Outcome], list[Outcome]]:
    """At the chosen range: from the lowest and highest heights, and on other seas."""
    usual = _usual_setting(orbits.config, chosen.outcome.range_m)
    heights_m = sorted({usual.height_m, *_heights_m(orbits.config, usual.range_m)})
    by_height = [replace(usual, height_m=each) for each in heights_m]
    by_sea = [replace(usual, wave_height_m=each) for each in _SEAS_M]
    others = [each for each in by_height + by_sea if each != usual]
    trials = {usual: chosen} | dict(zip(others, orbits.trials(model, others), strict=True))
    return [trials[each].outcome for each in by_height], [trials[each].outcome for each in by_sea]


def _will_do(outcome: Outcome) -> bool:
    if outcome.accuracy is None or outcome.wrong is None:
        return outcome.detected >= LEAST_RIGHT
    each_class = min(outcome.accuracy_by_class.values()) >= LEAST_RIGHT_OF_A_CLASS
    return each_class and outcome.accuracy >= LEAST_RIGHT and outcome.wrong <= MOST_WRONG


def _verdict(config: Config, chosen: Tryout) -> list[str]:
    at, passed = chosen.outcome, _will_do(chosen.outcome)
    result = f"the boat is detected in {at.detected:.0%} of looks; name two to tell them apart"
    if at.accuracy is not None:
        result = f"{at.accuracy:.0%} of boats are named rightly and {at.wrong:.0%} wrongly"
    if not passed:
        poor = [name for name, share in at.accuracy_by_class.items() if share < LEAST_RIGHT]
        poorly = f" Too often not named: {', '.join(poor)}." if poor else ""
        return [f"No: at best, from {at.range_m:g} m, {result}.{poorly}"]
    taking = f", in a mean of {at.time_to_decide_s:.0f} s" if at.time_to_decide_s else ""
    sentences = [f"Yes: from {at.range_m:g} m, {result}{taking}."]
    if reach.is_fixed(config):
        sentences.append(
            "This radar stands still, so each boat must turn to show it those aspects."
        )
    elif not math.isclose(at.range_m, config.planner.view_range_m, abs_tol=0.1):
        sentences.append(
            f"Set view_range_m = {at.range_m:g} in [planner], where it is now "
            f"{config.planner.view_range_m:g}, if it is safe and lawful to fly there."
        )
    return sentences
