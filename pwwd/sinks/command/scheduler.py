"""Running jobs, each on its own thread: at once, or in turn when they come from a recording."""

import queue
import threading
import time
from collections.abc import Callable
from functools import partial

from loguru import logger

from pwwd.sinks.command.job import Job

MOST_RUNNING_A_PHRASE = 8
MOST_RUNNING = 32
MOST_WAITING = 100
NO_ROOM = "too many earlier commands are still running"
# When nothing has started or ended for this long, what still runs is taken to stay open.
PATIENCE_SECONDS = 10
# A recording's phrases arrive all at once, so each command gets this long before the next starts.
HEAD_START_SECONDS = 0.5


class Scheduler:
    def __init__(self) -> None:
        self._running: set[Job] = set()
        self._changed = threading.Condition()
        self._last_change = time.monotonic()
        self._waiting: queue.Queue[Job] = queue.Queue(MOST_WAITING)
        threading.Thread(target=self._take_turns, name="turns", daemon=True).start()

    @property
    def running(self) -> int:
        """A job counts for as long as any program that it started is open."""
        return len(self._running)

    def has_room(self, job: Job) -> bool:
        with self._changed:
            own = sum(other.phrase.phrase == job.phrase.phrase for other in self._running)
            return own < MOST_RUNNING_A_PHRASE and self.running < MOST_RUNNING

    def start(self, job: Job) -> None:
        with self._changed:
            self._running.add(job)
            self._note_change()
        threading.Thread(target=self._work, args=[job], name="command", daemon=True).start()

    def start_in_turn(self, job: Job) -> None:
        """Waits if many are waiting, so that a long recording neither loses nor hoards them."""
        self._waiting.put(job)

    def finish(self) -> None:
        """Wait for the commands, though not for one that stays open."""
        self._waiting.join()
        if not self._wait_for(lambda: not self._unfinished()):
            logger.warning("commands left running: {}", len(self._unfinished()))

    def _work(self, job: Job) -> None:
        try:
            job.carry_out(self._note_change)
        finally:
            with self._changed:
                self._running.remove(job)
                self._note_change()

    def _take_turns(self) -> None:
        while True:
            job = self._waiting.get()
            if job.request:
                job.request.done.wait()
            if self._wait_for(partial(self.has_room, job)):
                self.start(job)
                job.ended.wait(HEAD_START_SECONDS)
            else:
                job.refuse(NO_ROOM)
            self._waiting.task_done()

    def _note_change(self) -> None:
        with self._changed:
            self._last_change = time.monotonic()
            self._changed.notify_all()

    def _unfinished(self) -> list[Job]:
        with self._changed:
            return [job for job in self._running if not job.ended.is_set()]

    def _wait_for(self, condition: Callable[[], bool]) -> bool:
        """False once patience runs out. A speech recogniser gets as long as it takes."""
        with self._changed:
            while not condition():
                left = self._last_change + PATIENCE_SECONDS - time.monotonic()
                transcribing = any(job.request for job in self._unfinished())
                if not self._changed.wait(None if transcribing else left):
                    return False
            return True
