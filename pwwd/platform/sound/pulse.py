"""The sound server: PulseAudio, or PipeWire through pipewire-pulse.

Through PortAudio and ALSA's plug-in, capture takes several times the CPU, the server mixes an
array's channels into ALSA's layout, and it moves the stream to another source without a word.
"""

import ctypes
from collections.abc import Callable, Iterator
from ctypes import byref
from threading import Event
from typing import Any

from pwwd.platform.sound import libpulse
from pwwd.platform.sound.alertness import Alertness
from pwwd.platform.sound.devices import BLOCK_SECONDS, Device, Unavailable
from pwwd.platform.sound.libpulse import DEFAULT, BufferAttr, ChannelMap, SampleSpec

# The server resamples without buffering, where soxr would hold back 30 ms.
RATE = 16_000


def connect() -> Server | None:
    try:
        server = Server()
    except OSError:  # No libpulse: this machine has ALSA alone.
        return None
    if server.connected:
        return server
    server.close()
    return None


class Server:
    def __init__(self) -> None:
        self._pa = pa = libpulse.load()
        self._loop = pa.pa_mainloop_new()
        self._context = pa.pa_context_new(pa.pa_mainloop_get_api(self._loop), b"pwwd")
        self._channel_maps: dict[str, ChannelMap] = {}
        self._changed = Event()
        self._on_event = libpulse.OnEvent(lambda *_: self._changed.set())
        self.connected = pa.pa_context_connect(self._context, None, 0, None) == 0 and self._reach(
            libpulse.CONTEXT_READY, lambda: pa.pa_context_get_state(self._context)
        )
        if self.connected:
            pa.pa_context_set_subscribe_callback(self._context, self._on_event, None)
            events = libpulse.SOURCE_EVENTS | libpulse.SERVER_EVENTS
            self._complete(pa.pa_context_subscribe(self._context, events, None, None))

    def close(self) -> None:
        self._pa.pa_context_disconnect(self._context)
        self._pa.pa_context_unref(self._context)
        self._pa.pa_mainloop_free(self._loop)

    def devices(self) -> list[Device]:
        """Microphones first, then monitors."""
        defaults: list[bytes] = []
        found: list[Device] = []

        def note_server(_: int, info: Any, __: int) -> None:
            if info:
                defaults.append(info.contents.default_source_name)

        def note_source(_: int, info: Any, *__: int) -> None:
            if info:
                found.append(self._device(info.contents, info.contents.name in defaults))

        on_server, on_source = libpulse.OnServer(note_server), libpulse.OnSource(note_source)
        self._complete(self._pa.pa_context_get_server_info(self._context, on_server, None))
        self._complete(self._pa.pa_context_get_source_info_list(self._context, on_source, None))
        return sorted(found, key=lambda device: device.monitor)

    def record(
        self, device: Device, alertness: Alertness, wanted: Callable[[], bool]
    ) -> Iterator[bytes]:
        """Open `device` now. The blocks end when it goes, or a change leaves it not `wanted`."""
        pa = self._pa
        stream = self._new_stream(RATE, self._channel_maps[device.name])
        block = round(RATE * BLOCK_SECONDS) * 2 * device.channels
        buffering = BufferAttr(DEFAULT, DEFAULT, DEFAULT, DEFAULT, block)
        flags = libpulse.DONT_MOVE | libpulse.ADJUST_LATENCY
        name = device.name.encode()
        self._start(stream, pa.pa_stream_connect_record(stream, name, byref(buffering), flags))

        def blocks() -> Iterator[bytes]:
            audio = b""
            while pa.pa_stream_get_state(stream) == libpulse.STREAM_READY:
                alertness.rest()
                pa.pa_mainloop_iterate(self._loop, True, None)
                while pa.pa_mainloop_iterate(self._loop, False, None) > 0:
                    pass
                while self._changed.is_set():
                    self._changed.clear()
                    if not wanted():
                        return
                audio += b"".join(self._arrived(stream))
                if whole := len(audio) // block * block:  # The engine can do nothing with less.
                    yield audio[:whole]
                    audio = audio[whole:]

        return blocks()

    def play(self, samples: bytes, rate: int) -> None:
        pa = self._pa
        stream = self._new_stream(rate, ChannelMap(1))
        buffering = byref(BufferAttr(DEFAULT, len(samples), DEFAULT, DEFAULT, DEFAULT))
        flags = libpulse.ADJUST_LATENCY
        self._start(
            stream, pa.pa_stream_connect_playback(stream, None, buffering, flags, None, None)
        )
        pa.pa_stream_write(stream, samples, len(samples), None, 0, 0)
        self._complete(pa.pa_stream_drain(stream, None, None))

    def _device(self, source: libpulse.SourceInfo, default: bool) -> Device:
        name = source.name.decode()
        self._channel_maps[name] = ChannelMap.from_buffer_copy(source.channel_map)
        bus = self._pa.pa_proplist_gets(source.proplist, b"device.bus")
        return Device(
            name,
            (source.description or b"").decode(),
            source.channel_map.channels,
            RATE,
            on_server=True,
            default=default,
            monitor=source.monitor_of_sink != libpulse.NO_INDEX,
            bluetooth=bus == b"bluetooth" or name.startswith("bluez"),
            muted=bool(source.mute),
        )

    def _new_stream(self, rate: int, channel_map: ChannelMap) -> int:
        layout = SampleSpec(libpulse.SIGNED_16_BIT, rate, channel_map.channels)
        stream = self._pa.pa_stream_new(
            self._context, b"Wake word", byref(layout), byref(channel_map)
        )
        if not stream:
            raise Unavailable("the sound server has stopped: start it")
        return int(stream)

    def _start(self, stream: int, error: int) -> None:
        if error or not self._reach(
            libpulse.STREAM_READY, lambda: self._pa.pa_stream_get_state(stream)
        ):
            raise Unavailable("the sound server will not open the device: plug it in again")

    def _arrived(self, stream: int) -> Iterator[bytes]:
        data, size = ctypes.c_void_p(), ctypes.c_size_t()
        while self._pa.pa_stream_peek(stream, byref(data), byref(size)) == 0 and size.value:
            yield ctypes.string_at(data, size.value) if data else bytes(size.value)  # Or a hole.
            self._pa.pa_stream_drop(stream)

    def _reach(self, ready: int, state: Callable[[], int]) -> bool:
        """libpulse numbers its states in order: the steps up to `ready`, then the failures."""
        while state() < ready:
            self._pa.pa_mainloop_iterate(self._loop, True, None)
        return state() == ready

    def _complete(self, operation: int | None) -> None:
        if operation:
            while self._pa.pa_operation_get_state(operation) == libpulse.OPERATION_RUNNING:
                self._pa.pa_mainloop_iterate(self._loop, True, None)
            self._pa.pa_operation_unref(operation)
