import dataclasses

import numpy as np
import pytest
import scipy.stats

from nextlook.onboard.api import InputError, Observer
from nextlook.onboard.base.angles import signed_deg
from nextlook.onboard.datasets.classify import Looks, classify
from nextlook.onboard.datasets.data_files import load_profiles
from nextlook.onboard.planning.encounter import Encounter, Mission
from nextlook.onboard.recognition.belief import BeliefSettings, Look
from nextlook.onboard.recognition.classifiers.auto import BANDS, TAIL_DEGREES
from nextlook.onboard.recognition.model import load_model
from nextlook.trainer.fit import prepare
from nextlook.trainer.models.refitting import beliefs
from tests.support import FIXTURES, json_lines, simulated


@pytest.fixture(scope="module")
def looks():
    """One look per degree at a hull that training never saw."""
    return {
        name: simulated([name], 360, 1, seed=50)
        for name in ("cabin", "launch", "launch-twin", "workboat")
    }


def show(observer, data, row, **given):
    given = given or {"aspect_deg": data.aspect_deg[row]}
    return observer.look(data.profiles[row], data.range_bin_m, range_m=data.range_m[row], **given)


def test_the_tables_are_student_t_densities(model, looks):
    arrays = {name.removesuffix("_0"): each.astype(float) for name, each in model.arrays.items()}
    features, classes = Looks(model, looks["cabin"][:1]).features, len(model.classes)
    components = ((features[0] - arrays["centre"]) @ arrays["basis"])[:-4]
    expected = np.full((classes, 72), -np.inf)
    for gain, band, label, index in np.ndindex(4, 6, classes, 12):
        whitened = components @ arrays["whitening"][gain, band] - arrays["offset"][gain, band]
        mean, spread = (arrays[name][gain, band, label, index] for name in ("weights", "spread"))
        mean = mean * arrays["step"][gain, band]
        density = scipy.stats.multivariate_t.logpdf(whitened, mean, spread, TAIL_DEGREES)
        cell = label, BANDS[band, index]
        expected[cell] = max(expected[cell], density + arrays["log_weight"][gain, band])
    (scores,) = model.classifier.score(features)
    assert np.ptp(scores[:classes] - scores[classes:-2] - expected) < 0.01


def test_probabilities_are_never_zero_and_their_rounding_caps_no_odds(model, looks):
    data, rows = looks["cabin"], list(range(0, 360, 15))
    (answer,) = classify(Mission(model), Looks(model, data), [rows])
    (steps,) = beliefs(model, prepare.training_set([data, looks["launch"]], model.recipe), [rows])
    assert min(answer["probabilities"].values()) == 1e-12
    assert answer["llr"] > 13
    assert -np.log10(np.sort(steps[-1])[:-1].sum()) == pytest.approx(answer["llr"], abs=0.01)


@pytest.mark.parametrize("angle", ["aspect_deg", "bearing_deg"])
def test_repeating_a_look_manufactures_no_certainty(model, looks, angle):
    data = looks["launch-twin"]
    for row in (20, 33, 90):
        observer = Observer(model)
        answers = [show(observer, data, row, **{angle: row}) for _ in range(50)]
        assert answers[-1]["llr"] == pytest.approx(
            answers[0]["llr"], abs=1e-3 if "aspect" in angle else 0.7
        )


def test_learning_the_heading_does_not_count_the_same_view_again(model, looks):
    observer, fresh = Observer(model), Observer(model)
    show(observer, looks["cabin"], 10, bearing_deg=130)
    twice = show(observer, looks["cabin"], 10, bearing_deg=130, aspect_deg=10)
    assert twice["llr"] < 1.2 * show(fresh, looks["cabin"], 10)["llr"]


def test_twins_stay_even_until_the_sector_in_which_they_differ(model, looks):
    for name in ("launch", "launch-twin"):
        observer = Observer(model)
        before = [show(observer, looks[name], row) for row in range(200, 90, -2)][-1]
        assert before["decision"] is None
        assert 0.2 < before["probabilities"][name] < 0.8
        assert 30 <= before["next_aspect_deg"] <= 60 or before["next_aspect_deg"] in (20, 25)
        after = [show(observer, looks[name], row) for row in range(60, 28, -2)][-1]
        assert (after["decision"], after["next_aspect_deg"]) == (name, None)


def test_the_heading_of_a_turning_boat_comes_from_the_profiles(model, looks):
    observer = Observer(model)
    for frame in range(70):
        heading_deg, bearing_deg = 200 - max(frame - 40, 0) * 2, 150 + 2 * frame
        row = (bearing_deg - heading_deg) % 360
        answer = show(observer, looks["cabin"], row, bearing_deg=bearing_deg, time_s=1.48 * frame)
        if frame in (40, 69):
            assert abs(signed_deg(answer["target_heading_deg"] - heading_deg)) < 15
    assert answer["decision"] == "cabin"


def test_a_boat_outside_the_library_ends_unknown(model, looks):
    observer = Observer(model)
    answers = [show(observer, looks["workboat"], row) for row in range(0, 360, 40)]
    assert answers[-1]["decision"] == "unknown"
    assert answers[-1]["label"] in model.classes


def test_a_decision_is_revocable(model, looks):
    observer = Observer(model)
    assert [show(observer, looks["cabin"], row) for row in range(240, 360, 10)][-1][
        "decision"
    ] == "cabin"
    answers = [show(observer, looks["launch-twin"], row) for row in range(30, 330, 10)]
    assert (answers[-1]["label"], answers[-1]["decision"] == "cabin") == ("launch-twin", False)


def test_weak_echoes_lower_confidence_and_noise_gives_none(model):
    confidence = []
    for snr_db in (25, 2, -20):
        data = simulated(["cabin", "dinghy"], 36, 1, seed=50, snr_db=(snr_db, snr_db))
        answers = [show(Observer(model), data, row) for row in range(len(data))]
        confidence.append(np.mean([max(each["probabilities"].values()) for each in answers]))
    assert confidence[0] > confidence[1] + 0.05 > confidence[2] + 0.3
    assert {each["decision"] for each in answers} == {None}


def test_priors_and_thresholds_are_the_users(model, looks):
    def answer(**settings):
        return show(Observer(model, stranger_prior=0, **settings), looks["launch"], 180)

    def odds(each):
        return each["probabilities"]["launch"] / each["probabilities"]["launch-twin"]

    assert odds(answer(priors={"launch": 9})) == pytest.approx(9 * odds(answer()))
    assert answer(priors={"launch": 9})["decision"] is None
    assert answer(priors={"launch": 9}, class_confidence={"launch": 0.7})["decision"] == "launch"
    with pytest.raises(InputError, match="no class 'ferry'"):
        answer(priors={"ferry": 2})


def test_a_look_outside_the_training_conditions_is_labelled_but_not_decided(model, looks):
    answer = show(Observer(model), looks["cabin"], 0, aspect_deg=0, depression_deg=25)
    assert (answer["status"], answer["label"], answer["decision"]) == (
        "outside_model",
        "cabin",
        None,
    )


@pytest.mark.parametrize(
    "known", [("aspect_deg",), ("bearing_deg",), ("aspect_deg", "bearing_deg"), ()]
)
def test_single_looks_in_bulk_get_the_answers_that_they_would_get_one_by_one(model, known):
    data = simulated(["cabin", "launch", "workboat"], 40, seed=5, snr_db=(-5, 30))
    angles = {"aspect_deg": data.aspect_deg, "bearing_deg": (data.aspect_deg + 77) % 360}
    hidden = {name: each if name in known else each * np.nan for name, each in angles.items()}
    mission, looks = (
        Mission(model, BeliefSettings(stranger_prior=0.001)),
        Looks(model, dataclasses.replace(data, **hidden)),
    )
    rows = range(len(data))
    plans = set()
    for bulk, scored in zip(
        classify(mission, looks, [[r] for r in rows]), looks.scored(rows), strict=True
    ):
        encounter = Encounter(mission)
        encounter.add(*scored)
        alone = encounter.answer()
        assert bulk.pop("probabilities") == pytest.approx(alone.pop("probabilities"), abs=1e-5)
        assert bulk == pytest.approx(alone, abs=0.02)
        plans.add(bulk["plan"])
    assert {"fly", "decided"} <= plans


def fly(model, data, rows, **belief):
    observer = Observer(model, **belief)
    return [show(observer, data, row % 360, bearing_deg=row % 360) for row in rows]


def test_a_name_takes_a_second_side_and_a_closed_library_does_not(model, looks):
    hover, arc = (fly(model, looks["cabin"], rows) for rows in ([10] * 30, range(10, 130, 3)))
    assert (hover[-1]["label"], hover[-1]["decision"], hover[-1]["plan"]) == ("cabin", None, "fly")
    assert 0.01 < hover[-1]["unknown_probability"] < 0.3
    assert arc[-1]["decision"] == "cabin"
    assert sum(arc[-1]["probabilities"].values()) == pytest.approx(1)
    (closed,) = fly(model, looks["cabin"], [10], stranger_prior=0)
    assert (closed["decision"], closed["unknown_probability"]) == ("cabin", 0)


def test_the_stranger_prior_multiplies_the_odds(model, looks):
    rare, even = (
        fly(model, looks["cabin"], [10], stranger_prior=prior)[0]["unknown_probability"]
        for prior in (0.1, 0.5)
    )
    assert even / (1 - even) == pytest.approx(9 * rare / (1 - rare))


@pytest.mark.parametrize("design", ["marker", "yacht", "seiner", "ship"])
def test_a_buoy_or_a_longer_boat_is_never_named(model, design):
    data = simulated([design], 360, 1, seed=50)
    for start in (0, 70, 140):
        decisions = [each["decision"] for each in fly(model, data, range(start, start + 180, 4))]
        assert (set(decisions), decisions[-1]) == ({None, "unknown"}, "unknown")


@pytest.mark.parametrize("gain_db", [-6, 6])
def test_the_gain_is_learnt_and_changes_no_answer(model, looks, gain_db):
    data, found = looks["cabin"], []
    for gain in (1, 10 ** (gain_db / 10)):
        seen = Looks(model, dataclasses.replace(data, profiles=data.profiles * gain))
        belief = model.start(Mission(model).rule)
        for look, scores in seen.scored(range(0, 120, 5)):
            belief.add(look, scores)
        found.append((belief.verdict().decision, belief.gain_db))
    assert [decision for decision, _ in found] == ["cabin"] * 2
    assert found[1][1] - found[0][1] == pytest.approx(gain_db, abs=0.3)


def test_evidence_fades_with_height_however_many_looks_come(model, looks):
    def answer(depression_deg):
        observer, data = Observer(model), looks["cabin"]
        known = {"aspect_deg": 40, "depression_deg": depression_deg}
        return [show(observer, data, 40, **known) for _ in range(9)][-1]

    within, near, far = map(answer, (2, 5, 11))
    assert within["llr"] > 0.9 * near["llr"] > 1.5 * far["llr"] > 0
    assert far["status"] == "ok"


def test_twenty_frames_a_second_earn_no_more_than_two(model, looks):
    seen, answers = Looks(model, looks["launch"]), []
    for every in (1, 10):
        encounter = Encounter(Mission(model))
        for frame in range(0, 401, every):
            row = frame // 14
            look = Look(seen.looks[row].snr_db, None, frame / 14, frame / 20)
            encounter.observe(look, model.classifier.encode(seen.features[row : row + 1]))
        answers.append(encounter.answer())
    fast, slow = answers
    assert fast["looks"] == 401
    assert fast["unknown_probability"] == pytest.approx(slow["unknown_probability"], rel=0.2)
    assert fast["llr"] == pytest.approx(slow["llr"], abs=0.1)


@pytest.mark.parametrize("stranger_prior", [0.0, 0.3])
def test_a_released_model_answers_as_before_and_decides_no_sooner(stranger_prior):
    model, data = load_model(FIXTURES / "kept-v1.nlm"), load_profiles(FIXTURES / "looks-v1.npz")
    mission = Mission(model, BeliefSettings(stranger_prior=stranger_prior))
    answers = classify(mission, Looks(model, data), data.encounters()[:40])
    assert model.release == "0.1.0"
    for now, then in zip(
        answers, json_lines((FIXTURES / "kept-v1.jsonl").read_text()), strict=True
    ):
        assert now["probabilities"] == pytest.approx(then["probabilities"], rel=1e-3)
        assert now["novelty"] == pytest.approx(then["novelty"], abs=1e-3)
        assert now["decision"] in (then["decision"], *[None, "unknown"] * (stranger_prior > 0))
