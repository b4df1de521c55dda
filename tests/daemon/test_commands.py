"""How commands are started, and when they are not."""

import os
import pty
import shutil
import subprocess
import sys
import threading
import time
import wave
from contextlib import suppress
from pathlib import Path

import pytest
from jeepney import HeaderFields, MessageType, new_method_return
from jeepney.bus_messages import message_bus
from jeepney.io.blocking import open_dbus_connection
from loguru import logger

from pww import Detection
from pwwd.config import PhraseSettings
from pwwd.pipeline.events import Ending, Recording, Wake
from pwwd.platform import clock, launch, paths
from pwwd.sinks import command as commands
from pwwd.sinks import request_files
from pwwd.sinks.command import CommandSink, LoopLimit
from tests.daemon.running import PHRASE, lines, write_config
from tests.sound_server import wait_for

UNTIL_TOLD = 'while [ -d "$HOME" -a ! -e ~/go ]; do sleep 0.1; done'
REQUEST = bytes(range(256)) * 100


class Speaker:
    """Gives a sink the events of a phrase. `outcomes` is what the journal would be told."""

    def __init__(self):
        self.outcomes, self.log = [], ""
        self.restart(live=True)

    def restart(self, *, live):
        self.sink = CommandSink(lambda _, outcome: self.outcomes.append(outcome), live=live)

    def __call__(self, command, phrase="hey you", ending=None, in_request=False, **settings):
        detection = Detection(phrase, 12.5, -1.25, 0.5, -20, -2)
        wake = Wake(
            detection, PhraseSettings(phrase, command, **settings), bool(ending), in_request
        )
        self.sink.handle(wake)
        if ending:
            self.sink.handle(Recording(wake, REQUEST, ending))

    def result(self, *args, **settings):
        self.outcomes.clear()
        self(*args, **settings)
        wait_for(lambda: self.outcomes and not self.sink.running)
        return self.outcomes[0]

    def note(self, line):
        self.log += line


@pytest.fixture
def say(at_home, tmp_path):
    speaker = Speaker()
    handler = logger.add(speaker.note, format="{message}")
    yield speaker
    logger.remove(handler)
    (tmp_path / "go").touch()


def kept():
    return sorted(paths.kept_requests().glob("*"))


def test_a_phrase_is_never_run_as_shell_code(say, tmp_path, monkeypatch):
    monkeypatch.setenv("PWWD_RECORDING", "another's")
    phrase = "$(touch ~/pwned); `touch ~/pwned`"
    say.result('echo "$PWWD_PHRASE" $PWWD_SCORE $PWWD_RECORDING > ~/ran', phrase)
    assert lines(tmp_path / "ran") == [f"{phrase} -1.25"]
    assert not (tmp_path / "pwned").exists()


def test_no_output_is_kept_but_the_stderr_of_a_failure_in_the_log(say):
    assert say.result("echo token; echo token >&2") == "exit status 0"
    assert say.result("echo token; echo reason >&2; exit 3") == "exit status 3"
    assert "exit status 3: reason" in say.log
    assert "token" not in say.log


def test_the_end_of_stderr_is_logged_as_one_harmless_line(say):
    outcome = say.result(r"exec >&2; seq 300000; printf 'end\033[2J\377'; kill $$")
    assert outcome == "killed by signal 15 (Terminated)"
    assert say.log.endswith("299999 | 300000 | end [2J\ufffd\n")
    assert len(say.log) < 2000


def test_a_terminal_shows_all_the_output(say, monkeypatch):
    terminal, inside = pty.openpty()
    monkeypatch.setattr(launch, "STDERR", inside)
    assert say.result("echo out; echo err >&2; exit 1") == "exit status 1"
    shown = b""
    while shown.count(b"\n") < 2:
        shown += os.read(terminal, 100)
    assert shown == b"out\r\nerr\r\n"
    os.close(terminal)
    os.close(inside)


def test_a_missing_program_is_named(say):
    assert "not run: cannot run 'no-such-program'" in say.result(("no-such-program", "x"))


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("raise OSError('no setsid here')", "OSError: no setsid here"),
        ("print(flush=True); raise OSError('no threads here')", "OSError: no threads here"),
        ("import os; os.abort()", "killed by signal 6 (Aborted)"),
    ],
)
def test_a_keeper_that_dies_leaves_its_reason_and_the_request(say, monkeypatch, code, reason):
    monkeypatch.setattr(launch, "KEEPER", [sys.executable, "-Sc", code])
    say.result("true", ending=Ending.SILENCE)
    assert reason in say.log
    assert len(kept()) == 1


@pytest.mark.parametrize(("seconds", "runs"), [(10, True), (600, False)])
def test_a_slow_machine_runs_a_command_but_a_suspend_does_not(say, monkeypatch, seconds, runs):
    heard = clock.now() - seconds
    monkeypatch.setattr(clock, "now", lambda: heard)
    outcome = say.result("true")
    assert outcome == "exit status 0" if runs else "too late" in outcome


def test_commands_start_in_the_order_of_their_phrases(say, monkeypatch, tmp_path):
    slow_once = 'mkdir ~/first 2>/dev/null && sleep 0.5; echo >> ~/keepers; exec "$@"'
    monkeypatch.setattr(launch, "KEEPER", ["sh", "-c", slow_once, "sh", *launch.KEEPER])
    say("true", "lights on")
    say("wc -l < ~/keepers > ~/ran", "lights off")
    assert wait_for(lambda: lines(tmp_path / "ran")) == ["2"]


def test_slow_commands_run_each_time_but_do_not_pile_up(say, tmp_path):
    for _ in range(12):
        say(f"echo >> ~/ran; {UNTIL_TOLD}")
    wait_for(lambda: len(say.outcomes) == 4 and len(lines(tmp_path / "ran")) == 8)
    assert say.sink.running == 8
    assert say.outcomes == ["not run: too many earlier commands are still running"] * 4


def test_a_phrase_inside_a_request_runs_nothing(say):
    assert "followed an earlier phrase" in say.result("true", in_request=True)


def test_a_request_is_deleted_when_its_command_succeeds(say, tmp_path):
    say.result('wc -c < "$PWWD_RECORDING" > ~/ran', ending=Ending.SILENCE)
    assert lines(tmp_path / "ran") == [str(44 + len(REQUEST))]
    assert not list(tmp_path.rglob("*.wav"))


def test_a_command_is_told_that_its_request_reached_the_limit(say):
    assert say.result('exit "${PWWD_RECORDING_CUT:-0}"', ending=Ending.LIMIT) == "exit status 1"
    assert say.result('exit "${PWWD_RECORDING_CUT:-0}"', ending=Ending.SILENCE) == "exit status 0"
    assert say.log.count("raise `recording.max_seconds`") == 1


@pytest.mark.parametrize(
    ("command", "ending"),
    [
        ("false", Ending.SILENCE),
        (("no-such-program",), Ending.SILENCE),
        ("touch ~/ran", Ending.GAP),
    ],
)
def test_a_request_that_was_not_dealt_with_is_kept_privately(say, tmp_path, command, ending):
    say.result(command, ending=ending)
    (path,) = tmp_path.rglob("*.wav")
    assert kept() == [path]
    assert str(path) in say.log
    assert (path.stat().st_mode | path.parent.stat().st_mode) & 0o077 == 0
    with wave.open(str(path)) as file:
        assert file.readframes(len(REQUEST)) == REQUEST
    assert not (tmp_path / "ran").exists()


def test_a_request_that_a_stop_cuts_off_is_safe_before_the_exit(say):
    say("true", ending=Ending.GAP)
    say.sink.close()
    assert len(kept()) == 1


@pytest.mark.parametrize("status", [0, 1])
def test_a_request_stays_with_its_command_when_the_daemon_dies(
    at_home, env, start, speech, tmp_path, status
):
    write_config(env, f"verify: no\nphrases: [{{phrase: {PHRASE}, record: yes}}]")
    command = f'echo "$PWWD_RECORDING" > ~/path; {UNTIL_TOLD}; exit {status}'
    daemon = start(env, "--input", speech, "--run", command)
    path = Path(wait_for(lambda: lines(tmp_path / "path"))[0])
    daemon.process.kill()
    daemon.process.wait()
    request_files.tidy()
    assert path.exists()
    (tmp_path / "go").touch()
    wait_for(lambda: CommandSink(live=True).close() or not path.exists())
    assert len(kept()) == status


def test_kept_requests_are_bounded_in_age_and_size(at_home, monkeypatch):
    folder = paths.private_folder(paths.kept_requests())
    for days in (1, 2, 6, 8):
        (folder / f"request-{days}.wav").write_bytes(bytes(100))
        os.utime(folder / f"request-{days}.wav", (0, time.time() - days * 86_400))
    request_files.tidy()
    assert [path.stem for path in kept()] == ["request-1", "request-2", "request-6"]
    monkeypatch.setattr(request_files, "KEPT_BYTES", 250)
    request_files.tidy()
    assert [path.stem for path in kept()] == ["request-1", "request-2"]


def test_a_long_file_waits_for_its_commands_and_loses_none(say, monkeypatch, tmp_path):
    monkeypatch.setattr(commands, "MOST_WAITING", 2)
    monkeypatch.setattr(commands, "HEAD_START_SECONDS", 30)
    say.restart(live=False)
    for number in range(6):
        say(f"echo {number} >> ~/ran")
    say.sink.finish()
    assert lines(tmp_path / "ran") == list("012345")


def test_a_file_ends_though_its_requests_leave_programs_open(say, monkeypatch):
    monkeypatch.setattr(commands, "MOST_RUNNING", 1)
    monkeypatch.setattr(commands, "PATIENCE_SECONDS", 0.1)
    say.restart(live=False)
    for _ in range(2):
        say(f"({UNTIL_TOLD}) &", ending=Ending.SILENCE)
    say.sink.finish()
    assert say.outcomes == ["exit status 0", f"not run: {commands.NO_ROOM}"]


def test_a_started_program_outlives_the_daemon_and_can_still_write(env, start, speech, tmp_path):
    command = f"({UNTIL_TOLD}; seq 100000 >&2 && touch ~/alive) &"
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
{systemd_run_works} or sys.exit("Failed to connect to bus")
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
    assert ("exit status 1: Failed to connect to bus" in say.log) != systemd_run_works


@pytest.fixture
def logind(env):
    """A mock on a private bus. The result is its list of sessions."""
    if not shutil.which("dbus-daemon"):
        pytest.skip("needs dbus-daemon")
    address = env["DBUS_SYSTEM_BUS_ADDRESS"]
    command = ["dbus-daemon", "--session", "--nofork", "--print-address", f"--address={address}"]
    sessions = []

    def answer(bus):
        with suppress(OSError):
            while call := bus.receive():
                fields = call.header.fields
                if call.header.message_type != MessageType.method_call:
                    continue
                if fields[HeaderFields.member] == "ListSessions":
                    listed = [("1", s["user"], "u", "", f"/s/{n}") for n, s in enumerate(sessions)]
                    bus.send(new_method_return(call, "a(susso)", (listed,)))
                else:
                    found = sessions[int(fields[HeaderFields.path].removeprefix("/s/"))]
                    bus.send(new_method_return(call, "a{sv}", (found["properties"],)))

    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as daemon:
        daemon.stdout.readline()
        with open_dbus_connection(address) as bus:
            bus.send_and_get_reply(message_bus.RequestName("org.freedesktop.login1"))
            thread = threading.Thread(target=answer, args=[bus])
            thread.start()
            yield sessions
            daemon.terminate()
            thread.join()


def session(kind="user", *, mine=True, locked=False, state="active", seat="seat0"):
    properties = {
        "Class": ("s", kind),
        "State": ("s", state),
        "Active": ("b", state != "online"),
        "LockedHint": ("b", locked),
        "Seat": ("(so)", (seat, "/")),
    }
    return {"user": os.getuid() + (not mine), "properties": properties}


def test_commands_run_only_while_the_user_is_at_an_unlocked_screen(say, logind):
    ssh, greeter = session(seat=""), session("greeter", mine=False)
    cases = [
        ([session(), session(mine=False, locked=True, state="online")], "exit status 0"),
        ([session(), session(locked=True, state="closing")], "exit status 0"),
        ([ssh], "exit status 0"),
        ([session(locked=True), ssh], "the screen is locked"),
        ([], "not logged in"),
        ([session("manager", seat=""), session("background", seat="")], "not logged in"),
        ([session(state="closing"), greeter], "not logged in"),
        ([ssh, greeter], "login prompt"),
        ([session(state="online"), session(mine=False)], "another user"),
    ]
    for number, (logind[:], expected) in enumerate(cases):
        assert expected in say.result("true", f"phrase {number}")
    assert say.result("true", when_locked=True) == "exit status 0"


def test_nothing_said_to_a_locked_screen_is_kept(say, logind, tmp_path):
    logind.append(session(locked=True))
    for ending in (Ending.SILENCE, Ending.GAP):
        assert "the screen is locked" in say.result("true", ending=ending)
    assert not list(tmp_path.rglob("*.wav"))


@pytest.mark.parametrize(("gap", "refused"), [(2, [20, 21, 22]), (25, [20]), (40, [])])
def test_a_phrase_rests_after_twenty_runs_in_a_row(gap, refused):
    limit = LoopLimit()
    assert [turn for turn in range(40) if not limit.allows("a", turn * gap)] == refused


def test_a_loop_through_two_phrases_is_broken(say, logind):
    logind.append(session(locked=True))  # Refused runs count too, and start no process.
    for _ in range(21):
        say("true", "ping")
        say("true", "pong")
    say.sink.close()
    assert sum("may be a loop" in outcome for outcome in say.outcomes) == 2


def test_a_command_that_says_its_phrase_does_not_set_itself_off(room, start, speech):
    room.add_speakers()
    speak = "paplay --latency-msec=200"
    command = (
        "test -e ~/person; echo $? >> ~/ran; mkdir ~/once || exit 0;"
        f"{speak} {speech} & {speak} -d room {speech}; wait; touch ~/spoken"
    )
    daemon = start(room.env, "--phrase", PHRASE, "--no-verify", "--run", command)
    daemon.logs("listening for")
    room.play(speech)
    wait_for((room.home / "spoken").exists)
    (room.home / "person").touch()
    room.play(speech)
    daemon.logs("ended", 2)
    assert lines(room.home / "ran") == ["1", "0"]
