"""The phone networks' loss: one term for each thing that the search reads."""

import torch
from torch.nn import functional

from pww.outputs import FRAME_HEAD, SPIKE_HEAD, WORD_END, WORD_START
from pww.phones import BLANK, CLASSES
from pww.tools.training.data.examples import Targets

SPIKE_WEIGHT, BOUNDARY_WEIGHT = 2.0, 0.5
# An alignment names the one phone that the text calls for. A teacher also says how near the others
# came, and what a speaker with an accent really said. This is its share of a target.
TEACHER_SHARE = 0.6
BOUNDARIES = slice(WORD_START, WORD_END + 1)


def phone_losses(logits: torch.Tensor, targets: Targets) -> dict[str, torch.Tensor]:
    logits, taught, counted = logits.float(), targets.taught, targets.counted
    share = TEACHER_SHARE * taught.any(-1, keepdim=True)
    aligned = functional.one_hot(targets.classes, CLASSES).float()
    phones = aligned.lerp(taught[..., FRAME_HEAD].softmax(-1), share)
    boundaries = targets.boundaries.lerp(taught[..., BOUNDARIES].sigmoid(), share)
    frame = -(logits[..., FRAME_HEAD].log_softmax(-1) * phones).sum(-1)
    boundary = functional.binary_cross_entropy_with_logits(
        logits[..., BOUNDARIES], boundaries, counted[..., None]
    )
    return {
        "frame": (frame * counted).mean(),
        "spike": SPIKE_WEIGHT * _spike_loss(logits[..., SPIKE_HEAD], targets),
        "boundary": BOUNDARY_WEIGHT * boundary,
    }


def _spike_loss(logits: torch.Tensor, targets: Targets) -> torch.Tensor:
    """CTC held to the alignment: a phone's frames name it at least once, and name no other.

    Free CTC lets a causal network put its spikes anywhere. Held like this, it learns from the
    first step, and both heads can be read along one path.
    """
    log_probs, segments = logits.log_softmax(-1), targets.segments - targets.segments[:, :1]
    is_phone = targets.classes != BLANK
    blank = log_probs[..., BLANK]
    own = log_probs.gather(-1, targets.classes[..., None])[..., 0]
    no_other = torch.where(is_phone, torch.logaddexp(blank, own), blank) * targets.counted

    def by_segment(values: torch.Tensor) -> torch.Tensor:
        return torch.zeros_like(values).scatter_add(1, segments, values)

    all_blank = by_segment(-functional.softplus(own - blank))
    named = torch.log(1e-8 - torch.expm1(all_blank))
    # The example's edges cut through a segment each, which may have its spike outside.
    whole = is_phone & (segments > 0) & (segments < segments[:, -1:])
    return -(no_other.sum() + (named * (by_segment(whole.float()) > 0)).sum()) / blank.numel()
