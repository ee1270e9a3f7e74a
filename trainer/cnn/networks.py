"""The networks: the ISAR paper's, and compact ones that encode one image or one profile."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from nextlook.onboard.base.angles import GRID_DEG
from nextlook.trainer.cnn.optimise import mixed_precision

#: In half precision, with its circumstances and a signature, a code fits a 200-byte message.
CODE_SIZE = 48
# The highest harmonic of aspect in a class's direction: detail about 15° wide.
_HARMONICS = 12
# Log-likelihood per unit of cosine.
_CONCENTRATION = 20.0


def paper_network(radars: int, shape: tuple[int, int], classes: int) -> nn.Module:
    """Each radar brings a real and an imaginary channel.

    Pooling before rectifying gives the same numbers for a quarter of the work.
    """
    pooled = math.prod(math.ceil(size / 4) for size in shape)
    return nn.Sequential(
        nn.Conv2d(2 * radars, 128, 5, padding=2),
        nn.MaxPool2d(2, ceil_mode=True),
        nn.ReLU(),
        nn.Conv2d(128, 256, 5, padding=2),
        nn.MaxPool2d(2, ceil_mode=True),
        nn.ReLU(),
        nn.Flatten(),
        nn.Linear(256 * pooled, 1024),
        nn.ReLU(),
        nn.Dropout(0.5),
        nn.Linear(1024, classes),
    )


def _block(inputs: int, outputs: int, size: tuple[int, int], stride: int) -> list[nn.Module]:
    padding = size[0] // 2, size[1] // 2
    convolution = nn.Conv2d(inputs, outputs, size, stride, padding, bias=False)
    return [convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]


class Encoder(nn.Module):
    """A view's code, as `onboard.methods.cnn` reads it."""

    def __init__(self, body: list[nn.Module], width: int) -> None:
        super().__init__()
        self.body = nn.Sequential(*body)
        self.direction = nn.Sequential(nn.Linear(width, CODE_SIZE), nn.BatchNorm1d(CODE_SIZE))
        self.blur = nn.Linear(width, 1)

    def forward(self, views: Tensor) -> Tensor:
        summary = self.body(views)
        direction = functional.normalize(self.direction(summary).float())
        return torch.cat([direction, self.blur(summary).float()], dim=1)


def image_encoder() -> Encoder:
    """Widths are multiples of 16, which is what onnxruntime's vector code works in."""
    body, width = _block(1, 32, (5, 5), 2), 32
    for outputs, stride in ((32, 2), (32, 1), (64, 2), (64, 1), (128, 2)):
        body += _block(width, outputs, (3, 3), stride)
        width = outputs
    return Encoder([*body, nn.AdaptiveAvgPool2d(1), nn.Flatten()], width)


class _Crop(nn.Module):
    """The profile's own bins among its features, as an image one row high."""

    def __init__(self, bins: int) -> None:
        super().__init__()
        self._bins = bins

    def forward(self, features: Tensor) -> Tensor:
        return features[:, None, None, : self._bins]


def profile_encoder(bins: int) -> Encoder:
    """Not pooled: the crop is centred, so where a return lies in it is evidence."""
    body, width = [_Crop(bins), nn.BatchNorm2d(1)], 1
    for outputs, stride in ((16, 1), (32, 2), (32, 1), (64, 2)):
        body += _block(width, outputs, (1, 5), stride)
        width = outputs
    return Encoder([*body, nn.Flatten(), nn.Dropout(0.2)], width * math.ceil(bins / 4))


class ViewNetwork(nn.Module):
    """An encoder, and a direction in its space for each class at each aspect."""

    basis: Tensor

    def __init__(self, encoder: Encoder, classes: int, *, by_aspect: bool) -> None:
        super().__init__()
        self.encoder = encoder
        turns = np.radians(GRID_DEG)[:, None] * np.arange(1, _HARMONICS * by_aspect + 1)
        # Higher harmonics start smaller and learn slower, so that thin data gives smooth tables.
        waves = np.exp(1j * turns) / np.arange(2, turns.shape[1] + 2)
        basis = np.hstack([np.ones((len(turns), 1)), waves.real, waves.imag])
        self.register_buffer("basis", torch.tensor(basis, dtype=torch.float32))
        self.shared = nn.Parameter(0.1 * torch.randn(basis.shape[1], CODE_SIZE) * by_aspect)
        self.own = nn.Parameter(0.1 * torch.randn(classes, basis.shape[1], CODE_SIZE))

    def directions(self) -> Tensor:
        """Classes × aspects × code."""
        return _CONCENTRATION * functional.normalize(self.basis @ (self.shared + self.own), dim=2)

    def forward(self, views: Tensor) -> tuple[Tensor, Tensor]:
        """Looks × classes × aspects of log-likelihood, and the log-odds of being out of focus."""
        with mixed_precision():
            codes = self.encoder(views)
        return torch.einsum("nd,cad->nca", codes[:, :-1], self.directions()), codes[:, -1]
