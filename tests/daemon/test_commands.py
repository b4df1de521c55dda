"""How commands are started, and when they are not."""

import os
import shutil
import subprocess
import sys
import threading
from contextlib import suppress

import pytest
from jeepney import HeaderFields, MessageType, new_method_return
from jeepney.bus_messages import message_bus
from jeepney.io.blocking import open_dbus_connection

from pww import Detection
from pwwd.config import PhraseSettings, Settings
from pwwd.sinks.command import echoes, job, scheduler
from pwwd.sinks.command.dispatcher import Dispatcher
from pwwd.sinks.command.echoes import Echo, EchoGuard
from tests.daemon.running import PHRASE, lines
from tests.sound_server import wait_for

UNTIL_TOLD = 'while [ -d "$HOME" -a ! -e ~/go ]; do sleep 0.1; done'


@pytest.fixture
def say(at_home, tmp_path, monkeypatch):
    """Acts on a live detection. `say.outcomes` is what became of each."""

    def say(command, phrase="hey you", live=True, **settings):
        detection = Detection(phrase, 12.5, -1.25, 0.5, -20, -2)
        phrases = (PhraseSettings(phrase, command, **settings),)
        say.dispatcher.act(detection, Settings(phrases), 0.2, live=live)

    def result(*args, **settings):
        say.outcomes.clear()
        say(*args, **settings)
        wait_for(lambda: say.outcomes and not say.dispatcher.scheduler.running)
        return say.outcomes[0]

    monkeypatch.setattr(job, "LATE_SECONDS", 60)  # The machine may be loaded.
    say.outcomes, say.result = [], result
    say.dispatcher = Dispatcher(lambda _, outcome: say.outcomes.append(outcome))
    yield say
    (tmp_path / "go").touch()


def test_a_phrase_is_never_run_as_shell_code(say, tmp_path):
    phrase = "$(touch ~/pwned); `touch ~/pwned`"
    assert say.result('echo "$PWWD_PHRASE" $PWWD_SCORE', phrase) == f"exit status 0: {phrase} -1.25"
    assert not (tmp_path / "pwned").exists()


def test_the_end_of_the_output_is_kept_as_one_harmless_line(say):
    outcome = say.result(r"seq 300000; printf 'end\033[2J\377'; kill $$")
    assert outcome.startswith("killed by signal 15: ")
    assert outcome.endswith("299999 | 300000 | end [2J\ufffd")
    assert len(outcome) < 2000


def test_a_missing_program_is_named(say):
    assert "not run: cannot run 'no-such-program'" in say.result(("no-such-program", "x"))


def test_a_command_starts_on_time_or_never(say, monkeypatch, tmp_path):
    monkeypatch.setattr(job, "LATE_SECONDS", 0)
    assert "seconds late" in say.result("touch ~/ran")
    assert not (tmp_path / "ran").exists()


def test_slow_commands_do_not_pile_up(say, monkeypatch):
    monkeypatch.setattr(echoes, "BEAT_JITTER_SECONDS", 0)
    for _ in range(20):
        say(UNTIL_TOLD)
    assert say.dispatcher.scheduler.running == 8
    assert say.outcomes == ["not run: too many earlier commands are still running"] * 12


def test_a_slow_command_that_plays_nothing_runs_each_time_it_is_asked_for(say, tmp_path):
    for count in (1, 2, 3, 4):
        say(f"echo >> ~/ran; {UNTIL_TOLD}")
        wait_for(lambda count=count: say.outcomes or len(lines(tmp_path / "ran")) == count)
    assert (say.outcomes, say.dispatcher.scheduler.running) == ([], 4)


def test_a_long_recording_waits_for_its_commands_and_loses_none(say, monkeypatch, tmp_path):
    monkeypatch.setattr(scheduler, "MOST_WAITING", 2)
    monkeypatch.setattr(scheduler, "HEAD_START_SECONDS", 30)
    say.dispatcher = Dispatcher()
    for number in range(6):
        say(f"echo {number} >> ~/ran", live=False)
    say.dispatcher.finish()
    assert lines(tmp_path / "ran") == list("012345")


def test_a_recording_ends_though_its_requests_leave_programs_open(say, monkeypatch):
    monkeypatch.setattr(scheduler, "MOST_RUNNING", 1)
    monkeypatch.setattr(scheduler, "PATIENCE_SECONDS", 0.1)
    for _ in range(2):
        say(f"({UNTIL_TOLD}) &", live=False, record=True)
        say.dispatcher.hear(bytes(5 * 32_000))
    say.dispatcher.finish()
    assert say.outcomes == ["exit status 0", f"not run: {scheduler.NO_ROOM}"]


def test_a_started_program_outlives_the_daemon_and_can_still_write(env, start, speech, tmp_path):
    command = f"({UNTIL_TOLD}; seq 100000 && touch ~/alive) &"
    daemon = start(env, "--phrase", PHRASE, "--no-verify", "--input", speech, "--run", command)
    assert daemon.process.wait(30) == 0
    (tmp_path / "go").touch()
    wait_for((tmp_path / "alive").exists)


@pytest.mark.parametrize("systemd_run_works", [True, False])
def test_a_service_s_command_has_its_own_text_and_today_s_display(
    say, tmp_path, monkeypatch, systemd_run_works
):
    """No user manager runs here. The stand-in expands variables and replaces them, as it does."""
    stand_ins = {
        "systemd-run": f"""#!{sys.executable}
import os, re, sys
assert {systemd_run_works}
argv = [re.sub(r"[$][$]|[$]{{.+?}}", lambda m: "$" * (m[0] == "$$"), word) for word in sys.argv]
argv = argv[argv.index("--") + 1 :]
os.execve(argv[0], argv, {{"DISPLAY": ":1", "OWN_UNIT": "yes"}})
""",
        "systemctl": "#!/bin/sh\necho DISPLAY=:1",
    }
    for name, text in stand_ins.items():
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("NOTIFY_SOCKET", str(tmp_path / "notify"))
    monkeypatch.setenv("DISPLAY", ":0")
    say.result("d=tmp; echo ${d} %h '$$' $DISPLAY $NOTIFY_SOCKET $OWN_UNIT >> ~/ran")
    assert lines(tmp_path / "ran") == ["tmp %h $$ :1" + " yes" * systemd_run_works]


@pytest.fixture
def logind(env):
    """A mock on a private bus. The result maps each session's user to its LockedHint."""
    if not shutil.which("dbus-daemon"):
        pytest.skip("needs dbus-daemon")
    address = env["DBUS_SYSTEM_BUS_ADDRESS"]
    command = ["dbus-daemon", "--session", "--nofork", "--print-address", f"--address={address}"]
    locked = {}

    def answer(bus):
        with suppress(OSError):
            while call := bus.receive():
                fields = call.header.fields
                if call.header.message_type != MessageType.method_call:
                    continue
                if fields[HeaderFields.member] == "ListSessions":
                    sessions = [(str(user), user, "u", "seat0", f"/s/{user}") for user in locked]
                    bus.send(new_method_return(call, "a(susso)", (sessions,)))
                else:
                    hint = locked[int(fields[HeaderFields.path].removeprefix("/s/"))]
                    bus.send(new_method_return(call, "a{sv}", ({"LockedHint": ("b", hint)},)))

    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as daemon:
        daemon.stdout.readline()
        with open_dbus_connection(address) as bus:
            bus.send_and_get_reply(message_bus.RequestName("org.freedesktop.login1"))
            thread = threading.Thread(target=answer, args=[bus])
            thread.start()
            yield locked
            daemon.terminate()
            thread.join()


def test_a_locked_screen_stops_all_but_when_locked(say, logind):
    logind |= {os.getuid(): False, os.getuid() + 1: True}
    assert say.result("true", "one") == "exit status 0"
    logind[os.getuid()] = True
    assert "the screen is locked" in say.result("true", "two")
    assert say.result("true", "three", when_locked=True) == "exit status 0"


def runs_before_refusal(phrases, gaps, command_seconds, *, audible, echo):
    """An echo comes a gap after each command's start. A person keeps their own time."""
    guard, now = EchoGuard(), 0
    for count in range(100):
        now += gaps[count % len(gaps)]
        try:
            run = guard.admit(phrases[count % len(phrases)], now - 1, now)
        except Echo:
            return count
        run.ended, run.audible = run.started + command_seconds, audible
        now = run.started if echo else now
    return None


@pytest.mark.parametrize(
    ("phrases", "gaps", "command_seconds", "audible", "runs"),
    [
        pytest.param("a", [2], 2, True, 1, id="says its own phrase"),
        pytest.param("a", [15, 19], 20, True, 3, id="says it after a long while"),
        pytest.param("ab", [2, 3, 4], 3.1, True, 6, id="two phrases say each other"),
        pytest.param("a", [3, 3.1], 0.05, False, 6, id="has a speech server say it"),
        pytest.param("a", [3, 5], 0.05, False, 60, id="has an unsteady speech server say it"),
    ],
)
def test_loops_end(phrases, gaps, command_seconds, audible, runs):
    assert runs_before_refusal(phrases, gaps, command_seconds, audible=audible, echo=True) == runs


@pytest.mark.parametrize(
    ("gaps", "command_seconds", "audible", "runs"),
    [
        pytest.param([2, 2.4, 3], 0.05, True, 60, id="a quick command"),
        pytest.param([2, 2.1], 0.05, False, 60, id="keeping time"),
        pytest.param([3], 8, False, 60, id="a slow command"),
        pytest.param([200, 300], 1e9, True, None, id="programs that stay open"),
    ],
)
def test_people_who_repeat_themselves_are_obeyed(gaps, command_seconds, audible, runs):
    assert runs_before_refusal("a", gaps, command_seconds, audible=audible, echo=False) == runs
