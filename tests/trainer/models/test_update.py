import dataclasses
import json
import shutil

import numpy as np
import pytest

from nextlook.onboard.base.release import RELEASE
from nextlook.onboard.recognition.classifiers.auto import BANDS
from nextlook.onboard.recognition.model import load_model
from nextlook.trainer.fit.setting import Setting
from nextlook.trainer.fit.training_set import Options
from nextlook.trainer.models.kept_looks import looks_to_keep, save_together
from nextlook.trainer.models.train import train
from tests.support import FIXTURES, simulated
from tests.support.field import command, save_looks
from tests.support.outcomes import Outcome, singles


def trained(folder, data, method="auto"):
    model = train([data], Options(method, top_a=4, setting=Setting()))
    save_together(folder / "old.nlm", model, looks_to_keep(model, [data]))
    return model


def updated(folder, data, old="old.nlm", new="new.nlm", status=0):
    arguments = folder / old, save_looks(folder / "more.npz", data), "-o", folder / new, "--json"
    text = command("update", *arguments, status=status)
    return text if status else (json.loads(text), load_model(folder / new))


def between(data, low_deg, high_deg):
    return (data.aspect_deg > low_deg) & (data.aspect_deg < high_deg)


def test_a_new_class_is_learnt_and_the_old_model_is_untouched(tmp_path, two_boats):
    old = trained(tmp_path, two_boats[0][::2])
    before = (tmp_path / "old.nlm").read_bytes()
    launch = simulated(["launch"], 60)
    changes, new = updated(tmp_path, launch[~between(launch, 88, 122)])
    assert (tmp_path / "old.nlm").read_bytes() == before
    assert new.classes == (*old.classes, "launch")
    test = simulated(["cabin", "dinghy", "launch"], 100, seed=2)
    assert Outcome(new, test, singles(test)).accuracy > 0.95
    assert changes["classes"]["launch"]["before"] is None
    assert changes["old_classes"]["before"] > 0.95 < changes["old_classes"]["after"]
    first = changes["collect_next"][0]
    assert (first["class"], first["aspect_deg"], first["looks"]) == ("launch", [90, 120], 0)


def test_only_the_aspects_with_new_looks_are_refitted(tmp_path):
    twins = simulated(["launch", "launch-twin"], 360)
    telling = between(twins, 25, 65)
    old = trained(tmp_path, twins[~telling])
    changes, new = updated(tmp_path, twins[between(twins, 31, 56)])
    assert changes["refitted_sectors"] == [2, 11]
    for name in ("weights_0", "whitening_0", "bias_0", "offset_0", "spread_0"):
        same = [np.array_equal(old.arrays[name][:, b], new.arrays[name][:, b]) for b in range(6)]
        assert same == [45 // 5 not in band for band in BANDS]
    assert not np.array_equal(old.arrays["separation"], new.arrays["separation"])
    test = simulated(["launch", "launch-twin"], 720, seed=1)
    test = test[between(test, 35, 55)]
    accuracy = [Outcome(model, test, singles(test)).accuracy for model in (old, new)]
    assert accuracy[0] < 0.75 < 0.9 < accuracy[1]
    assert changes["old_classes"]["before"] < changes["old_classes"]["after"]


@pytest.mark.parametrize("method", ["sector", "ks", "pooled", "power"])
def test_the_papers_methods_end_as_if_trained_on_everything(tmp_path, two_boats, method):
    data = two_boats[0][::3]
    later = between(data, 100, 110)
    old = trained(tmp_path, data[~later], method)
    changes, new = updated(tmp_path, data[later])
    whole = train([data[~later], data[later]], Options(method, top_a=4))
    whole_range = dataclasses.replace(whole.recipe, reference_range_m=old.recipe.reference_range_m)
    assert new.recipe == whole_range
    for name, table in whole.arrays.items():
        assert name == "pooled_bias" or new.arrays[name] == pytest.approx(table)
    assert changes["refitted_sectors"] == ([4] if method == "sector" else list(range(1, 13)))


def test_updates_chain_and_never_count_a_look_twice(tmp_path, two_boats):
    first, second = two_boats[0][::4], two_boats[1][::8]
    trained(tmp_path, first, "sector")
    assert updated(tmp_path, second[::2])[1].report["looks"] == len(first) + len(second[::2])
    _, third = updated(tmp_path, second, "new.nlm", "third.nlm")
    assert third.report["looks"] == len(first) + len(second)
    assert "already fitted" in updated(tmp_path, second, "third.nlm", "x.nlm", status=2)


def test_a_model_with_a_network_is_refused(tmp_path, two_boats, monkeypatch):
    model = dataclasses.replace(trained(tmp_path, two_boats[0][::8], "pooled"), method="cnn")
    monkeypatch.setattr("nextlook.trainer.commands.update.load_model", lambda _: model)
    assert "run `nextlook train`" in updated(tmp_path, two_boats[1][::8], status=2)


def test_refusals(tmp_path, two_boats):
    data = two_boats[1][::8]
    trained(tmp_path, two_boats[0][::4], "sector")
    assert "one of the inputs" in updated(tmp_path, data, new="old.nlm", status=2)
    shouted = dataclasses.replace(data, label=np.char.upper(data.label))
    assert "letter case" in updated(tmp_path, shouted, status=2)
    blind = dataclasses.replace(data, aspect_deg=data.aspect_deg * np.nan)
    assert "needs the boat's heading" in updated(tmp_path, blind, status=2)
    assert not (tmp_path / "new.nlm").exists()


def test_a_released_model_is_updated_into_one_that_knows_strangers(tmp_path):
    for suffix in ("", ".looks"):
        shutil.copy(FIXTURES / f"kept-v1.nlm{suffix}", tmp_path / f"old.nlm{suffix}")
    _, new = updated(tmp_path, simulated(["launch"], 120, 2))
    assert (new.classes, new.release) == (("cabin", "dinghy", "launch"), RELEASE)
    assert set(new.report["encounters"]["misnamed_when_left_out"]) == set(new.classes)
    test = simulated(new.classes, 60, seed=2)
    assert Outcome(new, test, singles(test)).accuracy > 0.9
