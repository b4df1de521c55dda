import click

from pwwd.config import Flags, settings_options
from pwwd.errors import MicrophoneError
from pwwd.platform.sound.devices import NO_MICROPHONE
from pwwd.platform.sound.process import list_devices


@click.command("devices")
@settings_options()
def command(flags: Flags) -> None:
    """List what --device can choose."""
    devices = list_devices()
    if not devices:
        raise MicrophoneError(NO_MICROPHONE)
    for number, device in enumerate(devices):
        notes = {
            f"{device.channels} channel{'s' * (device.channels > 1)}": True,
            "default": device.default and not device.monitor,
            "the speakers' monitor": device.monitor,
            "Bluetooth": device.bluetooth,
            "muted": device.muted,
            "ALSA": not device.on_server,
        }
        click.echo(f"{number:2}  {device.label}: {', '.join(filter(notes.get, notes))}")
