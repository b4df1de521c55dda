"""The phone networks' loss: one term for each thing that the search reads."""

import torch
from torch.nn import functional

from pww.outputs import FRAME_HEAD, SPIKE_HEAD, WORD_END, WORD_START
from pww.phones import BLANK, CLASSES
from pww.tools.training.data.examples import Targets

SPIKE_WEIGHT, BOUNDARY_WEIGHT, SEGMENT_WEIGHT = 2.0, 0.5, 0.6
# An alignment names the one phone that the text calls for. A teacher also says how near the others
# came, and what a speaker with an accent really said. This is its share of a target.
TEACHER_SHARE = 0.6
BOUNDARIES = slice(WORD_START, WORD_END + 1)


def phone_losses(logits: torch.Tensor, targets: Targets) -> dict[str, torch.Tensor]:
    logits, taught, counted = logits.float(), targets.taught, targets.counted
    share = TEACHER_SHARE * taught.any(-1, keepdim=True)
    phones = _aligned(targets).lerp(taught[..., FRAME_HEAD].softmax(-1), share)
    boundaries = targets.boundaries.lerp(taught[..., BOUNDARIES].sigmoid(), share)
    frame = -(logits[..., FRAME_HEAD].log_softmax(-1) * phones).sum(-1)
    boundary = functional.binary_cross_entropy_with_logits(
        logits[..., BOUNDARIES], boundaries, counted[..., None]
    )
    return {
        "frame": (frame * counted).mean(),
        "spike": SPIKE_WEIGHT * _spike_loss(logits[..., SPIKE_HEAD], targets),
        "boundary": BOUNDARY_WEIGHT * boundary,
        "segment": SEGMENT_WEIGHT * _segment_loss(logits[..., FRAME_HEAD], targets),
    }


def _segment_loss(logits: torch.Tensor, targets: Targets) -> torch.Tensor:
    """Each phone over its whole length, as the search scores it, against any other in its place.

    That sets a phrase against its near misses, and a short consonant counts as much as a vowel.
    """
    segments = (targets.segments - targets.segments[:, :1])[..., None]
    is_phone = (targets.classes != BLANK).float()[..., None]

    def total(values: torch.Tensor) -> torch.Tensor:
        sums = torch.zeros_like(values)
        return sums.scatter_add(1, segments.expand_as(values), values * is_phone)

    frames = total(is_phone)
    aligned, taught, own = (
        total(values) / frames.clamp(min=1)
        for values in (_aligned(targets), targets.taught[..., FRAME_HEAD], logits)
    )
    wanted = aligned.lerp(taught.softmax(-1), TEACHER_SHARE * taught.any(-1, keepdim=True))
    return -(wanted * own.log_softmax(-1)).sum() / frames.count_nonzero().clamp(min=1)


def _aligned(targets: Targets) -> torch.Tensor:
    return functional.one_hot(targets.classes, CLASSES).float()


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
