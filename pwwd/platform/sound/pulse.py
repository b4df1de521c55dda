"""The sound server: PulseAudio, or PipeWire through pipewire-pulse.

Through PortAudio and ALSA's plug-in, capture takes several times the CPU, the server mixes an
array's channels into ALSA's layout, and it moves the stream to another source without a word.
"""

import ctypes
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from ctypes import byref
from functools import partial
from typing import Any, NamedTuple

from pwwd.platform.sound import libpulse
from pwwd.platform.sound.devices import BACKLOG_SECONDS, BLOCK_SECONDS, Device, Output, Unavailable
from pwwd.platform.sound.libpulse import DEFAULT, NO_INDEX, BufferAttr, ChannelMap, SampleSpec

# The server resamples without buffering, where soxr would hold back 30 ms.
RATE = 16_000
MOST_BACKLOG_READS = 6
SOCKET_SECONDS = 0.5  # A read that brings this much may have left more.
MICROPHONE = PLAYBACK = b'media.name="Wake word"'
# Older PipeWire ignores the flag that lets an output sleep, but obeys the property.
REFERENCE = b'media.name="Echo reference" node.passive=true'


def connect() -> Server | None:
    try:
        server = Server()
    except OSError:  # No libpulse: this machine has ALSA alone.
        return None
    if server.connected:
        return server
    server.close()
    return None


class _Source(NamedTuple):
    number: int
    module: int
    channel_map: ChannelMap


class Stream:
    """An open source or output."""

    def __init__(self, pointer: int, channels: int) -> None:
        self._pa, self._pointer, self._channels = libpulse.load(), pointer, channels

    @property
    def seconds(self) -> float:
        """Of what `read` would give."""
        size = self._pa.pa_stream_readable_size(self._pointer) if self.alive else 0
        return size / (2 * self._channels * RATE)

    @property
    def alive(self) -> bool:
        return bool(self._pa.pa_stream_get_state(self._pointer) == libpulse.STREAM_READY)

    def read(self) -> bytes:
        """What `Server.receive` has brought since the last call."""
        data, size, parts = ctypes.c_void_p(), ctypes.c_size_t(), []
        arguments = self._pointer, byref(data), byref(size)
        while self._pa.pa_stream_peek(*arguments) == 0 and size.value:
            parts.append(ctypes.string_at(data, size.value) if data else bytes(size.value))
            self._pa.pa_stream_drop(self._pointer)
        return b"".join(parts)

    def close(self) -> None:
        self._pa.pa_stream_disconnect(self._pointer)
        self._pa.pa_stream_unref(self._pointer)


class Server:
    """`changed` is set when a source or a default changes, and cleared by `devices`."""

    def __init__(self) -> None:
        self._pa = pa = libpulse.load()
        self._loop = pa.pa_mainloop_new()
        self._context = pa.pa_context_new(pa.pa_mainloop_get_api(self._loop), b"pwwd")
        self._sources: dict[str, _Source] = {}
        self._default_monitor: str | None = None
        self.changed = False
        self._on_event = libpulse.OnEvent(lambda *_: setattr(self, "changed", True))
        refused = pa.pa_context_connect(self._context, None, libpulse.NO_AUTOSPAWN, None)
        self.connected = not refused and self._reach(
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
        self.changed, self._default_monitor = False, None
        defaults: dict[str, bytes] = {}
        found: list[Device] = []

        def note_server(_: int, info: Any, __: int) -> None:
            if info:
                defaults["source"] = info.contents.default_source_name
                defaults["sink"] = info.contents.default_sink_name

        def note_source(_: int, info: Any, *__: int) -> None:
            if info:
                source = info.contents
                found.append(self._device(source, source.name == defaults.get("source")))
                if found[-1].monitor and source.monitor_of_sink_name == defaults.get("sink"):
                    self._default_monitor = found[-1].name

        on_server, on_source = libpulse.OnServer(note_server), libpulse.OnSource(note_source)
        self._complete(self._pa.pa_context_get_server_info(self._context, on_server, None))
        self._complete(self._pa.pa_context_get_source_info_list(self._context, on_source, None))
        return sorted(found, key=lambda device: device.monitor)

    def output(self, microphone: Device) -> Output:
        """The default output's monitor, as of the last call of `devices`."""
        if not (monitor := self._default_monitor):
            return Output(why_not="the sound server has no output")
        if microphone.name == monitor or self._feeds(monitor, microphone.name):
            # Whoever wires the output to the input wants it heard.
            return Output(why_not="this input is a copy of the output, so that is what it hears")
        return Output(monitor)

    def record(self, device: Device) -> Stream:
        channel_map = self._sources[device.name].channel_map
        return self._ready(self._connect(device.name, channel_map, MICROPHONE), device.channels)

    def record_monitor(self, name: str) -> Stream:
        """In stereo, since each speaker has an echo of its own. It lets the output sleep."""
        stereo = ChannelMap(2, (libpulse.FRONT_LEFT, libpulse.FRONT_RIGHT))
        stream = self._connect(name, stereo, REFERENCE, libpulse.DONT_INHIBIT_AUTO_SUSPEND)
        self._complete(self._pa.pa_context_get_server_info(self._context, None, None))
        if self._pa.pa_stream_get_state(stream) == libpulse.STREAM_READY:
            return Stream(stream, 2)
        # PipeWire opens a passive stream only once the output runs, so wake that for a moment.
        with closing(self._ready(self._connect(name, stereo, MICROPHONE), 2)):
            return self._ready(stream, 2)

    def receive(self, *, wait: bool) -> None:
        """Takes in all that the server has sent. With `wait`, at least something."""
        iterate, loop = self._pa.pa_mainloop_iterate, self._loop
        if wait:
            iterate(loop, True, None)
        while iterate(loop, False, None) > 0:
            pass

    def receive_backlog(self, streams: Sequence[Stream | None]) -> None:
        """Reads on until each stream that is flowing has given what the server kept back.

        Otherwise the reference could come long after its echo, on a machine that is busy.
        """
        behind = {stream: stream.seconds for stream in streams if stream and stream.seconds}
        for _ in range(MOST_BACKLOG_READS):
            if not behind:
                return
            time.sleep(BACKLOG_SECONDS)
            self.receive(wait=False)
            behind = {
                stream: stream.seconds
                for stream, had in behind.items()
                if not 0 < stream.seconds - had < SOCKET_SECONDS
            }

    def play(self, samples: bytes, rate: int) -> None:
        pa = self._pa
        stream = self._new_stream(PLAYBACK, rate, ChannelMap(1))
        buffering = byref(BufferAttr(DEFAULT, len(samples), DEFAULT, DEFAULT, DEFAULT))
        flags = libpulse.ADJUST_LATENCY
        pa.pa_stream_connect_playback(stream, None, buffering, flags, None, None)
        self._ready(stream, 1)
        pa.pa_stream_write(stream, samples, len(samples), None, 0, 0)
        self._complete(pa.pa_stream_drain(stream, None, None))

    def _device(self, source: libpulse.SourceInfo, default: bool) -> Device:
        name, channel_map = source.name.decode(), ChannelMap.from_buffer_copy(source.channel_map)
        self._sources[name] = _Source(source.index, source.owner_module, channel_map)
        bus, master = (
            self._pa.pa_proplist_gets(source.proplist, key) or b""
            for key in (b"device.bus", b"device.master_device")
        )
        return Device(
            name,
            (source.description or b"").decode(),
            channel_map.channels,
            RATE,
            on_server=True,
            default=default,
            monitor=source.monitor_of_sink != NO_INDEX,
            # A filter on a headset's microphone holds it open just the same.
            bluetooth=bus == b"bluetooth" or b"bluez" in (source.name[:5], master[:5]),
            muted=bool(source.mute),
        )

    def _feeds(self, monitor: str, microphone: str) -> bool:
        """Whether the module that makes `microphone` records from `monitor`, as a remap does."""
        recorders = set()

        def note(_: int, info: Any, *__: int) -> None:
            if info and info.contents.owner_module != NO_INDEX:
                recorders.add((info.contents.owner_module, info.contents.source))

        callback = libpulse.OnRecorder(note)
        ask = self._pa.pa_context_get_source_output_info_list
        self._complete(ask(self._context, callback, None))
        return (self._sources[microphone].module, self._sources[monitor].number) in recorders

    def _connect(self, name: str, layout: ChannelMap, properties: bytes, flags: int = 0) -> int:
        stream = self._new_stream(properties, RATE, layout)
        block = round(RATE * BLOCK_SECONDS) * 2 * layout.channels
        buffering = byref(BufferAttr(DEFAULT, DEFAULT, DEFAULT, DEFAULT, block))
        flags |= libpulse.DONT_MOVE | libpulse.ADJUST_LATENCY
        self._pa.pa_stream_connect_record(stream, name.encode(), buffering, flags)
        return stream

    def _new_stream(self, properties: bytes, rate: int, channel_map: ChannelMap) -> int:
        layout = SampleSpec(libpulse.SIGNED_16_BIT, rate, channel_map.channels)
        proplist = self._pa.pa_proplist_from_string(properties)
        stream = self._pa.pa_stream_new_with_proplist(
            self._context, None, byref(layout), byref(channel_map), proplist
        )
        self._pa.pa_proplist_free(proplist)
        if not stream:
            raise Unavailable("the sound server has stopped: start it")
        return int(stream)

    def _ready(self, stream: int, channels: int) -> Stream:
        state = partial(self._pa.pa_stream_get_state, stream)
        if state() == libpulse.STREAM_UNCONNECTED or not self._reach(libpulse.STREAM_READY, state):
            raise Unavailable("the sound server will not open the device: plug it in again")
        return Stream(stream, channels)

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
