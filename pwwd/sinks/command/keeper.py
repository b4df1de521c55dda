"""A small process that runs one command and stays as long as anything that the command started.

It owns their output, so that a chatty program costs the daemon nothing and none dies of a broken
pipe when the daemon restarts. It takes its job on stdin, where systemd cannot expand a `$` in it,
and answers with an empty line at once and with a line of JSON when the command ends.

It is run as a script, and every import before the spawn delays the command.
"""

import marshal
import os
import signal
import subprocess
import sys
import time

TAIL_BYTES = 1000


def main() -> None:
    argv, defaults, variables, recording, deadline = marshal.load(sys.stdin.buffer)
    signal.signal(signal.SIGHUP, lambda *_: None)  # The command would inherit SIG_IGN.
    _report("")
    if time.clock_gettime(time.CLOCK_BOOTTIME) > deadline:
        _finish(None, "it would have started seconds late", recording)
        return
    output, into_output = os.pipe()
    # Left open in every descendant, even one that redirects its output: its end marks theirs.
    try:
        command = subprocess.Popen(
            argv,
            env={**defaults, **os.environ, **variables},
            stdin=subprocess.DEVNULL,
            stdout=into_output,
            stderr=into_output,
            pass_fds=[into_output],
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        _finish(None, f"cannot run {argv[0]!r}: {getattr(error, 'strerror', error)}", recording)
    else:
        os.close(into_output)
        _follow(command, output, recording)


def _follow(command: subprocess.Popen[bytes], output: int, recording: str) -> None:
    import threading

    tail = b""

    def keep_tail() -> None:
        nonlocal tail
        while data := os.read(output, 1 << 16):
            tail = (tail + data)[-TAIL_BYTES:]
            time.sleep(0.002)  # Endless output must not take a whole core.

    reader = threading.Thread(target=keep_tail)
    reader.start()
    status = command.wait()
    reader.join(0.1)
    _finish(status, tail.decode(errors="replace"), recording)


def _finish(status: int | None, output: str, recording: str) -> None:
    import json
    from pathlib import Path

    if recording:
        Path(recording).unlink(missing_ok=True)
    _report(json.dumps([status, output]))


def _report(line: str) -> None:
    try:
        os.write(1, line.encode() + b"\n")
    except BrokenPipeError:
        return  # The daemon has gone, and the command carries on.


if __name__ == "__main__":
    main()
