import dataclasses
import itertools
import json

import msgpack
import numpy as np
import pytest
import torch

from nextlook.firmware_iface import native
from nextlook.firmware_iface.errors import InputError
from nextlook.firmware_iface.events import Received
from nextlook.firmware_iface.samples import Image, PhaseHistory
from nextlook.onboard.api import Observer, load_model
from nextlook.onboard.config import Antenna, Config, Input, Own
from nextlook.onboard.core.pipeline import Pipeline
from nextlook.onboard.datasets.classify import Looks, classify, in_time_order
from nextlook.onboard.datasets.look_sets import image_set
from nextlook.onboard.planning.encounter import Mission
from nextlook.onboard.recognition.classifiers.onnx_graph import Graph
from nextlook.trainer.cnn import export, optimise
from nextlook.trainer.cnn.networks import paper_network
from nextlook.trainer.cnn.optimise import Run, tensor
from nextlook.trainer.cnn.train import train_network
from nextlook.trainer.fit import splits
from tests.support import json_lines, nextlook, refusal

SIZE = 24
SHAPES = {
    "cabin": [(-6, 0), (-2, 0), (2, 0), (6, 0), (6, 3)],
    "dinghy": [(-3, -3), (-3, 3), (4, 0)],
    "ring": [(7 * np.cos(a), 7 * np.sin(a)) for a in np.arange(14) * np.pi / 7],
}


def spots(aspects_deg, seed, names=("cabin", "dinghy"), **columns):
    """The arrays of an image set: a few bright points for each class, turned by the aspect."""
    rng, images = np.random.default_rng(seed), []
    grid = np.arange(SIZE) - SIZE / 2 + 1j * (np.arange(SIZE)[:, None] - SIZE / 2)
    for name, aspect_deg in itertools.product(names, aspects_deg):
        points = np.array(SHAPES[name]) @ [1, 1j] * np.exp(1j * np.radians(aspect_deg))
        blobs = np.exp(-(np.abs(grid[..., None] - points) ** 2) / 1.5)
        image = 40 * blobs @ np.exp(2j * np.pi * rng.random(len(points)))
        images.append(image + rng.normal(size=(SIZE, SIZE, 2)) @ [1, 1j])
    return {
        "images": np.array(images, np.complex64),
        "label": np.repeat(names, len(aspects_deg)),
        "aspect_deg": np.tile(aspects_deg, len(names)),
        **columns,
    }


def answers(model, arrays):
    data = image_set(arrays)
    return list(classify(Mission(model), Looks(model, data), in_time_order(data)))


@pytest.fixture(scope="module")
def folder(tmp_path_factory, two_boats):
    folder = tmp_path_factory.mktemp("cnn")
    np.savez(folder / "images.npz", **spots(np.arange(360.0), 0, pixel_m=0.5))
    names = ("profiles", "range_bin_m", "label", "aspect_deg")
    np.savez(folder / "profiles.npz", **{name: getattr(two_boats[0], name) for name in names})
    data = folder / "images.npz", folder / "profiles.npz"
    nextlook("train", *data, "-o", folder / "both.nlm", "--epochs", 30)
    return folder


@pytest.fixture(scope="module")
def both(folder):
    return load_model(folder / "both.nlm")


def test_one_model_classifies_and_evaluates_images_and_profiles(folder):
    arrays = spots(np.arange(0.5, 360, 12), 1)
    np.savez(folder / "test.npz", **arrays)
    files = folder / "test.npz", folder / "profiles.npz"
    lines = json_lines(nextlook("classify", folder / "both.nlm", *files, "--json").stdout)
    assert [line["label"] for line in lines[:60]] == arrays["label"].tolist()
    assert [line["file"] for line in (lines[0], lines[-1])] == list(map(str, files))
    scores = nextlook("evaluate", folder / "both.nlm", files[0], files[0], "--json").stdout
    assert np.array(json.loads(scores)["overall"]["confusion"]).tolist() == [[60, 0], [0, 60]]
    assert "not both" in refusal("evaluate", folder / "both.nlm", *files)
    assert not list(folder.glob("*.checkpoint"))


@pytest.mark.parametrize("radars", [2, 3, 5])
def test_any_number_of_radars_in_any_order_give_one_answer_and_the_heading(both, radars):
    aspects_deg = 20 + 360 * np.arange(radars) / radars
    arrays = spots(aspects_deg, 2, ["cabin"], encounter=np.zeros(radars))
    arrays["bearing_deg"] = (arrays.pop("aspect_deg") + 100) % 360
    (forward,) = answers(both, arrays)
    (backward,) = answers(both, {name: array[::-1] for name, array in arrays.items()})
    assert forward == backward
    assert forward["label"] == "cabin"
    assert forward["target_heading_deg"] == pytest.approx(100, abs=20)


def test_magnitudes_at_another_gain_give_the_same_answer(both):
    arrays = spots([40.0, 200.0], 3)
    plain = answers(both, arrays | {"images": 1e4 * np.abs(arrays["images"])})
    for ours, theirs in zip(answers(both, arrays), plain, strict=True):
        assert ours["llr"] == pytest.approx(theirs["llr"], abs=1e-3)


def test_strangers_noise_and_blur_decide_no_class(both):
    aspects_deg = np.arange(5.0, 360, 30)
    known, strangers = (answers(both, spots(aspects_deg, 4, [name])) for name in ("cabin", "ring"))
    assert min(each["novelty"] for each in strangers) > np.median([k["novelty"] for k in known])
    assert {each["decision"] for each in strangers} <= {None, "unknown"}

    arrays = spots(aspects_deg, 5)
    defocus = np.exp(20j * (2 * np.fft.fftfreq(SIZE)) ** 2)
    blurred = answers(
        both, arrays | {"images": np.fft.ifft(np.fft.fft(arrays["images"]) * defocus)}
    )
    assert {(each["status"], each["decision"]) for each in blurred} == {("unfocused", None)}
    noise = np.random.default_rng(0).rayleigh(size=arrays["images"].shape)
    assert {each["decision"] for each in answers(both, arrays | {"images": noise})} == {None}


def test_an_image_and_a_profile_join_in_one_belief(both, two_boats):
    observer, data = Observer(both), two_boats[1]
    first = observer.look(data.profiles[0], data.range_bin_m, aspect_deg=data.aspect_deg[0])
    second = observer.look_at_image(spots([90.0], 6)["images"][0], aspect_deg=90)
    assert (first["label"], second["label"], second["looks"]) == ("cabin", "cabin", 2)
    assert second["llr"] > first["llr"]


def test_images_of_another_size_or_scale_and_the_wrong_kind_of_model_are_refused(both, model):
    arrays = spots([0.0], 0)
    for bad_model, change, message in (
        (both, {"images": arrays["images"][:, 1:]}, "23 × 24 pixels, but the model's are 24 × 24"),
        (both, {"pixel_m": 0.25}, "pixels are 0.25 m"),
        (model, {}, "the model takes range profiles"),
    ):
        with pytest.raises(InputError, match=message):
            answers(bad_model, arrays | change)


def advised(model, frames):
    """The loop's advice on these frames, from a radar that stands still."""
    config = Config({"radar": Input("")}, own=Own(1.0, 2.0, 0.0), antenna=Antenna(azimuth_deg=0.0))
    pipeline, lines = Pipeline(config, model), []
    for number, frame in enumerate(frames):
        resumed = Pipeline(config, model)
        resumed.resume(msgpack.unpackb(msgpack.packb(pipeline.state())))
        event = Received(1.48 * number, "radar", native.encode_frame(frame))
        lines += pipeline.handle(event)
        assert resumed.handle(event) == lines[-1:]
    return lines


def test_the_loop_classifies_images_and_reports_those_that_it_cannot(both):
    sharp = spots([30.0], 8)["images"][0]
    blurred = np.fft.ifft(np.fft.fft(sharp) * np.exp(20j * (2 * np.fft.fftfreq(SIZE)) ** 2))
    empty = np.random.default_rng(0).rayleigh(size=sharp.shape)
    sent = [(sharp, 0.5), (blurred, 0.5), (empty, 0.5), (sharp, 0.2), (np.abs(sharp), 0.5)]
    frames = [
        Image(sequence=number, samples=pixels, range_m=600, pixel_m=pixel_m)
        for number, (pixels, pixel_m) in enumerate(sent)
    ]
    lines = advised(both, frames)
    assert [(each["status"], each["label"], each["looks"]) for each in lines] == [
        ("ok", "cabin", 1),
        ("unfocused", None, None),
        ("no_target", None, None),
        ("radar_mismatch", None, None),
        ("ok", "cabin", 2),
    ]
    assert lines[0]["range_m"] == 600


@pytest.mark.parametrize("turn_deg", [1.8, -1.8])
def test_the_loop_forms_an_image_from_phase_history(both, turn_deg):
    """The samples come from each point's distance, not from the simulator."""
    frequency_hz, angle_rad = (
        9.84e9 + 8e6 * np.arange(41),
        np.radians(turn_deg) * np.linspace(-0.5, 0.5, 64),
    )
    labels = []
    for name in ("cabin", "dinghy"):
        across_m, along_m = 0.5 * np.array(SHAPES[name], float).T
        nearer_m = np.outer(np.sin(angle_rad), across_m) - np.outer(np.cos(angle_rad), along_m)
        phase_rad = 4 * np.pi * frequency_hz[:, None] * nearer_m[:, None] / 299_792_458
        noise = np.random.default_rng(0).normal(0, 0.6, (64, 41, 2)) @ [1, 1j]
        sweep = {"start_hz": 9.84e9, "step_hz": 8e6, "turn_deg": turn_deg, "range_m": 600}
        frame = PhaseHistory(
            sequence=1, samples=np.exp(1j * phase_rad).sum(axis=2) + noise, **sweep
        )
        labels += [advised(both, [frame])[0]["label"]]
    assert labels == ["cabin", "dinghy"]


def test_the_rig_sends_phase_history_that_the_loop_tracks_and_replays(tmp_path):
    (tmp_path / "s.toml").write_text(
        "duration_s = 5\n[boat.mesh]\nmesh = 'skiff'\n[radar]\ncarrier_hz = 10e9\n"
        "[aircraft]\nframes = 'phase_history'\nalt_m = 100"
    )
    assert (
        "FAIL" not in nextlook("hil", tmp_path / "s.toml", "--no-model", "--out", tmp_path).stdout
    )
    lines = json_lines((tmp_path / "advice.jsonl").read_text())
    assert [(each["status"], each["snr_db"] > 10) for each in lines] == [("no_model", True)] * 4
    assert "an image, not a profile" in refusal(
        "import", tmp_path / "flight.nll", "--label", "skiff", "-o", tmp_path / "looks.npz"
    )


def test_the_graph_names_no_file_of_the_computer_that_trained_it(both):
    assert b".py" not in both.companion.arrays["onnx"].tobytes()[:20_000]
    assert b"networks.py" not in both.to_bytes()


def test_data_without_aspects_is_split_by_class_and_gets_no_next_aspect():
    arrays = spots(np.arange(0.0, 360, 6), 0)
    del arrays["aspect_deg"]
    model = train_network([image_set(arrays)], "cnn", Run(0, epochs=4))
    assert "stratified" in " ".join(model.report["notes"])
    lines = answers(model, arrays | {"bearing_deg": 30.0})
    assert {(each["next_aspect_deg"], each["target_heading_deg"]) for each in lines} == {
        (None, None)
    }


def test_a_network_of_profiles_plans_like_the_tables(two_boats):
    model = train_network(two_boats[:1], "cnn", Run(0, epochs=8))
    data = two_boats[1][::10]
    mission = Mission(model)
    lines = list(classify(mission, Looks(model, data), in_time_order(data)))
    assert np.mean([each["label"] for each in lines] == data.label) > 0.9
    assert model.plans_by_likelihood


def test_the_papers_network_has_its_52_million_parameters():
    with torch.device("meta"):
        sizes = [each.numel() for each in paper_network(1, (54, 54), 7).parameters()]
    assert sizes[::2] == [2 * 25 * 128, 128 * 25 * 256, 14 * 14 * 256 * 1024, 1024 * 7]


def test_the_papers_network_needs_all_its_radars_to_decide():
    aspects_deg = (np.arange(0.0, 180, 10)[:, None] + [0, 180]).ravel()
    arrays = spots(aspects_deg, 0, encounter=np.arange(72) // 2)
    arrays["images"] = arrays["images"][:, 6:18, 6:18]
    model = train_network([image_set(arrays)], "paper-cnn", Run(0, epochs=2))
    lone, pair = answers(model, {name: array[1:4] for name, array in arrays.items()})
    assert (lone["status"], lone["decision"], pair["status"]) == ("need_radars", None, "ok")


def test_folds_keep_blocks_of_aspect_whole_for_all_radars():
    looks = splits.circumstances([image_set(spots(np.arange(0.0, 360, 2.5), 0))])
    fold, _ = splits.folds(looks, 6, 0, radars=4)
    blocks = looks.aspect_deg % 90 // 5
    assert all(len(set(fold[blocks == each])) == 1 for each in set(blocks))
    assert set(fold) == set(range(6))


def test_k_folds_give_each_class_a_mean_and_deviation(folder):
    arguments = "-o", folder / "k.nlm", "--method", "pooled", "--folds", 5
    lines = nextlook("train", folder / "profiles.npz", *arguments).stdout.splitlines()
    assert lines[-3] == "per cent right over 5 folds of blocks of aspect:"
    for line, name in zip(lines[-2:], ("cabin", "dinghy"), strict=True):
        mean, _, deviation, label = line.split()
        assert (label, 70 < float(mean) <= 100, 0 < float(deviation) < 20) == (name, True, True)


def test_a_resumed_run_ends_where_an_unbroken_one_does(tmp_path, monkeypatch):
    monkeypatch.setattr(optimise, "_CHECKPOINT_S", -1)
    inputs = np.random.default_rng(0).normal(size=(100, 2, 4, 4))

    def weights(run, stop_after=None):
        torch.manual_seed(0)
        network, steps = torch.nn.Sequential(torch.nn.Conv2d(2, 3, 3), torch.nn.Dropout()), []

        def loss(batch, rng):
            if len(steps) == stop_after:
                raise KeyboardInterrupt
            steps.append(batch)
            return network(tensor(inputs[batch] + rng.normal())).square().mean()

        optimise.optimise(network, loss, np.arange(100), run, 4, 0.01, 0.1)
        return network[0].weight.tolist(), len(steps)

    run = Run(0, checkpoint=tmp_path / "checkpoint", key="these data")
    with pytest.raises(KeyboardInterrupt):
        weights(run, stop_after=5)
    unbroken, _ = weights(Run(0))
    assert weights(run) == (unbroken, 4)
    assert weights(dataclasses.replace(run, key="other data"))[1] == 8


def test_an_export_that_differs_from_torch_is_refused(monkeypatch):
    run = Graph.run
    monkeypatch.setattr(Graph, "run", lambda self, rows: run(self, rows) + 0.01)
    with pytest.raises(RuntimeError, match="differs from torch"):
        export.export(torch.nn.Linear(4, 2).eval(), np.ones((3, 4)))
