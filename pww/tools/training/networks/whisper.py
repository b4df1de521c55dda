"""The verifier's network: Whisper's base encoder, fine-tuned to the engine's outputs.

Its upper layers run on pairs of frames, which halves their cost in training and in use.
"""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn
from torch.nn import functional

from pww.detect.whisper_features import BANDS, whisper_features
from pww.engine import FRAME
from pww.outputs import OUTPUTS

PRETRAINED = "openai/whisper-base.en"
WIDTH, HEADS, LAYERS = 512, 8, 6
FINE_LAYERS = 2  # these see every frame, and keep their pretrained weights
MOST_FRAMES = 400


class Attention(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.q_proj = nn.Linear(WIDTH, WIDTH)
        self.k_proj = nn.Linear(WIDTH, WIDTH, bias=False)
        self.v_proj = nn.Linear(WIDTH, WIDTH)
        self.out_proj = nn.Linear(WIDTH, WIDTH)

    def forward(self, frames: torch.Tensor) -> torch.Tensor:
        query, key, value = (
            layer(frames).reshape(frames.shape[0], -1, HEADS, WIDTH // HEADS).transpose(1, 2)
            for layer in (self.q_proj, self.k_proj, self.v_proj)
        )
        attended = functional.scaled_dot_product_attention(query, key, value)
        return self.out_proj(attended.transpose(1, 2).flatten(2))


class Layer(nn.Module):
    """Attributes are named as in the pretrained file, so that it loads as it is."""

    def __init__(self) -> None:
        super().__init__()
        self.self_attn_layer_norm = nn.LayerNorm(WIDTH)
        self.self_attn = Attention()
        self.final_layer_norm = nn.LayerNorm(WIDTH)
        self.fc1 = nn.Linear(WIDTH, 4 * WIDTH)
        self.fc2 = nn.Linear(4 * WIDTH, WIDTH)

    def forward(self, frames: torch.Tensor) -> torch.Tensor:
        frames = frames + self.self_attn(self.self_attn_layer_norm(frames))
        return frames + self.fc2(functional.gelu(self.fc1(self.final_layer_norm(frames))))


class WhisperPhones(nn.Module):
    delay_frames = 0
    is_student = False
    sees_batches_twice = False
    positions: torch.Tensor

    def __init__(self) -> None:
        super().__init__()
        self.conv1 = nn.Conv1d(BANDS, WIDTH, 3, padding=1)
        self.conv2 = nn.Conv1d(WIDTH, WIDTH, 3, stride=2, padding=1)
        self.register_buffer("positions", torch.zeros(MOST_FRAMES, WIDTH))
        self.layers = nn.Sequential(*(Layer() for _ in range(LAYERS)))
        # What averaging a pair loses, learnt from nothing.
        self.pair_difference = nn.Linear(WIDTH, WIDTH, bias=False)
        nn.init.zeros_(self.pair_difference.weight)
        self.layer_norm = nn.LayerNorm(WIDTH)
        self.head = nn.Linear(WIDTH, 2 * OUTPUTS)
        for frozen in (self.conv1, self.conv2, *list(self.layers)[:FINE_LAYERS]):
            frozen.requires_grad_(False)

    def load_pretrained(self) -> None:
        from huggingface_hub import hf_hub_download
        from safetensors.torch import load_file

        stored = load_file(hf_hub_download(PRETRAINED, "model.safetensors"))
        weights = {name.removeprefix("model.encoder."): value for name, value in stored.items()}
        weights["positions"] = weights["embed_positions.weight"][:MOST_FRAMES]
        self.load_state_dict(
            {name: weights.get(name, own) for name, own in self.state_dict().items()}
        )

    def featurise(self, samples: NDArray[np.int16], skip_frames: int = 0) -> torch.Tensor:
        return torch.from_numpy(whisper_features(samples[skip_frames * FRAME :]))

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        """(example, hop, band) to (example, frame, output), for an even number of frames."""
        frames = functional.gelu(self.conv2(functional.gelu(self.conv1(inputs.transpose(1, 2)))))
        frames = frames.transpose(1, 2).contiguous()
        frames = self.layers[:FINE_LAYERS](frames + self.positions[: frames.shape[1]])
        first, second = frames[:, 0::2], frames[:, 1::2]
        pairs = (first + second) / 2 + self.pair_difference(first - second)
        logits = self.head(self.layer_norm(self.layers[FINE_LAYERS:](pairs)))
        return logits.reshape(inputs.shape[0], -1, OUTPUTS)

    def batch_shape(self, rng: np.random.Generator) -> tuple[int, int]:
        """Windows as long as those that it will judge, about 26 s of them."""
        frames = 2 * int(rng.triangular(20, 32, 70))
        return 1300 // frames, frames

    def optimisers(self) -> list[torch.optim.Optimizer]:
        body = [
            p for n, p in self.named_parameters() if p.requires_grad and not n.startswith("head")
        ]
        groups: list[dict[str, Any]] = [
            {"params": body},
            {"params": list(self.head.parameters()), "lr": 1e-3},
        ]
        return [torch.optim.AdamW(groups, 2.5e-4, (0.9, 0.98), weight_decay=0.02, fused=True)]
