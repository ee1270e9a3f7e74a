"""Training the default network, and calibrating it on looks that it never saw."""

import dataclasses
import math
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from nextlook.onboard.base.angles import CELLS, GRID_DEG, SECTORS, bell
from nextlook.onboard.base.arrays import Floats, Ints
from nextlook.onboard.recognition.aspects import aspect_prior
from nextlook.onboard.recognition.belief import MEASURED_SIGMA_DEG
from nextlook.onboard.recognition.classifiers.cnn import direction_table, score_codes
from nextlook.onboard.recognition.classifiers.onnx_graph import Graph
from nextlook.trainer.cnn.export import export
from nextlook.trainer.cnn.networks import ViewNetwork
from nextlook.trainer.cnn.optimise import DEVICE, Run, optimise, tensor
from nextlook.trainer.cnn.views import Views
from nextlook.trainer.fit.held_out import HeldOut, calibrate
from nextlook.trainer.fit.training_set import TrainingSet

_RATE, _DECAY = 5e-3, 0.2
_EPOCHS = 80
# Fewer epochs of a large set keep its run to minutes. A small set still needs a thousand steps.
_FEWEST_EPOCHS, _MOST_LOOKS, _FEWEST_LOOKS, _MOST_EPOCHS = 8, 400_000, 64_000, 400
# Without aspects to learn, the loss would vanish before each class's codes had drawn together.
_MARGIN = 8.0
_MIRRORED_SHARE = 0.4
_UNFOCUSED_PER_BATCH = 4
# Noise over the recorded floor in each copy of the held-out looks.
_CALIBRATION_NOISE_DB = ((0.0, 0.0), (1.0, 8.0), (8.0, 18.0))
_CALIBRATION_LOOKS = 5_000
# A few hundred held-out looks cannot show how far one in thousands strays. For 1 to 4 looks.
_LEAST_UNKNOWN_NOVELTY = (8.0, 5.0, 3.5, 2.5)
_FOCUSED_SHARE = 0.995
# The held-out blocks lie 50° apart, and what they show must bridge the gaps.
_SEPARATION_WINDOW_DEG = 18.0


def fit(
    views: Views, looks: TrainingSet, rows: Ints, held: Ints, run: Run
) -> tuple[dict[str, NDArray[Any]], float]:
    """The model's arrays, and the share of the `held` looks that it labels rightly."""
    by_aspect = bool(np.isfinite(looks.aspect_deg).all())
    if not by_aspect:
        # Every aspect then has the same table, so any spread of them calibrates it.
        looks = dataclasses.replace(looks, aspect_deg=np.resize(GRID_DEG, len(looks)))
    torch.manual_seed(run.seed)
    network = ViewNetwork(views.encoder(), len(looks.classes), by_aspect=by_aspect)
    label = torch.as_tensor(looks.label, device=DEVICE)
    priors = np.array([aspect_prior(a, MEASURED_SIGMA_DEG) for a in looks.aspect_deg.tolist()])
    log_prior = np.log(priors)

    def loss(batch: Ints, rng: np.random.Generator) -> Tensor:
        sharp, smeared = (
            views.varied(batch, rng),
            views.unfocused(batch[:_UNFOCUSED_PER_BATCH], rng),
        )
        # Hulls and airframes are nearly symmetric, so a look from port teaches starboard too.
        mirrored = rng.random(len(batch)) < _MIRRORED_SHARE
        if views.recipe.image_shape:
            sharp[mirrored] = sharp[mirrored, ..., ::-1]
        near = log_prior[batch]
        near[mirrored] = near[mirrored][:, -np.arange(CELLS)]
        scores, blur = network(tensor(sharp if smeared is None else np.vstack([sharp, smeared])))
        truth, scores = label[batch], scores[: len(batch)]
        margin = _MARGIN * (not by_aspect) * functional.one_hot(truth, scores.shape[1])
        total = functional.cross_entropy(scores.logsumexp(2) - margin, truth)
        if by_aspect:
            own = scores[torch.arange(len(batch)), truth] + tensor(near)
            total += (scores.logsumexp((1, 2)) - own.logsumexp(1)).mean()
        is_smeared = (torch.arange(len(blur), device=DEVICE) >= len(batch)).float()
        return total + functional.binary_cross_entropy_with_logits(blur, is_smeared)

    seen = min(max(_EPOCHS * len(rows), _FEWEST_LOOKS), _MOST_LOOKS)
    epochs = min(max(math.ceil(seen / len(rows)), _FEWEST_EPOCHS), _MOST_EPOCHS)
    optimise(network, loss, rows, run, epochs, _RATE, _DECAY)

    rng = np.random.default_rng(run.seed)
    held = held[looks[held].sample(_CALIBRATION_LOOKS, rng)]
    copies = [views.noisy(held, rng.uniform(*db, len(held)), rng) for db in _CALIBRATION_NOISE_DB]
    features, snr_db = map(np.concatenate, zip(*copies, strict=True))
    arrays: dict[str, NDArray[Any]] = {
        "onnx": export(network.encoder, features),
        "directions": network.directions().detach().numpy().astype(np.float16),
    }
    codes = Graph(arrays["onnx"].tobytes()).run(features)
    scores = score_codes(direction_table(arrays["directions"]), codes)[:, :-1]
    copied = np.tile(held, len(copies))
    held_out = HeldOut(looks.label[copied], scores, priors[copied])
    arrays |= calibrate(looks[held], held_out, snr_db, rng)
    arrays["unknown_novelty"] = np.maximum(arrays["unknown_novelty"], _LEAST_UNKNOWN_NOVELTY)
    arrays |= _planning(arrays["separation"], looks.aspect_deg[held], by_aspect)
    if not by_aspect:
        arrays["sharpness"] = np.ones(CELLS)
    blur = np.quantile(codes[: len(held), -1], _FOCUSED_SHARE)
    arrays["unfocused_above"] = np.array(max(blur, 0.0) if views.recipe.image_shape else 1e30)
    guesses = held_out[: len(held)].log_likelihood(float(arrays["temperature"])).argmax(axis=1)
    return arrays, float(np.mean(guesses == looks.label[held]))


def _planning(separation: Floats, aspect_deg: Floats, by_aspect: bool) -> dict[str, NDArray[Any]]:
    if not by_aspect:
        return {"separation": np.zeros_like(separation), "order": np.zeros(0, np.int16)}
    weights = bell(GRID_DEG[:, None] - GRID_DEG, _SEPARATION_WINDOW_DEG)
    weights *= bell(GRID_DEG[:, None] - aspect_deg, MEASURED_SIGMA_DEG).sum(axis=1, keepdims=True)
    separation = separation @ (weights / (weights.sum(axis=0) + 0.5))
    by_sector = np.sqrt(separation).reshape(-1, SECTORS, CELLS // SECTORS).sum(axis=(0, 2))
    order = np.argsort(-by_sector).astype(np.int16)
    return {"separation": separation.astype(np.float16), "order": order}
