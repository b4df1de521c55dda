"""Asking logind whether this user's screen is locked."""

import os
from typing import Any

ANSWER_SECONDS = 1.5
_LOGIND = "org.freedesktop.login1"


def screen_is_locked() -> bool:
    """False where there is no logind. Raises TimeoutError if it does not answer."""
    from jeepney import DBusAddress, DBusErrorResponse, Properties, new_method_call
    from jeepney.io.blocking import open_dbus_connection
    from jeepney.wrappers import unwrap_msg

    def ask(message: Any) -> Any:
        return unwrap_msg(bus.send_and_get_reply(message, timeout=ANSWER_SECONDS))[0]

    def is_locked(path: str) -> bool:
        try:
            session = ask(Properties(DBusAddress(path, _LOGIND, f"{_LOGIND}.Session")).get_all())
        except DBusErrorResponse:  # It has ended since it was listed.
            return False
        values = {name: value for name, (_, value) in session.items()}
        return bool(values.get("LockedHint")) and values.get("State") != "closing"

    manager = DBusAddress("/org/freedesktop/login1", _LOGIND, f"{_LOGIND}.Manager")
    try:
        with open_dbus_connection("SYSTEM") as bus:
            # A service belongs to no session, so every session of the user counts.
            sessions = ask(new_method_call(manager, "ListSessions"))
            return any(is_locked(path) for _, user, _, _, path in sessions if user == os.getuid())
    except TimeoutError:
        raise
    except OSError, DBusErrorResponse:
        return False
