"""The installed pwwd as a real user service. One boot serves all, and the last two tests end it."""

import io
import json
import subprocess
import wave

import pytest

from tests.system.machine import Machine, make_disks, wait_for

CONFIG = b"""
phrases:
  - phrase: smart mirror
    command: d=tmp; echo ${d} %h '$$' > ~/text; . ~/command
  - phrase: take a note
    record: true
    command: . ~/command
  - phrase: call the doctor
    when_locked: true
    command: . ~/command
"""
SAID = {
    "phrase": "smart mirror",
    "note": "take a note. buy milk and eggs on the way home",
    "urgent": "call the doctor",
}
# The user's shell has a config home of which their manager knows nothing.
PWWD = "XDG_CONFIG_HOME=~/dotfiles pwwd"
ENDED, REFUSED = "ended,", "not running the command"


class Desktop(Machine):
    def log_in(self):
        self.root(
            "systemd-run --unit=seat -p PAMName=login -p User=tester -p TTYPath=/dev/tty1 "
            "-p StandardInput=tty -E XDG_SESSION_TYPE=wayland sleep infinity"
        )
        wait_for(lambda: "mic" in self.user("pactl list short sources", check=False), "PipeWire")
        self.session = self.root("loginctl show-user tester -p Display --value")

    def set_locked(self, locked):
        """As a screen locker does."""
        path = f"/org/freedesktop/login1/session/_3{self.session}"
        interface = "org.freedesktop.login1.Session"
        self.user(f"busctl call org.freedesktop.login1 {path} {interface} SetLockedHint b {locked}")

    def entries(self):
        """What journald has from the service."""
        listing = self.root("journalctl --all -o json _SYSTEMD_USER_UNIT=pwwd.service")
        return [json.loads(line) for line in listing.splitlines()]

    def say(self, name, command, *, until=ENDED, times=1, how="{play}"):
        """Speak, with `command` as what the phrase runs. Returns the log's lines since."""
        self.write("~/command", command.encode())
        before = len(self.entries())
        self.user(how.format(play=f"paplay -d room {name}.wav"))
        lines = []

        def logged():
            lines[:] = [entry["MESSAGE"] for entry in self.entries()[before:]]
            return sum(ENDED in line or REFUSED in line for line in lines) >= times

        try:
            wait_for(logged, "the command's outcome")
        finally:
            print(*lines, sep="\n")
        assert sum(until in line for line in lines) == times
        return "\n".join(lines)

    def listener(self):
        return self.user("systemctl --user show pwwd -p MainPID --value")

    def wait_to_listen(self):
        status = "systemctl --user show pwwd -p StatusText -p ActiveState"
        wait_for(
            lambda: "=listening" in (said := self.user(status)) and "=active" in said, "listening"
        )


def spoken(text, folder):
    """A WAV file in a synthetic voice, with half a second of silence at each end."""
    subprocess.run(["flite", "-voice", "rms", "-t", text, "-o", folder / "said.wav"], check=True)
    padded = io.BytesIO()
    with wave.open(str(folder / "said.wav")) as said, wave.open(padded, "wb") as file:
        file.setparams(said.getparams())
        silence = bytes(said.getframerate())
        file.writeframes(silence + said.readframes(said.getnframes()) + silence)
    return padded.getvalue()


@pytest.fixture(scope="module")
def desktop(system_cache, tmp_path_factory):
    with Desktop(make_disks(system_cache)) as desktop:
        desktop.log_in()
        for name, text in SAID.items():
            desktop.write(f"~/{name}.wav", spoken(text, tmp_path_factory.mktemp(name)))
        desktop.write("~/dotfiles/pwwd/config.yaml", CONFIG)
        assert "It is running" in desktop.user(f"{PWWD} install-service")
        desktop.wait_to_listen()
        yield desktop


def test_it_is_enabled_though_the_shell_has_another_config_home(desktop):
    assert desktop.user("systemctl --user is-enabled pwwd") == "enabled"
    assert "pwwd.service is running" in desktop.user(f"{PWWD} doctor", check=False)


def test_a_spoken_phrase_runs_its_command_outside_the_sandbox(desktop):
    desktop.user("systemctl --user set-environment WAYLAND_DISPLAY=set-since-the-start")
    facts = "cat /proc/self/status /proc/self/cgroup; env; command -v pwwd; loginctl lock-session"
    desktop.say("phrase", f"({facts}) > ~/facts", until="exit status 0")
    facts = desktop.user("cat facts")
    assert desktop.user("cat text") == "tmp %h $$"
    assert "NoNewPrivs:\t1" in desktop.root(f"cat /proc/{desktop.listener()}/status")
    for fact in (
        "NoNewPrivs:\t0",
        "/run-",
        "PWWD_PHRASE=smart mirror",
        "WAYLAND_DISPLAY=set-since-the-start",
        "XDG_CONFIG_HOME=/home/tester/dotfiles",
        "\n/home/tester/.local/bin/pwwd",
    ):
        assert fact in facts
    assert "NOTIFY_SOCKET" not in facts


def test_journald_has_each_line_s_priority_and_only_a_failure_s_stderr(desktop):
    desktop.say("phrase", "echo t0ken; echo t0ken >&2", until="exit status 0")
    desktop.say("phrase", "echo t0ken; echo r3ason >&2; exit 3", until="exit status 3: r3ason")
    priorities = {entry["MESSAGE"]: entry["PRIORITY"] for entry in desktop.entries()}
    assert priorities["the command for 'smart mirror' ended, exit status 0"] == "6"
    assert priorities["the command for 'smart mirror' ended, exit status 3: r3ason"] == "4"
    assert not [line for line in priorities if "Traceback" in line or line.startswith("<")]
    assert "t0ken" not in desktop.root("journalctl --all -o verbose")
    wait_for(lambda: desktop.user("grep -rl 'exit status 3' .local/state", check=False), "journal")
    assert not desktop.user("grep -rlE 't0ken|r3ason' .local/state", check=False)


def test_four_quick_repeats_all_run_though_the_manager_stalls_throughout(desktop):
    manager = desktop.root("systemctl show user@1000 -p MainPID --value")
    how = f"kill -STOP {manager}; for n in 1 2 3 4; do {{play}}; done; kill -CONT {manager}"
    desktop.say("phrase", "echo $PWWD_TIME >> ~/times", until="exit status 0", times=4, how=how)
    times = [float(line) for line in desktop.user("cat times").split()]
    assert len(times) == 4
    assert times == sorted(times)


def test_a_command_that_says_its_phrase_does_not_set_itself_off(desktop):
    speak = "paplay phrase.wav & paplay -d room phrase.wav; wait; sleep 6"
    assert desktop.say("phrase", speak, until="exit status 0").count("heard") == 1


def test_a_keeper_that_is_killed_leaves_the_signal_in_the_log(desktop):
    assert "KILL" in desktop.say("phrase", "kill -KILL $PPID", until="keeper process died")


def test_a_systemd_run_that_fails_leaves_its_reason_and_the_command_still_runs(desktop):
    desktop.user("cd $XDG_RUNTIME_DIR; mv bus away")
    try:
        log = desktop.say("phrase", "true", until="exit status 0")
    finally:
        desktop.user("cd $XDG_RUNTIME_DIR; mv away bus")
    assert "systemd-run failed (exit status 1: Failed to connect" in log


def test_a_dictated_note_is_kept_only_if_its_command_fails(desktop):
    find = "find $XDG_RUNTIME_DIR/pwwd .local/state -name '*.wav'"
    desktop.say("note", 'test -s "$PWWD_RECORDING"', until="exit status 0")
    assert not desktop.user(find)
    desktop.say("note", 'cp "$PWWD_RECORDING" ~/copy; exit 1', until="exit status 1")
    wait_for(lambda: "is kept" in desktop.entries()[-1]["MESSAGE"], "the note to be kept")
    kept = desktop.user(find)
    assert kept in desktop.entries()[-1]["MESSAGE"]
    assert int(desktop.user(f"cmp copy {kept} && stat -c %s {kept}")) > 2 * 32_000


def test_a_locked_screen_stops_all_but_when_locked(desktop):
    desktop.set_locked(1)
    try:
        desktop.say("phrase", "true", until="the screen is locked")
        desktop.say("urgent", "true", until="exit status 0")
    finally:
        desktop.set_locked(0)


def test_it_can_be_reached_after_its_runtime_folder_is_deleted(desktop):
    desktop.user("rm -r $XDG_RUNTIME_DIR/pwwd; sleep 3; systemctl --user reload pwwd")
    assert any("reloaded" in entry["MESSAGE"] for entry in desktop.entries())


def test_it_hears_again_after_pipewire_restarts(desktop):
    listener = desktop.listener()
    desktop.user("systemctl --user restart pipewire pipewire-pulse wireplumber; sleep 5")
    desktop.wait_to_listen()
    desktop.say("phrase", "true", until="exit status 0")
    assert desktop.listener() == listener


def test_the_watchdog_replaces_a_stalled_listener_and_a_started_program_lives_on(desktop):
    desktop.say("phrase", "sleep 9999 & echo $! > ~/program", until="exit status 0")
    stalled = desktop.listener()
    desktop.user(f"kill -STOP {stalled}")
    wait_for(lambda: desktop.listener() not in (stalled, "0"), "the watchdog")
    desktop.wait_to_listen()
    desktop.user("kill $(cat program)")


def test_serve_lingers_and_with_nobody_logged_in_commands_are_off(desktop):
    assert "failed" not in desktop.user(f"{PWWD} install-service --serve")
    assert desktop.root("loginctl show-user tester -p Linger --value") == "yes"
    desktop.root(f"loginctl terminate-session {desktop.session}")
    wait_for(lambda: "seat0" not in desktop.root("loginctl list-sessions"), "the logout")
    desktop.say("phrase", "true", until="you are not logged in")
    describe = """exec 3<>/dev/tcp/127.0.0.1/10400; echo '{"type": "describe"}' >&3; head -1 <&3"""
    assert json.loads(desktop.root(describe))["type"] == "info"


def test_remove_stops_both_and_leaves_no_unit(desktop):
    desktop.user(f"{PWWD} install-service --remove; {PWWD} install-service --remove --serve")
    states = desktop.user("systemctl --user is-active pwwd pwwd-serve", check=False)
    assert states.split() == ["inactive", "inactive"]
    assert not desktop.user("find .config dotfiles -name 'pwwd*.service'")
