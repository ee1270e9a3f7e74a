import json

import numpy as np
import pytest

from tests.support import FIXTURES, json_lines, nextlook, refusal

MODEL, LOG = FIXTURES / "model-v1.nlm", FIXTURES / "flight-v1.nll"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("commands")
    nextlook("simulate", "-o", folder / "train.npz", "--looks", 240)
    nextlook("simulate", "-o", folder / "test.npz", "--looks", 24, "--seed", 1, "--radars", 3)
    nextlook("train", folder / "train.npz", "-o", folder / "model.nlm", "--method", "sector")
    return folder


def test_classify_gives_a_line_per_encounter_in_order_of_appearance(folder):
    arrays = dict(np.load(folder / "test.npz"))
    order = np.random.default_rng(0).permutation(len(arrays["label"]))
    shuffled = {name: array[order] if array.ndim else array for name, array in arrays.items()}
    truth = dict(zip(map(str, shuffled["encounter"]), shuffled.pop("label"), strict=True))
    np.savez(folder / "shuffled.npz", **shuffled)
    lines = json_lines(nextlook("classify", MODEL, folder / "shuffled.npz", "--json").stdout)
    assert [(line["encounter"], line["label"]) for line in lines] == list(truth.items())
    keys = {"probabilities", "decision", "novelty", "llr", "target_heading_deg", "next_aspect_deg"}
    assert all(keys <= line.keys() and line["looks"] == 3 for line in lines)


def test_decibels_in_a_csv_give_the_same_answers(folder):
    arrays = np.load(folder / "test.npz")
    table = np.column_stack(
        [
            arrays["encounter"],
            arrays["aspect_deg"],
            arrays["range_m"],
            arrays["depression_deg"],
            10 * np.log10(arrays["profiles"]),
        ]
    )
    header = ",".join(
        ["encounter,aspect_deg,range_m,depression_deg", *map(str, range(table.shape[1] - 4))]
    )
    np.savetxt(folder / "test.csv", table, "%.9g", ",", header=header)
    options = ("--range-bin-m", arrays["range_bin_m"], "--units", "db")
    assert (
        nextlook("classify", MODEL, folder / "test.csv", *options).stdout
        == nextlook("classify", MODEL, folder / "test.npz").stdout
    )
    assert "--units db" in refusal("classify", MODEL, folder / "test.csv", *options[:2])


def test_evaluate_as_json_text_and_picture(folder):
    arguments = ("evaluate", folder / "model.nlm", folder / "test.npz")
    result = json.loads(nextlook(*arguments, "--json", "--kernels", folder / "train.npz").stdout)
    assert np.sum(result["overall"]["confusion"]) == 144
    assert sum(each["count"] for each in result["per_sector"].values()) == 144
    assert result["by_looks"]["3"]["accuracy"] == result["encounters"]["accuracy"] == 1
    assert all(result["kernels"][name]["accuracy"] > 0.85 for name in ("linear", "rbf", "poly"))
    assert "informedness" in nextlook(*arguments, "--plot", folder / "scores.png").stdout
    assert (folder / "scores.png").read_bytes().startswith(b"\x89PNG")


def test_inspect_knows_all_three_kinds(folder):
    model, data, log = (
        json.loads(nextlook("inspect", path, "--json").stdout)
        for path in (MODEL, folder / "train.npz", LOG)
    )
    assert model["classes"] == ["cabin", "dinghy"]
    assert sum(data["classes"]["dinghy"]["looks_per_sector"]) == 240
    assert log["encounters"]["1"]["decision"] == "dinghy"
    assert "kind: flight log" in nextlook("inspect", LOG).stdout


@pytest.mark.parametrize("method", ["sector", "ks"])
def test_stored_models_of_the_papers_methods_still_classify(folder, method):
    lines = json_lines(
        nextlook("classify", FIXTURES / f"{method}-v1.nlm", folder / "test.npz", "--json").stdout
    )
    assert np.mean([line["label"] for line in lines] == np.repeat(["cabin", "dinghy"], 24)) > 0.95


def test_replay_with_another_model(folder):
    line = json_lines(nextlook("replay", LOG, "--model", folder / "model.nlm", "--json").stdout)[-1]
    assert (line["label"], line["novelty"]) == ("dinghy", None)


def test_simulate_writes_raw_frames_and_images_and_takes_meshes(tmp_path):
    nextlook("simulate", "dinghy", "--kind", "frames", "--looks", 2, "-o", tmp_path / "raw.bin")
    lines = json_lines(nextlook("decode", "native", tmp_path / "raw.bin").stdout)
    assert [(line["chirps"], line["samples_per_chirp"]) for line in lines] == [(16, 20_000)] * 2
    nextlook(
        "simulate",
        "slicy",
        "--kind",
        "images",
        "--aspects",
        "0,45",
        "--radars",
        2,
        "-o",
        tmp_path / "i.npz",
    )
    assert np.load(tmp_path / "i.npz")["images"].shape == (8, 54, 54)
    for workers in (1, 2):
        nextlook(
            "simulate",
            "boat=skiff",
            "cabin",
            "--looks",
            4,
            "--hulls",
            2,
            "--workers",
            workers,
            "-o",
            tmp_path / f"{workers}.npz",
        )
    one, two = np.load(tmp_path / "1.npz"), np.load(tmp_path / "2.npz")
    assert one["label"].tolist() == ["boat"] * 4 + ["cabin"] * 4
    assert (one["profiles"] == two["profiles"]).all()


def test_bad_input_gets_one_line_and_status_2(folder, tmp_path):
    (tmp_path / "cut.nlm").write_bytes(MODEL.read_bytes()[:-9])
    assert "cut.nlm: the model is damaged" in refusal(
        "classify", tmp_path / "cut.nlm", folder / "test.npz"
    )
    np.savez(tmp_path / "flat.npz", profiles=np.ones(9), range_bin_m=0.4)
    assert "flat.npz: profiles has shape (9,)" in refusal(
        "train", tmp_path / "flat.npz", "-o", tmp_path / "m"
    )
    np.savez(tmp_path / "nan.npz", profiles=np.full((1, 9), np.nan), range_bin_m=0.4)
    assert "not finite" in refusal("classify", MODEL, tmp_path / "nan.npz")
    np.savez(tmp_path / "coarse.npz", profiles=np.ones((1, 9)), range_bin_m=4)
    assert "coarse.npz: range bins of 4 m" in refusal("classify", MODEL, tmp_path / "coarse.npz")
    (tmp_path / "c.toml").write_text("modle = 'x'")
    assert "c.toml: unknown key modle" in refusal("run", tmp_path / "c.toml")
    (tmp_path / "c.toml").write_text(f"[inputs.radar]\nport = '{tmp_path}/ttyGone'")
    assert "ttyGone: No such file" in refusal("run", tmp_path / "c.toml")
    assert not (tmp_path / "logs").exists()
    assert "not a nextlook flight log" in refusal("replay", MODEL)
    assert "No such file" in refusal("inspect", tmp_path / "nothing")
    assert "one of the inputs" in refusal("train", folder / "train.npz", "-o", folder / "train.npz")
    assert "--help" in refusal("train")


def test_a_stored_model_of_tables_and_a_network_still_classifies_both(tmp_path):
    where = "skiff", "trawler", "--looks", 6, "--hulls", 1, "--seed", 3, "--workers", 1
    nextlook("simulate", *where, "-o", tmp_path / "p.npz")
    images = "--kind", "images", "--elevations", 10, "--pixel-m", 0.35
    nextlook("simulate", *where, *images, "-o", tmp_path / "i.npz")
    files = tmp_path / "p.npz", tmp_path / "i.npz"
    lines = json_lines(nextlook("classify", FIXTURES / "both-v1.nlm", *files, "--json").stdout)
    labels = np.reshape([line["label"] for line in lines], (2, 12))
    assert (np.mean(labels == np.repeat(["skiff", "trawler"], 6), axis=1) > 0.8).all()
