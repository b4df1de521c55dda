"""The command line's say in the settings, kept so that a reload applies it again."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pwwd.config.settings import PhraseSettings, Settings
from pwwd.errors import ConfigError
from pwwd.platform import paths


@dataclass(frozen=True)
class Flags:
    """None, or no phrases, leaves the file's value."""

    config: Path | None = None
    phrases: tuple[PhraseSettings, ...] = ()
    # These three go to every phrase.
    command: str | None = None
    sensitivity: float | None = None
    phones: tuple[str, ...] | None = None

    device: str | None = None
    channel: int | None = None
    verify: bool | None = None
    energy_gate: bool | None = None

    @property
    def config_path(self) -> Path:
        return (self.config or paths.config_file()).absolute()

    @property
    def overrides_file(self) -> bool:
        """Whether any flag but --config was given."""
        return self != Flags(self.config)

    def load(self, *, need_phrases: bool = True) -> Settings:
        """Read the file afresh, and lay the flags over it. The default file may be absent."""
        settings = Settings()
        if self.config or self.config_path.exists():
            from pwwd.config.schema import read_settings

            settings = read_settings(self.config_path)
        phrases = self.phrases or settings.phrases
        if need_phrases and not phrases:
            if self.config_path.exists():
                raise ConfigError(f"{self.config_path} has no phrases: add one, or give --phrase")
            raise ConfigError("no phrase to listen for: try `--phrase sakura`, or run `pwwd init`")
        if self.phones and len(phrases) != 1:
            raise ConfigError("--phones needs to know its phrase: put it after a --phrase")
        for_each = self._given("command", "sensitivity", "phones")
        return replace(
            settings,
            phrases=tuple(replace(phrase, **for_each) for phrase in phrases),
            **self._given("device", "channel", "verify", "energy_gate"),
        )

    def _given(self, *names: str) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}
