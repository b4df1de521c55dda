"""The training loss: one term for each thing that the spotter reads."""

import math

import torch
from torch.nn import functional

from pww.outputs import FRAME_HEAD, SPIKE_HEAD, WORD_END, WORD_START
from pww.phones import BLANK, CLASSES
from pww.tools.training.data.examples import Batch
from pww.tools.training.data.teacher import STEPS_PER_BIT

SPIKE_WEIGHT, BOUNDARY_WEIGHT = 2.0, 0.5
# Of a frame's target, where the verifier has heard it. The rest is the aligned phone.
TEACHER_SHARE = 0.6


def losses(logits: torch.Tensor, batch: Batch) -> dict[str, torch.Tensor]:
    frame = -(logits[..., FRAME_HEAD].log_softmax(-1) * _frame_targets(batch)).sum(-1)
    boundary = functional.binary_cross_entropy_with_logits(
        logits[..., WORD_START : WORD_END + 1], batch.boundaries, batch.counted[..., None]
    )
    return {
        "frame": (frame * batch.counted).mean(),
        "spike": SPIKE_WEIGHT * _spike_loss(logits[..., SPIKE_HEAD], batch),
        "boundary": BOUNDARY_WEIGHT * boundary,
    }


def _frame_targets(batch: Batch) -> torch.Tensor:
    aligned = functional.one_hot(batch.classes, CLASSES).float()
    heard = (batch.soft_labels * (math.log(2) / STEPS_PER_BIT)).softmax(-1)
    return aligned.lerp(heard, TEACHER_SHARE * (batch.soft_labels.amax(-1, keepdim=True) > 0))


def _spike_loss(logits: torch.Tensor, batch: Batch) -> torch.Tensor:
    """CTC held to the alignment: a phone's frames name it at least once, and name no other.

    Free CTC lets a causal network put its spikes anywhere. Held like this, it learns from the
    first step, and both heads can be read along one path.
    """
    log_probs = logits.log_softmax(-1)
    is_phone = batch.classes != BLANK
    blank = log_probs[..., BLANK]
    own = log_probs.gather(-1, batch.classes[..., None])[..., 0]
    no_other = torch.where(is_phone, torch.logaddexp(blank, own), blank) * batch.counted

    def by_segment(values: torch.Tensor) -> torch.Tensor:
        return torch.zeros_like(values).scatter_add(1, batch.segments, values)

    all_blank = by_segment(-functional.softplus(own - blank))
    named = torch.log(1e-8 - torch.expm1(all_blank))
    # The example's edges cut through a segment each, which may have its spike outside.
    whole = is_phone & (batch.segments > 0) & (batch.segments < batch.segments[:, -1:])
    return -(no_other.sum() + (named * (by_segment(whole.float()) > 0)).sum()) / blank.numel()
