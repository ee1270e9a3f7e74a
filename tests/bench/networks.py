"""Our image network against the ISAR paper's, on the same images, augmentation and epochs.

The paper's network needs hours on two cores at full size, so both get a smaller study: 28 × 28
pixels, one elevation and every second degree. It takes about 40 minutes of processor time.
"""

import numpy as np
import torch
from torch.nn import functional

from nextlook.onboard.datasets.look_sets import image_set
from nextlook.onboard.dsp.features import Recipe
from nextlook.onboard.dsp.image_features import image_features
from nextlook.trainer.cnn.networks import paper_network
from nextlook.trainer.cnn.optimise import Run, optimise, tensor
from nextlook.trainer.cnn.train import train_network
from nextlook.trainer.cnn.views import ImageViews
from nextlook.trainer.mesh.geometry.airframes import AIRFRAMES
from nextlook.trainer.mesh.geometry.body import MeshSpec
from nextlook.trainer.mesh.image_sets import simulate_images
from tests.support.airframes import is_held, percent_right, seen_together

SIZE, STEP_DEG, EPOCHS, RATE = 28, 2, 40, 5e-4
MIRRORED_SHARE = 0.4


def study():
    """A radar of half the bandwidth and aperture has the middle of each image's spectrum."""
    specs = [MeshSpec(name) for name in AIRFRAMES]
    arrays = simulate_images(
        specs, aspects_deg=range(0, 360, STEP_DEG), elevations_deg=[15], workers=1
    )
    spectra = np.fft.fftshift(np.fft.fft2(arrays["images"]), (1, 2))
    kept = slice(start := (spectra.shape[1] - SIZE) // 2, start + SIZE)
    images = np.fft.ifft2(np.fft.ifftshift(spectra[:, kept, kept], (1, 2))).astype(np.complex64)
    return image_set(arrays | {"images": images, "pixel_m": None})


class Inputs:
    """Our own training views: shifted, speckled and noisier. `complex` gives them a phase again."""

    def __init__(self, data, kind):
        self._data, self._views = data, ImageViews([data])
        self._recipe = Recipe(kind, image_shape=(SIZE, SIZE))

    def plain(self, sets):
        return self._stacked(image_features(self._recipe, self._data.images[sets.ravel()])[0], sets)

    def varied(self, sets, rng):
        # Seen in a mirror, the radars after the first stand in the opposite order.
        mirrored = rng.random(len(sets)) < MIRRORED_SHARE
        sets = np.where(mirrored[:, None], np.roll(sets[:, ::-1], 1, axis=1), sets)
        features = self._views.varied(sets.ravel(), rng)
        if self._recipe.kind == "complex":
            phase = np.angle(self._data.images[sets.ravel()])
            features, _ = image_features(
                self._recipe, np.expm1(features[:, 0]) * np.exp(1j * phase)
            )
        features = self._stacked(features, sets)
        features[mirrored] = features[mirrored, ..., ::-1]
        return features

    def _stacked(self, features, sets):
        return features.reshape(len(sets), -1, SIZE, SIZE)


def paper(data, kind, radars):
    """Per cent right on its training aspects, and on the held-out ones."""
    label, inputs = np.unique(data.label, return_inverse=True)[1], Inputs(data, kind)
    sets = seen_together(data, radars)
    held = is_held(data)[sets[:, 0]]
    torch.manual_seed(0)
    network = paper_network(radars, (SIZE, SIZE), len(AIRFRAMES))
    if kind != "complex":
        network[0] = torch.nn.Conv2d(radars, 128, 5, padding=2)

    def loss(batch, rng):
        logits = network(tensor(inputs.varied(sets[batch], rng)))
        return functional.cross_entropy(logits, torch.as_tensor(label[sets[batch, 0]]))

    optimise(network, loss, np.flatnonzero(~held), Run(0), EPOCHS, RATE, 0.0)
    with torch.no_grad():
        logits = [network(tensor(inputs.plain(each))) for each in np.array_split(sets, 20)]
    right = torch.cat(logits).argmax(1).numpy() == label[sets[:, 0]]
    return 100 * right[~held].mean(), 100 * right[held].mean()


def run():
    data = study()
    model = train_network([data[~is_held(data)]], "cnn", Run(0, EPOCHS))
    for radars in (1, 4):
        yield f"ours_radars_{radars}", percent_right(model, data, radars).mean(), "%"
    for kind, radars in ("complex", 1), ("complex", 4), ("magnitude", 1):
        trained, held = paper(data, kind, radars)
        yield f"paper_{kind}_radars_{radars}", held, "%"
        yield f"paper_{kind}_radars_{radars}_training", trained, "%"
