import dataclasses

import numpy as np
import pytest

from nextlook.firmware_iface.errors import InputError
from nextlook.onboard.datasets.classify import Looks
from nextlook.trainer.fit.training_set import Options
from nextlook.trainer.models.kept_looks import kept_path, load_kept, looks_to_keep, save_together
from nextlook.trainer.models.train import train


@pytest.fixture
def saved(two_boats, tmp_path):
    data = two_boats[0][::4]
    data = dataclasses.replace(data, aspect_deg=np.append(np.nan, data.aspect_deg[1:]))
    model = train([data], Options("sector"))
    save_together(tmp_path / "m.nlm", model, looks_to_keep(model, [data]))
    return model, data, tmp_path / "m.nlm"


def test_kept_looks_give_the_features_that_the_model_was_fitted_to(saved):
    model, data, path = saved
    looks = load_kept(path)
    assert np.array(looks.classes)[looks.label].tolist() == data.label[1:].tolist()
    assert np.array_equal(looks.features(model.recipe), Looks(model, data[1:]).features)


def test_looks_of_another_model_or_none_are_refused(saved):
    _, data, path = saved
    train([data], Options("pooled")).save(path)
    with pytest.raises(InputError, match="another model"):
        load_kept(path)
    kept_path(path).write_bytes(kept_path(path).read_bytes()[:999])
    with pytest.raises(InputError, match="damaged"):
        load_kept(path)
    kept_path(path).unlink()
    with pytest.raises(InputError, match="is missing"):
        load_kept(path)


def test_a_failed_write_changes_neither_the_model_nor_its_looks(saved, monkeypatch):
    _, data, path = saved
    before = {each.name: each.read_bytes() for each in path.parent.iterdir()}
    other = train([data], Options("pooled"))

    def full(file, **_):
        file.write(b"half")
        raise OSError(28, "no space left")

    monkeypatch.setattr(np, "savez", full)
    with pytest.raises(OSError, match="no space"):
        save_together(path, other, looks_to_keep(other, [data]))
    assert {each.name: each.read_bytes() for each in path.parent.iterdir()} == before
