"""The few parts of libpulse's C interface that are used, as <pulse/pulseaudio.h> declares them."""

import functools
from ctypes import (
    CDLL,
    CFUNCTYPE,
    POINTER,
    Structure,
    c_char_p,
    c_int,
    c_int64,
    c_size_t,
    c_uint8,
    c_uint32,
    c_void_p,
)

NO_INDEX = DEFAULT = 0xFFFFFFFF
SIGNED_16_BIT = 3
CONTEXT_READY, STREAM_UNCONNECTED, STREAM_READY, OPERATION_RUNNING = 4, 0, 2, 0
NO_AUTOSPAWN = 0x1
DONT_MOVE, ADJUST_LATENCY, DONT_INHIBIT_AUTO_SUSPEND = 0x200, 0x2000, 0x8000
FRONT_LEFT, FRONT_RIGHT = 1, 2
SOURCE_EVENTS, SERVER_EVENTS = 0x2, 0x80
_MOST_CHANNELS = 32


class SampleSpec(Structure):
    _fields_ = (("format", c_int), ("rate", c_uint32), ("channels", c_uint8))


class ChannelMap(Structure):
    _fields_ = (("channels", c_uint8), ("map", c_int * _MOST_CHANNELS))


class Volumes(Structure):
    _fields_ = (("channels", c_uint8), ("values", c_uint32 * _MOST_CHANNELS))


class BufferAttr(Structure):
    _fields_ = tuple(
        (name, c_uint32) for name in ("maxlength", "tlength", "prebuf", "minreq", "fragsize")
    )


# These three go on, with fields that are not needed.
class SourceInfo(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("index", c_uint32),
        ("description", c_char_p),
        ("sample_spec", SampleSpec),
        ("channel_map", ChannelMap),
        ("owner_module", c_uint32),
        ("volume", Volumes),
        ("mute", c_int),
        ("monitor_of_sink", c_uint32),
        ("monitor_of_sink_name", c_char_p),
        ("latency", c_int64),
        ("driver", c_char_p),
        ("flags", c_int),
        ("proplist", c_void_p),
    )


class RecorderInfo(Structure):  # pa_source_output_info
    _fields_ = (
        ("index", c_uint32),
        ("name", c_char_p),
        *((name, c_uint32) for name in ("owner_module", "client", "source")),
    )


class ServerInfo(Structure):
    _fields_ = (
        *((name, c_char_p) for name in ("user", "host", "version", "name")),
        ("sample_spec", SampleSpec),
        ("default_sink_name", c_char_p),
        ("default_source_name", c_char_p),
    )


OnSource = CFUNCTYPE(None, c_void_p, POINTER(SourceInfo), c_int, c_void_p)
OnRecorder = CFUNCTYPE(None, c_void_p, POINTER(RecorderInfo), c_int, c_void_p)
OnServer = CFUNCTYPE(None, c_void_p, POINTER(ServerInfo), c_void_p)
OnEvent = CFUNCTYPE(None, c_void_p, c_int, c_uint32, c_void_p)

# The result, then the arguments: p is a pointer, i an int, z a size, q 64 bits, s a string.
_TYPES = {"p": c_void_p, "i": c_int, "z": c_size_t, "q": c_int64, "s": c_char_p, "-": None}
_FUNCTIONS = {
    "pa_mainloop_new": "p",
    "pa_mainloop_get_api": "pp",
    "pa_mainloop_iterate": "ipip",
    "pa_mainloop_free": "-p",
    "pa_context_new": "pps",
    "pa_context_connect": "ipsip",
    "pa_context_get_state": "ip",
    "pa_context_get_server_info": "pppp",
    "pa_context_get_source_info_list": "pppp",
    "pa_context_get_source_output_info_list": "pppp",
    "pa_context_set_subscribe_callback": "-ppp",
    "pa_context_subscribe": "ppipp",
    "pa_context_disconnect": "-p",
    "pa_context_unref": "-p",
    "pa_operation_get_state": "ip",
    "pa_operation_unref": "-p",
    "pa_proplist_gets": "sps",
    "pa_proplist_from_string": "ps",
    "pa_proplist_free": "-p",
    "pa_stream_new_with_proplist": "ppsppp",
    "pa_stream_connect_record": "ipspi",
    "pa_stream_connect_playback": "ipspipp",
    "pa_stream_disconnect": "ip",
    "pa_stream_unref": "-p",
    "pa_stream_get_state": "ip",
    "pa_stream_readable_size": "zp",
    "pa_stream_peek": "ippp",
    "pa_stream_drop": "ip",
    "pa_stream_write": "ippzpqi",
    "pa_stream_drain": "pppp",
}


@functools.cache
def load() -> CDLL:
    """Raises OSError on a machine without it."""
    library = CDLL("libpulse.so.0")
    for name, signature in _FUNCTIONS.items():
        function = getattr(library, name)
        function.restype, *function.argtypes = (_TYPES[letter] for letter in signature)
    return library
