"""Readiness, status and watchdog messages to systemd (see sd_notify(3))."""

import os
import socket
import time
from contextlib import suppress

# Meant for this process alone, so never passed on to a command.
SERVICE_VARIABLES = ("NOTIFY_SOCKET", "WATCHDOG_USEC", "WATCHDOG_PID", "JOURNAL_STREAM")


def is_service() -> bool:
    return bool(os.environ.get("NOTIFY_SOCKET"))


class Notifier:
    """Never blocks, and does nothing outside a service."""

    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._interval = min(int(os.environ.get("WATCHDOG_USEC") or 20_000_000) / 4e6, 5)
        self._next_sign_of_life = 0.0

    def ready(self) -> None:
        self._send("READY=1")

    def status(self, text: str) -> None:
        self._send("STATUS=" + " ".join(text.split()))

    def alive(self) -> None:
        """Call this at least once a second from the loop that does the work."""
        if self._address and (now := time.monotonic()) >= self._next_sign_of_life:
            self._next_sign_of_life = now + self._interval
            self._send("WATCHDOG=1")

    def stopping(self) -> None:
        self._send("STOPPING=1")

    def _send(self, message: str) -> None:
        if self._address:
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
                channel.sendto(message.encode(errors="replace"), socket.MSG_DONTWAIT, self._address)
