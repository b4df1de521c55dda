"""The training loop, the same for every network. It resumes from its own checkpoint."""

import copy
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from tqdm import tqdm

from pww.errors import ModelError
from pww.tools.training.data.corpus import Corpus
from pww.tools.training.data.examples import Examples
from pww.tools.training.data.windows import TextWindows
from pww.tools.training.networks.loss import losses
from pww.tools.training.networks.recogniser import WhisperText
from pww.tools.training.networks.tcn import Tcn
from pww.tools.training.networks.warm_start import engine_from_shipped, verifier_from_shipped
from pww.tools.training.networks.whisper import WhisperPhones

Kind = Literal["engine", "verifier", "judge"]
Network = Tcn | WhisperPhones | WhisperText
NETWORKS: dict[Kind, type[Network]] = {
    "engine": Tcn,
    "verifier": WhisperPhones,
    "judge": WhisperText,
}

WARM_UP_STEPS = 60
DECAY_SHARE = 0.5
AVERAGE_EVERY, AVERAGE_RATE = 10, 0.03


def learning_rate_factor(step: int, steps: int) -> float:
    """Flat, then down to nothing: a run that has not begun its descent can be made longer."""
    return min((step + 1) / WARM_UP_STEPS, 1, (steps - step) / (DECAY_SHARE * steps))


def train(
    corpus: Corpus,
    kind: Kind,
    checkpoint: Path,
    steps: int,
    save_seconds: float,
    from_shipped: bool = False,
) -> None:
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    network = NETWORKS[kind]()
    optimisers = network.optimisers()
    groups = [group for optimiser in optimisers for group in optimiser.param_groups]
    peak_rates = [group["lr"] for group in groups]
    if checkpoint.exists():
        saved = _read(checkpoint, kind)
        first_step = saved["step"]
        _restore(network, saved["weights"], checkpoint)
        for optimiser, state in zip(optimisers, saved["optimisers"], strict=True):
            optimiser.load_state_dict(state)
        groups = [group for optimiser in optimisers for group in optimiser.param_groups]
        average = saved["average"]
    else:
        first_step = 0
        _initialise(network, corpus, from_shipped)
        average = copy.deepcopy(network.state_dict())

    batch_losses = _batch_losses(network, corpus, np.random.default_rng(first_step))
    recent: dict[str, float] = {}
    saved_at = time.monotonic()
    progress = tqdm(range(first_step, steps), kind, steps, initial=first_step, mininterval=5)
    for step in progress:
        for group, peak in zip(groups, peak_rates, strict=True):
            group["lr"] = peak * learning_rate_factor(step, steps)
        terms = next(batch_losses)
        network.zero_grad()
        torch.stack(list(terms.values())).sum().backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2, error_if_nonfinite=True)
        for optimiser in optimisers:
            optimiser.step()

        share = max(0.01, 1 / (step - first_step + 1))
        recent = {k: (1 - share) * recent.get(k, 0) + share * v.item() for k, v in terms.items()}
        progress.set_postfix(recent, refresh=False)
        if step % AVERAGE_EVERY == 0:
            _update_average(average, network, max(AVERAGE_RATE, min(1, 100 / (step + 1))))
        if step + 1 == steps or time.monotonic() - saved_at > save_seconds:
            state = {"kind": kind, "step": step + 1, "weights": network.state_dict()}
            state |= {"average": average, "optimisers": [o.state_dict() for o in optimisers]}
            _write(checkpoint, state)
            saved_at = time.monotonic()


def _batch_losses(
    network: Network, corpus: Corpus, rng: np.random.Generator
) -> Iterator[dict[str, torch.Tensor]]:
    if isinstance(network, WhisperText):
        return (network.losses(*batch) for batch in TextWindows(corpus, network.vocabulary, rng))
    return (losses(network(batch.features), batch) for batch in Examples(corpus, network, rng))


def _initialise(network: Network, corpus: Corpus, from_shipped: bool) -> None:
    if isinstance(network, WhisperText):
        network.load_pretrained()
    elif isinstance(network, WhisperPhones):
        network.load_pretrained()
        if from_shipped:
            verifier_from_shipped(network)
    elif from_shipped:
        batch = next(iter(Examples(corpus, network, np.random.default_rng(0))))
        engine_from_shipped(network, batch.features)


def load_network(checkpoint: Path, kind: Kind) -> Network:
    """Its running average of the weights, which is good even in mid-run."""
    saved = _read(checkpoint, kind)
    network = NETWORKS[kind]()
    _restore(network, saved["average"], checkpoint)
    return network.eval().requires_grad_(False)


def _restore(network: Network, weights: dict[str, torch.Tensor], checkpoint: Path) -> None:
    try:
        network.load_state_dict(weights)
    except RuntimeError as error:
        raise ModelError(
            f"{checkpoint} holds a network of another shape: start a new one, with --from-shipped"
        ) from error


def _update_average(average: dict[str, torch.Tensor], network: Network, rate: float) -> None:
    for name, value in network.state_dict().items():
        if value.is_floating_point():
            average[name].lerp_(value, rate)


def _read(checkpoint: Path, kind: Kind) -> dict[str, Any]:
    try:
        saved: dict[str, Any] = torch.load(checkpoint, weights_only=True)
    except Exception as error:  # torch raises a different type for each kind of damage
        raise ModelError(f"cannot read {checkpoint}: give a checkpoint from `pww train`") from error
    if saved["kind"] != kind:
        raise ModelError(f"{checkpoint} holds the {saved['kind']}'s network: give the {kind}'s")
    return saved


def _write(checkpoint: Path, state: dict[str, Any]) -> None:
    """A kill in mid-write leaves the last checkpoint whole."""
    checkpoint.parent.mkdir(parents=True, exist_ok=True)
    partial = checkpoint.with_suffix(".partial")
    torch.save(state, partial)
    partial.replace(checkpoint)
