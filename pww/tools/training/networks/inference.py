"""Runs the engine's network, before quantising, over a recording of any length."""

from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from pww.engine import FRAME
from pww.engine.frontend import features
from pww.engine.stream import to_native_logits
from pww.tools.training.fitting.trials import Recogniser
from pww.tools.training.networks.tcn import Tcn
from pww.tools.training.networks.train import load_engine

LEAD_IN = 40


@torch.inference_mode()
def frame_logits(network: Tcn, samples: NDArray[np.int16]) -> NDArray[np.float32]:
    """One row for each frame of audio, with the network's delay taken off."""
    padded = np.pad(samples, (LEAD_IN * FRAME, network.delay_frames * FRAME), mode="reflect")
    logits = network(torch.tensor(features(padded))[None])[0, LEAD_IN + network.delay_frames :]
    return np.asarray(logits[: len(samples) // FRAME])


def float_network(checkpoint: Path) -> Recogniser:
    """The engine's network before quantising, with its output in the engine's form."""
    network, piece, context = load_engine(checkpoint), 2000, 60

    def recognise(samples: NDArray[np.int16]) -> NDArray[np.int16]:
        levels, rows = torch.tensor(features(samples)), []
        for at in range(0, len(levels) // 2, piece):
            first = max(at - context, 0)
            logits = network(levels[None, 2 * first : 2 * (at + piece)])[0, at - first :]
            rows.append(to_native_logits(logits.numpy()))
        return np.concatenate(rows)

    return recognise
