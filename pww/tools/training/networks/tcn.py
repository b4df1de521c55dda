"""The engine's network in floating point: a causal convolutional phone recogniser."""

import torch
from torch import nn
from torch.nn import functional

from pww.engine import lib
from pww.model.weights import COARSE_INPUTS, FINE_INPUTS
from pww.outputs import OUTPUTS
from pww.tools.training.data.examples import Targets
from pww.tools.training.networks.features import engine_features
from pww.tools.training.networks.loss import phone_losses
from pww.tools.training.networks.muon import Muon

CHANNELS, HIDDEN, BLOCKS, TAPS = 128, 160, 9, 7
FEATURE_SCALE = 1 / 16
SETTLED_SHARE = 0.9  # of examples; the rest begin as a stream does


class Block(nn.Module):
    """A depthwise convolution over time, then a pointwise expansion and projection."""

    def __init__(self) -> None:
        super().__init__()
        self.taps = nn.Parameter(torch.randn(CHANNELS, TAPS) / TAPS**0.5)
        self.norm = nn.BatchNorm1d(CHANNELS, momentum=0.02)
        self.expand = nn.Linear(CHANNELS, HIDDEN)
        self.project = nn.Linear(HIDDEN, CHANNELS)

    def depthwise(self, stream: torch.Tensor) -> torch.Tensor:
        # As a channels-last image, which is several times faster on a CPU than Conv1d.
        image = functional.pad(stream, (0, 0, TAPS - 1, 0)).transpose(1, 2).unsqueeze(2)
        mixed = functional.conv2d(image, self.taps[:, None, None], groups=CHANNELS)
        return mixed.squeeze(2).transpose(1, 2)

    def forward(self, stream: torch.Tensor) -> torch.Tensor:
        mixed = self.norm(self.depthwise(stream).flatten(0, 1))
        return stream + self.project(self.expand(mixed).relu_()).view_as(stream)


class Tcn(nn.Module):
    # Each output describes the frame this long before it, so the network hears what follows.
    delay_frames = 8
    batch = 12

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Linear(FINE_INPUTS, lib.PWW_FINE_FILTERS)
        self.coarse = nn.Linear(COARSE_INPUTS, lib.PWW_COARSE_FILTERS)
        self.stem = nn.Linear(lib.PWW_STEM_INPUTS, CHANNELS)
        self.blocks = nn.Sequential(*(Block() for _ in range(BLOCKS)))
        self.norm = nn.BatchNorm1d(CHANNELS, momentum=0.02)
        self.head = nn.Linear(CHANNELS, OUTPUTS)

    def featurise(self, samples: torch.Tensor) -> torch.Tensor:
        settled = torch.rand(len(samples), device=samples.device) < SETTLED_SHARE
        return engine_features(samples, settled)

    def filter_spectrum(self, inputs: torch.Tensor) -> torch.Tensor:
        """Two convolutions over time and frequency, with patches as pww.h describes them."""
        hops = functional.pad(inputs, (0, 0, lib.PWW_FINE_HOPS - 2, 0))
        patches = hops.unfold(1, lib.PWW_FINE_HOPS, 2).unfold(2, lib.PWW_FINE_BANDS, 2)
        fine = functional.pad(self.fine(patches.flatten(3)).relu_(), (0, 0, 0, 0, 1, 0))
        filters = self.coarse.weight.unflatten(1, (2, lib.PWW_COARSE_WIDTH, -1))
        image, filters = fine.permute(0, 3, 1, 2), filters.permute(0, 3, 1, 2)
        coarse = functional.conv2d(image, filters, self.coarse.bias, stride=(1, 2)).relu_()
        return coarse.permute(0, 2, 3, 1).flatten(2)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        """(example, hop, band), as the front end gives them, to (example, frame, output)."""
        inputs = (features - lib.PWW_FEATURE_ZERO) * FEATURE_SCALE
        stream = self.blocks(self.stem(self.filter_spectrum(inputs)))
        logits = self.head(self.norm(stream.flatten(0, 1)))
        return logits.unflatten(0, stream.shape[:2])

    def losses(self, samples: torch.Tensor, targets: Targets) -> dict[str, torch.Tensor]:
        features, delay = self.featurise(samples), self.delay_frames
        with torch.autocast("cuda", torch.bfloat16, samples.is_cuda):
            logits = self(features)
        return phone_losses(logits[:, delay:], Targets(*(each[:, :-delay] for each in targets)))

    def optimisers(self) -> list[torch.optim.Optimizer]:
        named = dict(self.named_parameters())
        matrices = [
            f"{name}.weight"
            for name, module in self.named_modules()
            if isinstance(module, nn.Linear) and module is not self.head
        ]
        muon = Muon([named.pop(name) for name in matrices], lr=0.008, weight_decay=0.025)
        rest = torch.optim.AdamW(named.values(), 3e-3, (0.9, 0.98), weight_decay=0.02, fused=True)
        return [muon, rest]
