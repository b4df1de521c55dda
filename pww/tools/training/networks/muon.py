"""The Muon optimiser in float32. torch's own works in bfloat16, which most CPUs emulate slowly."""

from collections.abc import Iterable
from typing import Any

import torch

MOMENTUM = 0.95
# Keller Jordan's coefficients for the quintic that pulls every singular value towards 1.
QUINTIC = (3.4445, -4.7750, 2.0315)


class Muon(torch.optim.Optimizer):
    """Momentum, orthogonalised: all directions of a weight matrix then learn at one pace."""

    def __init__(self, matrices: Iterable[torch.Tensor], lr: float, weight_decay: float) -> None:
        by_shape: dict[torch.Size, list[torch.Tensor]] = {}
        for matrix in matrices:
            by_shape.setdefault(matrix.shape, []).append(matrix)
        groups = [{"params": alike} for alike in by_shape.values()]
        super().__init__(groups, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: None = None) -> Any:  # type: ignore[override]
        for group in self.param_groups:
            matrices = group["params"]
            gradients, state = torch.stack([m.grad for m in matrices]), self.state[matrices[0]]
            if not state:
                state["velocity"] = torch.zeros_like(gradients)
            velocity = state["velocity"].lerp_(gradients, 1 - MOMENTUM)
            steps = _orthogonalise(gradients.lerp(velocity, MOMENTUM))
            steps += group["weight_decay"] * torch.stack(matrices)
            for matrix, step in zip(matrices, steps * group["lr"], strict=True):
                matrix.sub_(step)


def _orthogonalise(matrices: torch.Tensor) -> torch.Tensor:
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalise(matrices.mT).mT
    linear, cubic, quintic = QUINTIC
    matrices = matrices / (torch.linalg.matrix_norm(matrices, keepdim=True) + 1e-12)
    for _ in range(5):
        gram = matrices @ matrices.mT
        matrices = matrices.baddbmm(
            gram.baddbmm(gram, gram, beta=cubic, alpha=quintic), matrices, beta=linear
        )
    return matrices
