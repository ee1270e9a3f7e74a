"""Gradient descent that shows its progress, and goes on from a checkpoint when run again."""

import logging
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from nextlook.onboard.base.arrays import Floats, Ints
from nextlook.onboard.base.writing import atomic_rewrite
from nextlook.trainer.jobs import load_arrays

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")

_BATCH = 64
_WARM_UP_SHARE = 0.05
_CHECKPOINT_S = 30.0

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Run:
    seed: int
    #: None for the method's own number.
    epochs: int | None = None
    checkpoint: Path | None = None
    #: Stands for the data and the settings. A checkpoint of any others is ignored.
    key: str = ""


def tensor(values: Floats) -> Tensor:
    return torch.as_tensor(values, dtype=torch.float32, device=DEVICE)


def mixed_precision() -> torch.autocast:
    """Twice as fast where the processor has bfloat16, and far slower where it has not."""
    if DEVICE.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.autocast(DEVICE.type, torch.bfloat16, enabled=native)


def optimise(
    network: nn.Module,
    loss: Callable[[Ints, np.random.Generator], Tensor],
    rows: Ints,
    run: Run,
    epochs: int,
    rate: float,
    decay: float,
) -> None:
    """Adam with a cosine schedule. `loss` is that of one batch of `rows`."""
    epochs, batches = run.epochs or epochs, math.ceil(len(rows) / _BATCH)
    network.to(DEVICE).to(memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=decay, fused=True)
    done, saved_s = _resume(network, optimiser, run), time.monotonic()
    with tqdm(range(done, epochs), initial=done, total=epochs, unit="epoch", disable=None) as bar:
        for epoch in bar:
            # Seeded afresh, so that a resumed run ends where an unbroken one would.
            rng = np.random.default_rng([run.seed, epoch])
            torch.manual_seed(int(rng.integers(2**63)))
            total = 0.0
            for index, batch in enumerate(np.array_split(rng.permutation(rows), batches)):
                share = (epoch * batches + index + 0.5) / (epochs * batches)
                factor = min(share / _WARM_UP_SHARE, math.cos(share * math.pi / 2) ** 2)
                optimiser.param_groups[0]["lr"] = rate * factor
                optimiser.zero_grad()
                value = loss(batch, rng)
                torch.autograd.backward(value)
                optimiser.step()
                total += value.item()
            bar.set_postfix(loss=f"{total / batches:.3f}", refresh=False)
            if run.checkpoint and time.monotonic() - saved_s > _CHECKPOINT_S:
                _save(run.checkpoint, network, optimiser, run.key, epoch + 1)
                saved_s = time.monotonic()
    network.cpu().eval()


def _save(
    path: Path, network: nn.Module, optimiser: torch.optim.Optimizer, key: str, epochs: int
) -> None:
    """As plain arrays: torch's own files are pickles."""
    tensors = {f"weight {name}": value for name, value in network.state_dict().items()}
    for index, state in optimiser.state_dict()["state"].items():
        tensors |= {f"{index} {name}": value for name, value in state.items()}
    arrays = {name: value.cpu().numpy() for name, value in tensors.items()}
    with atomic_rewrite(path, durable=False) as file:
        np.savez(file, **arrays, key=key, epochs=epochs)


def _resume(network: nn.Module, optimiser: torch.optim.Optimizer, run: Run) -> int:
    """The number of epochs already done."""
    saved = load_arrays(run.checkpoint) if run.checkpoint else None
    if saved is None or saved.pop("key", None) != run.key:
        return 0
    epochs = int(saved.pop("epochs"))
    parts: dict[str, dict[str, Tensor]] = {}
    for path, array in saved.items():
        part, name = path.split()
        parts.setdefault(part, {})[name] = torch.tensor(array)
    network.load_state_dict(parts.pop("weight"))
    state = {int(index): each for index, each in parts.items()}
    optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
    for parameter, moments in optimiser.state.items():
        # The fused step walks a parameter and its moments through memory side by side.
        for name in ("exp_avg", "exp_avg_sq"):
            moments[name] = torch.empty_like(parameter).copy_(moments[name])
    logger.info("going on from epoch %d of %s", epochs, run.checkpoint)
    return epochs
