"""The training loop, the same for every network. It resumes from its own checkpoint."""

import copy
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import torch
from tqdm import tqdm

from pww.errors import ModelError
from pww.tools.training.data.examples import examples
from pww.tools.training.data.stock import Supply
from pww.tools.training.data.windows import text_windows
from pww.tools.training.networks import warm_start
from pww.tools.training.networks.recogniser import WhisperText
from pww.tools.training.networks.tcn import Tcn
from pww.tools.training.networks.whisper import Teacher, WhisperPhones

Kind = Literal["engine", "verifier", "teacher", "judge"]
Network = Tcn | WhisperPhones | WhisperText
NETWORKS: dict[Kind, type[Network]] = {
    "engine": Tcn,
    "verifier": WhisperPhones,
    "teacher": Teacher,
    "judge": WhisperText,
}

WARM_UP_STEPS = 60
DECAY_SHARE = 0.5
# Of the learning rate. All of it would undo the training that the shipped weights have had.
FINE_TUNING_RATE = 0.25
AVERAGE_EVERY, AVERAGE_RATE = 10, 0.03


def learning_rate_factor(step: int, steps: int) -> float:
    """Flat, then down to nothing: a run that has not begun its descent can be made longer."""
    return min((step + 1) / WARM_UP_STEPS, 1, (steps - step) / (DECAY_SHARE * steps))


class Learner:
    """A network with its optimisers and the running average of its weights."""

    def __init__(self, network: Network, rate: float = 1) -> None:
        self.network, self.rate, self.steps = network, rate, 0
        self.optimisers = network.optimisers()
        self.average = copy.deepcopy(network.state_dict())
        self._peak_rates = [group["lr"] for group in self._groups()]

    def _groups(self) -> list[dict[str, Any]]:
        return [group for optimiser in self.optimisers for group in optimiser.param_groups]

    def learn(self, batch: tuple[Any, ...], rate_factor: float) -> dict[str, torch.Tensor]:
        for group, peak in zip(self._groups(), self._peak_rates, strict=True):
            group["lr"] = peak * self.rate * rate_factor
        terms = self.network.losses(*batch)
        self.network.zero_grad()
        torch.stack(list(terms.values())).sum().backward()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 2)
        for optimiser in self.optimisers:
            optimiser.step()
        return terms

    def count_step(self) -> None:
        if self.steps % AVERAGE_EVERY == 0:
            rate = max(AVERAGE_RATE, min(1, 100 / (self.steps + 1)))
            for name, value in self.network.state_dict().items():
                if value.is_floating_point():
                    self.average[name].lerp_(value, rate)
        self.steps += 1

    def save(self, checkpoint: Path, kind: Kind) -> None:
        """A kill in mid-write leaves the last checkpoint whole, and so does a run that diverged."""
        weights = self.network.state_dict()
        if not all(value.isfinite().all() for value in weights.values()):
            raise ModelError(f"the {kind}'s weights are no longer numbers: try a larger --batch")
        state = {"kind": kind, "rate": self.rate, "step": self.steps, "weights": weights}
        state["average"] = self.average
        checkpoint.parent.mkdir(parents=True, exist_ok=True)
        partial = checkpoint.with_suffix(".partial")
        torch.save(state | {"optimisers": [o.state_dict() for o in self.optimisers]}, partial)
        partial.replace(checkpoint)

    def resume(self, checkpoint: Path, kind: Kind) -> None:
        saved = _read(checkpoint, kind)
        _restore(self.network, saved["weights"], checkpoint)
        for optimiser, state in zip(self.optimisers, saved["optimisers"], strict=True):
            optimiser.load_state_dict(state)
        for name, value in saved["average"].items():
            self.average[name].copy_(value)
        self.rate, self.steps = saved["rate"], saved["step"]


@contextmanager
def _without_denormals() -> Iterator[None]:
    """They are slow on a CPU. The setting is the whole thread's, so it is put back."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


@_without_denormals()
def train(
    supply: Supply,
    kind: Kind,
    checkpoint: Path,
    steps: int,
    save_seconds: float,
    batch: int | None = None,
    teacher: Path | None = None,
    from_shipped: bool = False,
) -> None:
    torch.manual_seed(0)
    torch.set_float32_matmul_precision("high" if supply.device.type == "cuda" else "highest")
    network = NETWORKS[kind]()
    if not checkpoint.exists():
        _initialise(network, supply, from_shipped)
    learner = Learner(network.to(supply.device), FINE_TUNING_RATE if from_shipped else 1)
    if checkpoint.exists():
        learner.resume(checkpoint, kind)
    first = learner.steps
    torch.manual_seed(first)
    source = batches(network, replace(supply, seed=first), batch or network.batch, teacher)
    recent: dict[str, float] = {}
    saved_at = time.monotonic()
    progress = tqdm(range(first, steps), kind, steps, initial=first, mininterval=5)
    for step in progress:
        terms = learner.learn(next(source), learning_rate_factor(step, steps))
        learner.count_step()
        if step % AVERAGE_EVERY == 0:  # seldom, since it waits for a GPU
            share = max(0.1, AVERAGE_EVERY / (step - first + AVERAGE_EVERY))
            recent = {
                k: (1 - share) * recent.get(k, 0) + share * v.item() for k, v in terms.items()
            }
            progress.set_postfix(recent, refresh=False)
        if step + 1 == steps or time.monotonic() - saved_at > save_seconds:
            learner.save(checkpoint, kind)
            saved_at = time.monotonic()


def batches(
    network: Network, supply: Supply, count: int, teacher: Path | None = None
) -> Iterator[tuple[Any, ...]]:
    """What the network's `losses` takes. `teacher` is a checkpoint, or a verifier's ONNX file."""
    if isinstance(network, WhisperText):
        yield from text_windows(supply, network.vocabulary, count)
    elif teacher and teacher.suffix.lower() != ".onnx":
        large = load_network(teacher, "teacher").to(supply.device)
        assert isinstance(large, Teacher)
        for samples, targets in examples(supply, count):
            yield samples, targets._replace(taught=large.hear(samples))
    else:
        # A teacher that learnt from labels made by the verifier would learn its mistakes.
        yield from examples(supply, count, isinstance(network, Teacher), teacher)


def _initialise(network: Network, supply: Supply, from_shipped: bool) -> None:
    if isinstance(network, Tcn):
        if from_shipped:
            samples, _ = next(examples(Supply(supply.corpus), network.batch))
            warm_start.engine_from_shipped(network, network.featurise(samples))
        return
    network.load_pretrained()
    if from_shipped and type(network) is WhisperPhones:
        warm_start.verifier_from_shipped(network)
    elif from_shipped:
        raise ModelError("--from-shipped is for the engine and the verifier")


def load_network(checkpoint: Path, *kinds: Kind) -> Network:
    """Its running average of the weights, which is good even in mid-run."""
    saved = _read(checkpoint, *kinds)
    network = NETWORKS[saved["kind"]]()
    _restore(network, saved["average"], checkpoint)
    return network.eval().requires_grad_(False)


def load_engine(checkpoint: Path) -> Tcn:
    network = load_network(checkpoint, "engine")
    assert isinstance(network, Tcn)
    return network


def _restore(network: Network, weights: dict[str, torch.Tensor], checkpoint: Path) -> None:
    try:
        network.load_state_dict(weights)
    except RuntimeError as error:
        raise ModelError(
            f"{checkpoint} holds a network of another shape: start a new one, with --from-shipped"
        ) from error


def _read(checkpoint: Path, *kinds: Kind) -> dict[str, Any]:
    try:
        saved: dict[str, Any] = torch.load(checkpoint, "cpu", weights_only=True)
    except Exception as error:  # torch raises a different type for each kind of damage
        raise ModelError(f"cannot read {checkpoint}: give a checkpoint from `pww train`") from error
    if saved["kind"] not in kinds:
        raise ModelError(f"{checkpoint} holds the {saved['kind']}'s network: give the {kinds[0]}'s")
    return saved
