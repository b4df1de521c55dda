"""The bytes that FFmpeg reads: a file or a pipe, cut where one recording ends and another begins.

FFmpeg stops without a word at the length in a WAV header, and at the end of the first of some
joined files. So each recording is shown to it as a file of its own.
"""

import os
import re
from io import BufferedIOBase, BytesIO
from typing import BinaryIO, cast

from pww.errors import AudioError

HEAD_BYTES, TRIAL_BYTES, READ_BYTES = 1024, 1 << 15, 1 << 18
MOST_KEPT_BYTES = 1 << 30
WAV, MP4, CAF = rb"RIFF....WAVE", rb"\0\0\0.ftyp", rb"caff\0\x01\0\0"
# How a recording starts, in the formats that do not simply run on when files are joined.
STARTS = [
    re.compile(start, re.DOTALL)
    for start in (
        *(WAV, MP4, CAF, rb"RF64....WAVE", rb"FORM....AIF[FC]", rb"fLaC[\0\x80]\0\0\x22"),
        *(rb"OggS\0\x02\0{8}", rb"\x1aE\xdf\xa3.{1,8}B\x86\x81\x01"),
    )
]
LONGEST_START = 16
# An Ogg file starts once for each of its tracks, within this many bytes.
SHORTEST_RECORDING = 512
WAV_DATA = re.compile(WAV + rb".*?data(....)", re.DOTALL)
TAGS = re.compile(rb"\0?(?:TAG|ID3|APETAGEX|[\w ]{4}...[\0-\3])", re.DOTALL)


class Source:
    """Reads at any position of a file, or at any that a pipe has not been told to forget."""

    def __init__(self, file: BinaryIO) -> None:
        self.seekable = file.seekable()
        self.caught_up = False  # Whether the next read may have to wait.
        self._file = file
        self._origin = file.tell() if self.seekable else 0
        self._kept = bytearray()
        self._forgotten = 0

    @property
    def size(self) -> int:
        return self._file.seek(0, os.SEEK_END) - self._origin

    def read(self, position: int, most: int, least: int = 1) -> bytes:
        """Waits for `least` bytes, and gives fewer only at the end."""
        if self.seekable:
            self._file.seek(self._origin + position)
            return self._file.read(most)
        start = position - self._forgotten
        while len(self._kept) < start + least and (more := self._receive()):
            self._kept += more
        self.caught_up = len(self._kept) < start + most
        return bytes(self._kept[start : start + most])

    def forget(self, position: int) -> None:
        """Nothing before `position` will be read again."""
        if not self.seekable and position > self._forgotten:
            del self._kept[: position - self._forgotten]
            self._forgotten = position

    def make_seekable(self) -> None:
        """Reads a pipe to its end, into memory so that no audio is left on disk."""
        whole = BytesIO(self._kept)
        whole.seek(0, os.SEEK_END)
        while more := self._receive():
            if whole.write(more) and whole.tell() > MOST_KEPT_BYTES:
                raise AudioError("in this format a pipe may bring 1 GiB at most; give the file")
        self._file, self._origin, self.seekable = whole, -self._forgotten, True
        self.caught_up = False

    def _receive(self) -> bytes:
        return cast(BufferedIOBase, self._file).read1(READ_BYTES)


class Recording:
    """The recording that begins at `start`, as a file object for FFmpeg.

    One `on_trial` may prove to be raw samples, so it is short and the source keeps its bytes.
    """

    def __init__(self, source: Source, start: int, *, on_trial: bool = False) -> None:
        self.on_trial = on_trial
        self.interruption: BaseException | None = None
        self._source = source
        self._start = self._position = start
        self._end = TRIAL_BYTES if on_trial else None
        self._next: int | None = None
        head = source.read(start, HEAD_BYTES, HEAD_BYTES)
        self._pattern = next((pattern for pattern in STARTS if pattern.match(head)), None)
        self.is_known = self._pattern is not None
        index_comes_last = re.match(MP4 + b"|" + CAF, head, re.DOTALL) and b"moov" not in head
        if index_comes_last and not source.seekable:
            source.make_seekable()
        # A recorder that was stopped, or that writes to a pipe, leaves a wrong length.
        # So a WAV file's audio ends at its stated length only if tags begin there.
        self._stated_end: int | None = None
        self.wav_header = b""
        if head.startswith(b"RIFF"):
            data = WAV_DATA.match(head) or WAV_DATA.match(source.read(start, 8192, 8192))
            self.wav_header = data[0] if data else b""
            if data and (length := int.from_bytes(data[1], "little")):
                self._stated_end = start + data.end() + length

    def read(self, size: int) -> bytes:
        try:
            return self._read(size)
        except BaseException as error:  # Ctrl-C cannot pass through FFmpeg.
            self.interruption = error
            return b""

    def seekable(self) -> bool:
        return self._source.seekable

    def tell(self) -> int:
        return self._position - self._start

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence == os.SEEK_END:
            self._position = offset + (self._end or self._source.size)
        else:
            self._position = offset + (self._position if whence == os.SEEK_CUR else self._start)
        return self.tell()

    def next_start(self) -> int | None:
        """Once FFmpeg has finished: where another recording begins, if one does."""
        self._end = None
        while self._pattern and self._next is None and self._read(READ_BYTES):
            self._end = self._stated_end = None
        return self._next

    def _read(self, size: int) -> bytes:
        source, position = self._source, self._position
        if self.interruption or (self._end and position >= self._end):
            return b""
        back = min(LONGEST_START, position - self._start)
        data = source.read(position - back, back + size, back + 1)
        ends = [self._end]
        skipped = max(self._start + SHORTEST_RECORDING - position + back, 0)
        if self._pattern and (found := self._pattern.search(data, skipped)):
            another = position - back + found.start()
            self._next = min(another, self._next or another)
            ends.append(another)
        stated = self._stated_end
        if stated and position <= stated < position - back + len(data):
            ends.append(stated if TAGS.match(source.read(stated, 9, 9)) else None)
        self._end = min(filter(None, ends), default=None)
        data = data[back : max(self._end - position, 0) + back if self._end else None]
        self._position += len(data)
        if not self.on_trial:
            source.forget(self._position - LONGEST_START)
        return data
