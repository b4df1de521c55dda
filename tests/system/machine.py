"""A Debian desktop without a screen, under QEMU: systemd, logind, PipeWire, and pwwd installed."""

import os
import shlex
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RELEASE = os.environ.get("PWWD_SYSTEM_RELEASE", "bookworm")
# Emulation is slow, and the host may be busy.
PATIENCE_SECONDS = 1200
# A shell's variables, but in no session of the user's: the tests decide who is logged in.
AS_USER = (
    "setpriv --reuid=1000 --regid=1000 --clear-groups env -i -C /home/tester HOME=/home/tester "
    "USER=tester XDG_RUNTIME_DIR=/run/user/1000 PATH=/home/tester/.local/bin:/usr/bin"
)


def wait_for(condition, what):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(1)
    return value


def make_disks(cache):
    folder = cache / RELEASE
    folder.mkdir(exist_ok=True)
    script = Path(__file__).with_name("make-disks")
    command = [script, folder, RELEASE, Path(sys.base_prefix).resolve()]
    subprocess.run(["sudo"] * bool(os.getuid()) + command, check=True)
    return folder


class Machine:
    """A context manager. Nothing is written to the disks, and the guest can reach no network."""

    def __init__(self, folder):
        self._folder = folder
        self._scratch = tempfile.TemporaryDirectory()
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        options = (
            "BatchMode=yes StrictHostKeyChecking=no UserKnownHostsFile=/dev/null LogLevel=error "
            f"ConnectTimeout=60 ControlMaster=auto ControlPersist=yes "
            f"ControlPath={self._scratch.name}/ssh"
        )
        self._ssh = ["ssh", "-F", "none", "-i", folder / "key", "-p", str(self._port)]
        self._ssh += [f"-o{option}" for option in options.split()]

    def __enter__(self):
        folder = self._folder
        # With -icount the guest's clock counts its instructions, so a busy host drops no audio.
        # The judge needs AVX2 and the fastest such clock, an instruction a nanosecond, to keep up.
        self._qemu = subprocess.Popen([
            "qemu-system-x86_64", "-accel", "tcg", "-cpu", "max", "-icount", "shift=0",
            "-m", "1536", "-nodefaults", "-display", "none", "-snapshot",
            "-kernel", folder / "kernel", "-initrd", folder / "initrd",
            "-append", "root=/dev/vda rw quiet console=ttyS0 systemd.mask=getty@tty1.service",
            "-serial", f"file:{folder}/console.log", "-device", "virtio-rng-pci",
            "-drive", f"file={folder}/root.img,format=raw,if=virtio",
            "-drive", f"file={folder}/home.img,format=raw,if=virtio",
            "-nic", f"user,model=virtio,restrict=on,hostfwd=tcp:127.0.0.1:{self._port}-:22",
        ], stdin=subprocess.DEVNULL)  # fmt: skip
        try:
            wait_for(self._has_booted, f"the boot: see {folder}/console.log")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._qemu.kill()  # Which ends ssh's shared connection too.
        self._qemu.wait()
        self._scratch.cleanup()

    def root(self, command, *, stdin=b"", check=True):
        """What a shell command prints on stdout and stderr."""
        result = subprocess.run(
            [*self._ssh, "root@127.0.0.1", f"exec 2>&1; {command}"],
            input=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            timeout=PATIENCE_SECONDS,
        )
        output = result.stdout.decode(errors="replace").strip()
        assert result.returncode == 0 or not check, f"{command}\n{output}"
        return output

    def user(self, command, **options):
        return self.root(f"{AS_USER} sh -c {shlex.quote(command)}", **options)

    def write(self, path, data):
        self.user(f'mkdir -p "$(dirname {path})" && cat > {path}', stdin=data)

    def _has_booted(self):
        assert self._qemu.poll() is None, "QEMU has ended"
        return self.root("systemctl is-system-running --wait", check=False)
