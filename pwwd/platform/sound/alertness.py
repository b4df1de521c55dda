"""The child's end of its parent's orders."""

import os
import select
import threading
from typing import NoReturn

from pwwd.platform.sound.devices import QUIET_BLOCK_SECONDS
from pwwd.platform.sound.wire import ALERT


class Alertness:
    """Also ends the process when the parent goes, even if a sound library has hung."""

    def __init__(self) -> None:
        self.alert = True
        # Not an Event, whose timeout follows the wall clock before Python 3.11.
        self._bell, self._rope = os.pipe()
        threading.Thread(target=self._follow_parent, daemon=True).start()

    def rest(self) -> None:
        """While the room is quiet, let audio gather."""
        if not self.alert and select.select([self._bell], [], [], QUIET_BLOCK_SECONDS)[0]:
            os.read(self._bell, 4096)

    def _follow_parent(self) -> NoReturn:
        while order := os.read(0, 1):
            self.alert = order == ALERT
            if self.alert and not select.select([self._bell], [], [], 0)[0]:
                os.write(self._rope, ALERT)
        os._exit(0)
