"""The training loop that every network shares: seeded by step, resumable, on CPU or GPU."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from tqdm import tqdm

from tracker.training.augment.tensors import DEVICE, ON_GPU, half_precision

RATE, DECAY, MOMENTUM = 3e-3, 0.08, 0.95
WARM_UP, CHECKPOINT_EVERY = 200, 1000  # steps


@dataclass(frozen=True)
class Run:
    """What all the networks of one recipe share."""

    checkpoints: Path
    effort: float = 1.0  # scales steps, and the number of made-up faces
    seed: int = 0

    def scaled(self, count: int) -> int:
        return max(1, round(count * self.effort))


class _Optimiser:
    """Muon for wide matrices, which needs about half the samples that AdamW does; AdamW for the rest.

    The rate is a tensor, so that it can change under a CUDA graph. PyTorch's own Muon takes only a number,
    and insists on bfloat16, which most CPUs emulate slowly.
    """

    def __init__(self, network: nn.Module) -> None:
        learning = [p for p in network.parameters() if p.requires_grad]
        self._wide = [p for p in learning if p.dim() in (2, 4) and len(p) >= 16]
        self._momenta = [torch.zeros_like(_as_matrix(weight.data)) for weight in self._wide]
        self._rate = torch.zeros((), device=DEVICE)
        self._adam = torch.optim.AdamW(
            [p for p in learning if all(p is not q for q in self._wide)],
            betas=(0.9, 0.99), weight_decay=0.01, fused=True, capturable=ON_GPU,
        )  # fmt: skip

    def state(self) -> dict[str, Any]:
        return {"adam": self._adam.state_dict(), "momenta": self._momenta}

    def restore(self, state: dict[str, Any]) -> None:
        self._adam.load_state_dict(state["adam"])
        self._momenta = state["momenta"]

    def set_rate(self, rate: float) -> None:
        self._rate.fill_(rate)

    def step(self) -> None:
        self._adam.param_groups[0]["lr"] = self._rate
        self._adam.step()
        for momentum, weight in zip(self._momenta, self._wide, strict=True):
            assert weight.grad is not None
            matrix, slope = _as_matrix(weight.data), _as_matrix(weight.grad)
            move = _orthogonal(slope.lerp(momentum.lerp_(slope, 1 - MOMENTUM), MOMENTUM))
            move = move * (0.2 * max(matrix.shape) ** 0.5) + DECAY * matrix  # as large as AdamW's
            matrix.addcmul_(move, self._rate, value=-1)


def _orthogonal(matrix: Tensor) -> Tensor:
    """With every singular value near 1, by Newton-Schulz iteration (Jordan et al., 2024)."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    with half_precision():
        matrix = matrix / (matrix.norm() + 1e-7)
        for _ in range(5):
            gram = matrix @ matrix.T
            matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.775 * gram) @ matrix
    return matrix.float()


def _as_matrix(weight: Tensor) -> Tensor:
    """A view, since weights are stored channels last."""
    return weight.permute(0, 2, 3, 1).flatten(1) if weight.dim() == 4 else weight


class _Replayed:
    """A step that runs as a CUDA graph after a few plain runs: small networks otherwise wait on Python."""

    def __init__(self, step: Callable[[], Tensor]) -> None:
        self._step, self._runs, self._stream = step, 0, torch.cuda.Stream()
        self._graph = torch.cuda.CUDAGraph()

    def __call__(self) -> Tensor:
        self._runs += 1
        if self._runs < 4:
            torch.cuda.synchronize()
            with torch.cuda.stream(self._stream):
                loss = self._step()
            torch.cuda.synchronize()
            return loss
        if self._runs == 4:
            with torch.cuda.graph(self._graph, stream=self._stream):
                self._loss = self._step()
        self._graph.replay()
        return self._loss


def train_network(
    name: str,
    network: nn.Module,
    batch: Callable[[], tuple[Tensor, ...]],
    loss_of: Callable[..., Tensor],
    steps: int,
    run: Run,
    report: Callable[[], str] = str,
    rate: float = RATE,
) -> None:
    """Train in place. Each step seeds its own batch, so on a CPU a resumed run repeats an unbroken one.

    On a GPU a step is replayed, so `batch` must be made on the device alone.
    """
    torch.backends.cudnn.benchmark = True
    network.to(DEVICE, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser, checkpoint, steps = _Optimiser(network), run.checkpoints / f"{name}.pt", run.scaled(steps)
    first = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, DEVICE, weights_only=True)
        first = saved["step"]
        network.load_state_dict(saved["network"])
        optimiser.restore(saved["optimiser"])

    def one_step() -> Tensor:
        network.zero_grad()
        inputs = batch()
        with half_precision():
            loss = loss_of(*inputs)
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 5.0)
        optimiser.step()
        return loss.detach()

    take_step = _Replayed(one_step) if ON_GPU else one_step
    network.train()
    for step in tqdm(range(first, steps), name, steps, initial=first, disable=None):
        torch.manual_seed(run.seed * 1_000_003 + step)
        optimiser.set_rate(rate * min((step + 1) / WARM_UP, 1 - step / steps))
        loss = take_step()
        if (step + 1) % CHECKPOINT_EVERY == 0 or step + 1 == steps:
            state = {"step": step + 1, "network": network.state_dict(), "optimiser": optimiser.state()}
            partial = checkpoint.with_suffix(".partial")
            torch.save(state, partial)
            partial.replace(checkpoint)
            network.eval()
            with torch.no_grad():
                tqdm.write(f"{name} {step + 1}/{steps}: loss {loss.item():.3f} {report()}")
            network.train()
    network.eval()
