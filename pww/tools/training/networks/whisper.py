"""Whisper's encoder, fine-tuned to the engine's outputs: the verifier, and the teacher of both.

Its upper layers run on pairs of frames, which halves their cost in training and in use.
"""

from typing import Any

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import nn
from torch.nn import functional

from pww.detect.whisper_features import BANDS
from pww.engine import FRAME
from pww.outputs import OUTPUTS
from pww.tools.training.data.examples import EXAMPLE_FRAMES, Targets
from pww.tools.training.networks.features import whisper_batch
from pww.tools.training.networks.loss import phone_losses

HEAD_WIDTH = 64
FINE_LAYERS = 2  # these see every frame
MOST_FRAMES = 400


class Attention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.q_proj = nn.Linear(width, width)
        self.k_proj = nn.Linear(width, width, bias=False)
        self.v_proj = nn.Linear(width, width)
        self.out_proj = nn.Linear(width, width)

    def forward(self, own: torch.Tensor, other: torch.Tensor, causal: bool = False) -> torch.Tensor:
        query, key, value = (
            projected.unflatten(2, (-1, HEAD_WIDTH)).transpose(1, 2)
            for projected in (self.q_proj(own), self.k_proj(other), self.v_proj(other))
        )
        attended = functional.scaled_dot_product_attention(query, key, value, is_causal=causal)
        return self.out_proj(attended.transpose(1, 2).flatten(2))


class Layer(nn.Module):
    """Attributes are named as in the pretrained file, so that it loads as it is."""

    def __init__(self, width: int, in_decoder: bool = False) -> None:
        super().__init__()
        self.self_attn_layer_norm = nn.LayerNorm(width)
        self.self_attn = Attention(width)
        if in_decoder:
            self.encoder_attn_layer_norm = nn.LayerNorm(width)
            self.encoder_attn = Attention(width)
        self.final_layer_norm = nn.LayerNorm(width)
        self.fc1 = nn.Linear(width, 4 * width)
        self.fc2 = nn.Linear(4 * width, width)

    def forward(self, stream: torch.Tensor, audio: torch.Tensor | None = None) -> torch.Tensor:
        normed = self.self_attn_layer_norm(stream)
        stream = stream + self.self_attn(normed, normed, causal=audio is not None)
        if audio is not None:
            stream = stream + self.encoder_attn(self.encoder_attn_layer_norm(stream), audio)
        return stream + self.fc2(functional.gelu(self.fc1(self.final_layer_norm(stream))))


class Encoder(nn.Module):
    def __init__(self, width: int, layers: int, most_frames: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv1d(BANDS, width, 3, padding=1)
        self.conv2 = nn.Conv1d(width, width, 3, stride=2, padding=1)
        self.embed_positions = nn.Embedding(most_frames, width).requires_grad_(False)
        self.layers = nn.Sequential(*(Layer(width) for _ in range(layers)))
        self.layer_norm = nn.LayerNorm(width)

    def freeze_lower(self, layers: int) -> None:
        """They keep what far more voices taught them, and then need no backward pass."""
        for frozen in (self.conv1, self.conv2, self.layers[:layers]):
            frozen.requires_grad_(False)

    def stem(self, features: torch.Tensor) -> torch.Tensor:
        frames = functional.gelu(self.conv2(functional.gelu(self.conv1(features.transpose(1, 2)))))
        return frames.transpose(1, 2).contiguous() + self.embed_positions.weight[: frames.shape[2]]

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return self.layer_norm(self.layers(self.stem(features)))


def pretrained_weights(name: str) -> dict[str, torch.Tensor]:
    stored = load_file(hf_hub_download(name, "model.safetensors"))
    return {key.removeprefix("model."): weight for key, weight in stored.items()}


def load_matching(network: nn.Module, weights: dict[str, torch.Tensor], prefix: str = "") -> None:
    """Tables of positions are cut to length, and what `weights` lacks is left as it is."""
    own = network.state_dict()
    network.load_state_dict({key: weights.get(prefix + key, w)[: len(w)] for key, w in own.items()})


class WhisperPhones(Encoder):
    pretrained, width, depth = "openai/whisper-base.en", 512, 6
    # In frames, about as long as the windows that it will judge.
    windows: tuple[int, ...] = (42, 50, 50, 64, 64, 84, 128)
    learning_rate, batch = 2.5e-4, 5

    def __init__(self) -> None:
        super().__init__(self.width, self.depth, MOST_FRAMES)
        # What averaging a pair loses, learnt from nothing.
        self.pair_difference = nn.Linear(self.width, self.width, bias=False)
        nn.init.zeros_(self.pair_difference.weight)
        self.head = nn.Linear(self.width, 2 * OUTPUTS)
        self._rng = np.random.default_rng(0)
        self.freeze_lower(FINE_LAYERS)

    def load_pretrained(self) -> None:
        load_matching(self, pretrained_weights(self.pretrained), "encoder.")

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        """(example, hop, band) to (example, frame, output), for an even number of frames."""
        frames = self.layers[:FINE_LAYERS](self.stem(features))
        first, second = frames[:, 0::2], frames[:, 1::2]
        pairs = (first + second) / 2 + self.pair_difference(first - second)
        logits = self.head(self.layer_norm(self.layers[FINE_LAYERS:](pairs)))
        return logits.reshape(features.shape[0], -1, OUTPUTS)

    def hear(self, samples: torch.Tensor) -> torch.Tensor:
        features = whisper_batch(samples)
        with torch.autocast("cuda", torch.bfloat16, samples.is_cuda):
            return self(features).float()

    def losses(self, samples: torch.Tensor, targets: Targets) -> dict[str, torch.Tensor]:
        frames = int(self._rng.choice(self.windows))

        def cut(values: torch.Tensor, each: int = 1) -> torch.Tensor:
            whole = values[:, : EXAMPLE_FRAMES // frames * frames * each]
            return whole.unflatten(1, (-1, frames * each)).flatten(0, 1)

        return phone_losses(self.hear(cut(samples, FRAME)), Targets(*map(cut, targets)))

    def optimisers(self) -> list[torch.optim.Optimizer]:
        head = list(self.head.parameters())
        body = [p for p in self.parameters() if p.requires_grad and all(p is not h for h in head)]
        groups: list[dict[str, Any]] = [{"params": body}, {"params": head, "lr": 1e-3}]
        return [torch.optim.AdamW(groups, self.learning_rate, (0.9, 0.98), 1e-6, 0.02, fused=True)]


class Teacher(WhisperPhones):
    """Too slow to ship. It hears a whole example at once."""

    pretrained, width, depth = "openai/whisper-small", 768, 12
    windows = (EXAMPLE_FRAMES,)
    learning_rate = 1.2e-4
