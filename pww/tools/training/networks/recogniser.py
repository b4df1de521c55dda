"""The text judge's network: multilingual Whisper base, adapted to short windows.

Whisper expects 30 s of audio, and padding a phrase to that would cost 25 times the time. Only
low-rank adapters (LoRA), norms and biases are trained, or it would forget the words and languages
that the corpus lacks.
"""

import json
import re
from functools import cache
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import hf_hub_download
from torch import nn
from torch.nn import functional
from torch.nn.utils import parametrize

from pww.detect.recogniser import MOST_FRAMES, MOST_TOKENS
from pww.detect.tokens import END, Vocabulary, prompt
from pww.tools.training.networks.features import whisper_batch
from pww.tools.training.networks.whisper import Encoder, Layer, load_matching, pretrained_weights

PRETRAINED = "openai/whisper-base"
WIDTH, LAYERS = 512, 6
FROZEN_LAYERS, RANK = 2, 24
PROMPT_LENGTH = len(prompt("en"))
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


class Decoder(nn.Module):
    def __init__(self, tokens: int) -> None:
        super().__init__()
        self.embed_tokens = nn.Embedding(tokens, WIDTH).requires_grad_(False)
        self.embed_positions = nn.Embedding(MOST_TOKENS, WIDTH).requires_grad_(False)
        self.layers = nn.ModuleList(Layer(WIDTH, in_decoder=True) for _ in range(LAYERS))
        self.layer_norm = nn.LayerNorm(WIDTH)

    def forward(self, tokens: torch.Tensor, audio: torch.Tensor) -> torch.Tensor:
        stream = self.embed_tokens(tokens) + self.embed_positions.weight[: tokens.shape[1]]
        for layer in self.layers:
            stream = layer(stream, audio)
        return self.layer_norm(stream)


class LowRank(nn.Module):
    def __init__(self, outputs: int, inputs: int) -> None:
        super().__init__()
        self.down = nn.Parameter(torch.randn(RANK, inputs) / inputs**0.5)
        self.up = nn.Parameter(torch.zeros(outputs, RANK))

    def forward(self, weight: torch.Tensor) -> torch.Tensor:
        return weight + self.up @ self.down


class WhisperText(nn.Module):
    batch = 12

    def __init__(self) -> None:
        super().__init__()
        self.vocabulary, self._rows = pretrained_vocabulary()
        self.encoder, self.decoder = Encoder(WIDTH, LAYERS, MOST_FRAMES), Decoder(len(self._rows))
        self.encoder.freeze_lower(FROZEN_LAYERS)
        for layer in list(self.modules()):
            if isinstance(layer, nn.Linear) and layer.weight.requires_grad:
                layer.weight.requires_grad_(False)
                parametrize.register_parametrization(layer, "weight", LowRank(*layer.weight.shape))

    def load_pretrained(self) -> None:
        weights = pretrained_weights(PRETRAINED)
        weights["decoder.embed_tokens.weight"] = weights["decoder.embed_tokens.weight"][self._rows]
        adapted = {f"{k[:-6]}parametrizations.weight.original": w for k, w in weights.items()}
        load_matching(self, adapted | weights)

    def forward(self, samples: torch.Tensor, tokens: torch.Tensor) -> torch.Tensor:
        """The logits of each token after the prompt."""
        features = whisper_batch(samples)
        with torch.autocast("cuda", torch.bfloat16, samples.is_cuda):
            states = self.decoder(tokens[:, :-1].clamp(min=0), self.encoder(features))
            wanted = states[:, PROMPT_LENGTH - 1 :][tokens[:, PROMPT_LENGTH:] >= 0]
            return (wanted @ self.decoder.embed_tokens.weight.T).float()

    def losses(self, samples: torch.Tensor, tokens: torch.Tensor) -> dict[str, torch.Tensor]:
        return {"token": functional.cross_entropy(self(samples, tokens), tokens_said(tokens))}

    def optimisers(self) -> list[torch.optim.Optimizer]:
        trained = [p for p in self.parameters() if p.requires_grad]
        groups: list[dict[str, Any]] = [
            {"params": [p for p in trained if p.dim() == 2]},
            {"params": [p for p in trained if p.dim() == 1], "lr": 2e-4},
        ]
        return [torch.optim.AdamW(groups, 5e-4, (0.9, 0.98), weight_decay=0, fused=True)]


def tokens_said(tokens: torch.Tensor) -> torch.Tensor:
    return tokens[:, PROMPT_LENGTH:][tokens[:, PROMPT_LENGTH:] >= 0]
