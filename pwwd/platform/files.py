from pwwd.platform.paths import write_atomically, write_new

__all__ = ["write_atomically", "write_new"]
