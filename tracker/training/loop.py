"""The training loop that every network shares: seeded by step, resumable, on CPU or GPU."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

RATE = 3e-3
CHECKPOINT_EVERY = 1000  # steps
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
# Without native bfloat16 a CPU emulates it, far more slowly than it does float32.
_HALF_PRECISION = DEVICE.type == "cuda" or torch.cpu._is_avx512_bf16_supported()


def tensor(values: object) -> Tensor:
    return torch.from_numpy(np.asarray(values, np.float32)).to(DEVICE)


def _as_matrix(weight: Tensor) -> Tensor:
    return weight.permute(0, 2, 3, 1).flatten(1) if weight.dim() == 4 else weight


def train_network(
    network: nn.Module,
    loss_of_batch: Callable[[np.random.Generator], Tensor],
    steps: int,
    checkpoint: Path,
    seed: int,
    report: Callable[[], str] = str,
    until: int | None = None,
    rate: float = RATE,
) -> None:
    """Train in place. Each step seeds its own batch, so a resumed run repeats an unbroken one.

    `until` stops part-way through the schedule.
    Wide matrices take Muon steps, which need about half the samples that AdamW does.
    """
    network.to(DEVICE, memory_format=torch.channels_last)  # type: ignore[call-overload]
    wide = [p for p in network.parameters() if p.dim() in (2, 4) and len(p) >= 16]
    others = [p for p in network.parameters() if all(p is not q for q in wide)]
    matrices = [_as_matrix(weight.data) for weight in wide]  # views of the weights
    optimisers = [
        torch.optim.Muon(matrices, RATE, weight_decay=0.08, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, RATE, betas=(0.9, 0.99), weight_decay=0.01, fused=True),
    ]
    first = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, DEVICE, weights_only=True)
        first = saved["step"]
        network.load_state_dict(saved["network"])
        for optimiser, state in zip(optimisers, saved["optimisers"], strict=True):
            optimiser.load_state_dict(state)
    for step in tqdm(range(first, until or steps), checkpoint.stem, steps, initial=first, disable=None):
        network.train()
        network.zero_grad()
        torch.manual_seed(seed + step)
        with torch.autocast(DEVICE.type, torch.bfloat16, _HALF_PRECISION):
            loss = loss_of_batch(np.random.default_rng((seed, step)))
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 5.0)
        for matrix, weight in zip(matrices, wide, strict=True):
            assert weight.grad is not None
            matrix.grad = _as_matrix(weight.grad)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = rate * min((step + 1) / 200, 1 - step / steps)
            optimiser.step()
        if (step + 1) % CHECKPOINT_EVERY == 0 or step + 1 == (until or steps):
            states = [optimiser.state_dict() for optimiser in optimisers]
            partial = checkpoint.with_suffix(".partial")
            torch.save({"step": step + 1, "network": network.state_dict(), "optimisers": states}, partial)
            partial.replace(checkpoint)
            network.eval()
            with torch.no_grad():
                tqdm.write(f"{checkpoint.stem} {step + 1}/{steps}: loss {loss.item():.3f} {report()}")
    network.eval()
