"""The text judge's network: multilingual Whisper base, adapted to windows of a word or two.

Whisper expects 30 s of audio, and padding a phrase to that would cost 25 times the time. Only
low-rank adapters (LoRA), norms and biases are trained, so it keeps the words and accents it knows.
"""

import json
import re
from functools import cache
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import nn
from torch.nn import functional

from pww.detect.recogniser import MOST_FRAMES, MOST_TOKENS
from pww.detect.tokens import END, Vocabulary, prompt
from pww.detect.whisper_features import BANDS

PRETRAINED = "openai/whisper-base"
WIDTH, HEADS, LAYERS = 512, 8, 6
FROZEN_LAYERS, RANK = 2, 24
LANGUAGES = ("en", "es", "fr", "de", "it", "pt", "ja")
# Latin letters, digits, kana and kanji.
_WRITTEN = re.compile(r"[ 'a-zA-Z0-9\u00c0-\u0153\u3005\u3040-\u30ff\u4e00-\u9fff]+")


@cache
def pretrained_vocabulary() -> tuple[Vocabulary, list[int]]:
    """The tokens that are kept, and their rows in the pretrained embedding."""
    stored = json.loads(Path(hf_hub_download(PRETRAINED, "tokenizer.json")).read_bytes())
    # The file writes each byte as a printable character, as GPT-2 does.
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    hidden = [byte for byte in range(256) if byte not in printable]
    byte_of = {chr(b): b for b in printable} | {chr(256 + at): b for at, b in enumerate(hidden)}
    rows = {bytes(map(byte_of.__getitem__, t)): at for t, at in stored["model"]["vocab"].items()}
    rows = {t: at for t, at in rows.items() if len(t) == 1 or _is_written(t)}
    added = {token["content"].encode(): token["id"] for token in stored["added_tokens"]}
    rows |= {t: added[t] for language in LANGUAGES for t in (END, *prompt(language))}
    tokens = sorted(rows, key=rows.__getitem__)
    return Vocabulary(tokens), [rows[token] for token in tokens]


def _is_written(token: bytes) -> bool:
    """Part of a character counts, since merges pass through it."""
    return bool(token and _WRITTEN.fullmatch(token.decode(errors="ignore") or " "))


class Adapted(nn.Linear):
    def __init__(self, inputs: int, outputs: int, bias: bool = True) -> None:
        super().__init__(inputs, outputs, bias)
        self.weight.requires_grad_(False)
        self.down = nn.Parameter(torch.randn(RANK, inputs) / inputs**0.5)
        self.up = nn.Parameter(torch.zeros(outputs, RANK))

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        result = super().forward(inputs)
        return result + inputs @ self.down.T @ self.up.T if self.up.requires_grad else result

    @torch.no_grad()
    def merge(self) -> None:
        self.weight += self.up @ self.down
        self.up.zero_()


class Attention(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.q_proj = Adapted(WIDTH, WIDTH)
        self.k_proj = Adapted(WIDTH, WIDTH, bias=False)
        self.v_proj = Adapted(WIDTH, WIDTH)
        self.out_proj = Adapted(WIDTH, WIDTH)

    def forward(self, own: torch.Tensor, other: torch.Tensor, causal: bool = False) -> torch.Tensor:
        query, key, value = (
            projected.unflatten(2, (HEADS, -1)).transpose(1, 2)
            for projected in (self.q_proj(own), self.k_proj(other), self.v_proj(other))
        )
        attended = functional.scaled_dot_product_attention(query, key, value, is_causal=causal)
        return self.out_proj(attended.transpose(1, 2).flatten(2))


class Layer(nn.Module):
    """Attributes are named as in the pretrained file, so that it loads as it is."""

    def __init__(self, in_decoder: bool) -> None:
        super().__init__()
        self.self_attn_layer_norm = nn.LayerNorm(WIDTH)
        self.self_attn = Attention()
        if in_decoder:
            self.encoder_attn_layer_norm = nn.LayerNorm(WIDTH)
            self.encoder_attn = Attention()
        self.final_layer_norm = nn.LayerNorm(WIDTH)
        self.fc1 = Adapted(WIDTH, 4 * WIDTH)
        self.fc2 = Adapted(4 * WIDTH, WIDTH)

    def forward(self, stream: torch.Tensor, audio: torch.Tensor | None = None) -> torch.Tensor:
        normed = self.self_attn_layer_norm(stream)
        stream = stream + self.self_attn(normed, normed, causal=audio is not None)
        if audio is not None:
            stream = stream + self.encoder_attn(self.encoder_attn_layer_norm(stream), audio)
        return stream + self.fc2(functional.gelu(self.fc1(self.final_layer_norm(stream))))


class Encoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv1 = nn.Conv1d(BANDS, WIDTH, 3, padding=1)
        self.conv2 = nn.Conv1d(WIDTH, WIDTH, 3, stride=2, padding=1)
        self.embed_positions = nn.Embedding(MOST_FRAMES, WIDTH)
        self.layers = nn.Sequential(*(Layer(in_decoder=False) for _ in range(LAYERS)))
        self.layer_norm = nn.LayerNorm(WIDTH)
        for frozen in (self.conv1, self.conv2, self.embed_positions, self.layers[:FROZEN_LAYERS]):
            frozen.requires_grad_(False)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        frames = functional.gelu(self.conv2(functional.gelu(self.conv1(features.transpose(1, 2)))))
        frames = frames.transpose(1, 2).contiguous()
        return self.layer_norm(self.layers(frames + self.embed_positions.weight[: frames.shape[1]]))


class Decoder(nn.Module):
    def __init__(self, tokens: int) -> None:
        super().__init__()
        self.embed_tokens = nn.Embedding(tokens, WIDTH).requires_grad_(False)
        self.embed_positions = nn.Embedding(MOST_TOKENS, WIDTH).requires_grad_(False)
        self.layers = nn.ModuleList(Layer(in_decoder=True) for _ in range(LAYERS))
        self.layer_norm = nn.LayerNorm(WIDTH)

    def forward(self, tokens: torch.Tensor, audio: torch.Tensor) -> torch.Tensor:
        stream = self.embed_tokens(tokens) + self.embed_positions.weight[: tokens.shape[1]]
        for layer in self.layers:
            stream = layer(stream, audio)
        return self.layer_norm(stream)


class WhisperText(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.vocabulary, self._rows = pretrained_vocabulary()
        self.encoder, self.decoder = Encoder(), Decoder(len(self._rows))

    def load_pretrained(self) -> None:
        stored = load_file(hf_hub_download(PRETRAINED, "model.safetensors"))
        weights: dict[str, Any] = {name.removeprefix("model."): w for name, w in stored.items()}
        weights["decoder.embed_tokens.weight"] = weights["decoder.embed_tokens.weight"][self._rows]
        own = self.state_dict()
        self.load_state_dict({name: weights.get(name, w)[: len(w)] for name, w in own.items()})

    def forward(self, features: torch.Tensor, tokens: torch.Tensor) -> torch.Tensor:
        """The logits of each token after the prompt, in one run. `tokens` is padded with -1."""
        states = self.decoder(tokens[:, :-1].clamp(min=0), self.encoder(features))
        first = len(prompt("en"))
        return states[:, first - 1 :][tokens[:, first:] >= 0] @ self.decoder.embed_tokens.weight.T

    def losses(self, features: torch.Tensor, tokens: torch.Tensor) -> dict[str, torch.Tensor]:
        said = tokens[:, len(prompt("en")) :]
        return {"token": functional.cross_entropy(self(features, tokens), said[said >= 0])}

    def optimisers(self) -> list[torch.optim.Optimizer]:
        trained = [p for p in self.parameters() if p.requires_grad]
        groups: list[dict[str, Any]] = [
            {"params": [p for p in trained if p.dim() == 2]},
            {"params": [p for p in trained if p.dim() == 1], "lr": 2e-4},
        ]
        return [torch.optim.AdamW(groups, 5e-4, (0.9, 0.98), weight_decay=0, fused=True)]
