"""All that is particular to Linux: systemd, logind, sound, paths, processes and signals."""

import resource
from contextlib import suppress
from pathlib import Path


def forbid_core_dumps() -> None:
    """A core dump would hold what the microphone has just heard. Children inherit both settings."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))
    # The kernel ignores that limit when it pipes dumps to a crash reporter: leave memory out.
    with suppress(OSError):
        Path("/proc/self/coredump_filter").write_text("0")
