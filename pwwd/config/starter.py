from pwwd.config.edit import write_starter

__all__ = ["write_starter"]
