"""A small process that runs one command and stays as long as anything that the command started.

It reads their stderr, so that a chatty program costs the daemon nothing and none dies of a broken
pipe when the daemon restarts. It takes its job on stdin, where systemd cannot expand a `$` in it.
It answers with an empty line as it starts the command, and a line of JSON when the command ends.

It is run as a script, and every import before the spawn delays the command.
"""

import fcntl
import marshal
import os
import select
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

TAIL_BYTES = 1000
PIPE_BYTES = 1 << 16


def main() -> None:
    job = marshal.load(sys.stdin.buffer)
    signal.signal(signal.SIGHUP, lambda *_: None)  # The command would inherit SIG_IGN.
    errors, into_errors = os.pipe()
    with ExitStack() as held:
        if job["recording"]:
            # Tells a daemon that starts meanwhile that the file is still in use.
            fcntl.flock(held.enter_context(open(job["recording"], "rb")), fcntl.LOCK_SH)  # noqa: PTH123
        status, text = _run(job, errors, into_errors)
        if job["recording"] and status == 0:
            with suppress(FileNotFoundError):
                os.unlink(job["recording"])  # noqa: PTH108

    import json

    _answer(json.dumps([status, text if status != 0 else ""]))
    os.close(into_errors)
    while _read(errors):
        pass


def _run(job: dict[str, Any], errors: int, into_errors: int) -> tuple[int | None, str]:
    """The exit status and the end of stderr, or None and why the command did not start."""
    environment = job["defaults"] | os.environ | job["variables"]
    environment["PATH"] = environment.get("PATH", os.defpath) + job["path_suffix"]
    _answer("")
    if (late := time.clock_gettime(time.CLOCK_BOOTTIME) - job["deadline"]) > 0:
        return None, f"it would have started too late, by {late:.0f} s"
    try:
        command = subprocess.Popen(
            job["argv"],
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=job["terminal"] or subprocess.DEVNULL,
            stderr=job["terminal"] or into_errors,
            # Left open in every descendant, even one that redirects stderr: its end marks theirs.
            pass_fds=[into_errors],
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        return None, f"cannot run {job['argv'][0]!r}: {getattr(error, 'strerror', error)}"

    signals, into_signals = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    signal.set_wakeup_fd(into_signals)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    tail, status = b"", None
    while status is None:
        status = command.poll()
        ready = select.select([errors, signals], [], [], None if status is None else 0)[0]
        if signals in ready:
            os.read(signals, PIPE_BYTES)
        if errors in ready:
            tail = (tail + _read(errors))[-TAIL_BYTES:]
    return status, tail.decode(errors="replace")


def _read(pipe: int) -> bytes:
    time.sleep(0.002)  # Endless output must not take a whole core.
    return os.read(pipe, PIPE_BYTES)


def _answer(line: str) -> None:
    with suppress(BrokenPipeError):  # The daemon has gone, and the command carries on.
        os.write(1, line.encode() + b"\n")


if __name__ == "__main__":
    main()
