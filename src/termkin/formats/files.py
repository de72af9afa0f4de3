"""Files to bytes and text, within stated limits."""

import bz2
import gzip
import io
import lzma
import re
import sys
import zipfile
import zlib
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import IO, TYPE_CHECKING, BinaryIO

from termkin.errors import InputError

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

MEGABYTE = 1 << 20
GIGABYTE = 1 << 30

MAX_FILE_BYTES = 1 * GIGABYTE  # Of a file that is read whole, once decompressed.
MAX_DECOMPRESSED_BYTES = 16 * GIGABYTE  # Of a file that is streamed.
MAX_COMPRESSION_RATIO = 200  # Gzip makes an OWL file about 20 times smaller, and a bomb 1,000 times.
ANY_RATIO_BYTES = 128 * MEGABYTE  # Up to this size, a file may be as repetitive as it likes.
MAX_NESTING = 200  # Levels of JSON, XML or brackets.
MAX_TEXT_LENGTH = 20_000  # Characters in one text to map.
MAX_ROWS = 20_000_000
MAX_COLUMNS = 16_384
MAX_CELLS = 100_000_000

STANDARD_INPUT = "-"
NOT_IN_XML = "[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"

File = str | PathLike[str]

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # In order of preference: nearly any bytes are valid in the last.
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0e-\x19]")
_DAMAGE = (OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


def name_of(path: File) -> str:
    """What messages call the file."""
    return "standard input" if str(path) == STANDARD_INPUT else str(path)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def open_bytes(path: File) -> BinaryIO:
    """Open a file, or `-`, decompressing gzip, bzip2, xz and a zip of one file whatever it is called.

    The stream has `peek`, and need not be seekable. Reading a damaged archive or a bomb raises `InputError`.
    """
    name = name_of(path)
    with ExitStack() as opened:
        file = opened.enter_context(_open_seekable(path))
        magic = file.read(10)
        file.seek(0)
        stream: IO[bytes] | io.BufferedIOBase | None = None
        if magic.startswith(b"\x1f\x8b"):
            stream = gzip.GzipFile(fileobj=file)
        elif magic.startswith(b"BZh") and magic[4:] in (b"1AY&SY", b"\x17rE8P\x90"):
            stream = bz2.BZ2File(file)
        elif magic.startswith(b"\xfd7zXZ\0"):
            stream = lzma.LZMAFile(file)  # noqa: SIM115
        elif magic.startswith((b"PK\3\4", b"PK\5\6")):
            stream = _only_member(file, name)
        opened.pop_all()
    return file if stream is None else io.BufferedReader(_Decompressed(stream, file, name), MEGABYTE)


def read_bytes(path: File) -> bytes:
    """The whole of a file, decompressed."""
    with open_bytes(path) as stream:
        return _read_whole(stream, name_of(path))


def read_text(path: File) -> str:
    """The whole of a UTF-8, UTF-16 or Windows-1252 file, with every line ending as a line feed."""
    return decode(read_bytes(path), name_of(path))


def decode(data: bytes, name: str) -> str:
    from charset_normalizer import from_bytes

    # Any valid reading passes the threshold, so that the order of preference decides and not a guess.
    readings = from_bytes(data, cp_isolation=_ENCODINGS, threshold=1e9, steps=1, preemptive_behaviour=False)
    best = min(readings, key=lambda reading: _ENCODINGS.index(reading.encoding), default=None)
    text = str(best)
    if best is None or _is_binary(text):
        raise InputError(f"{name}: this is not text in UTF-8, UTF-16 or Windows-1252")
    text = text.lstrip("\ufeff").replace("\0", "")
    if not text or text.isspace():
        raise InputError(f"{name}: the file is empty")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def zip_members(data: bytes, name: str) -> list[bytes]:
    """The parts of a zipped document, all of which together must be within the limits."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            size = sum(part.file_size for part in archive.infolist())
            if size <= min(MAX_FILE_BYTES, _allowance(len(data))):
                return [archive.open(part).read(part.file_size + 1) for part in archive.infolist()]
    except _DAMAGE as error:
        raise _damaged(name) from error
    raise _bomb(name)


def check_unpacked(size: int, name: str) -> None:
    """For a format that stores a text once, however many cells hold it."""
    if size > MAX_FILE_BYTES:
        raise _bomb(name)


def _is_binary(text: str) -> bool:
    """Exports leave a stray control character or NUL. A run of NULs is a download that was cut short."""
    return 20 * len(_CONTROL_CHARACTERS.findall(text, 0, 2000)) > min(len(text), 2000) or "\0" * 512 in text


def _open_seekable(path: File) -> BinaryIO:
    if str(path) == STANDARD_INPUT:
        return io.BufferedReader(io.BytesIO(_read_whole(sys.stdin.buffer, name_of(path))))
    try:
        file = Path(path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    if file.seekable():
        return file
    with file:
        return io.BufferedReader(io.BytesIO(_read_whole(file, str(path))))


def _read_whole(stream: BinaryIO, name: str) -> bytes:
    whole = io.BytesIO()
    while chunk := stream.read(4 * MEGABYTE):
        if whole.tell() + len(chunk) > MAX_FILE_BYTES:
            raise InputError(f"{name}: larger than the limit of {MAX_FILE_BYTES / GIGABYTE:g} GB")
        whole.write(chunk)
    return whole.getvalue()


def _only_member(file: BinaryIO, name: str) -> IO[bytes] | None:
    """The one file in a zip, or None for a workbook, which is a zip that is read as it stands."""
    try:
        archive = zipfile.ZipFile(file)
        members = [part for part in archive.namelist() if not part.endswith("/") and "__MACOSX/" not in part]
        if "[Content_Types].xml" in members:
            file.seek(0)
            return None
        if len(members) == 1:
            return archive.open(members[0])
    except _DAMAGE as error:
        raise _damaged(name) from error
    raise InputError(f"{name}: the zip holds {len(members)} files; unpack it and name the one to read")


def _allowance(compressed_bytes: int) -> int:
    return max(ANY_RATIO_BYTES, MAX_COMPRESSION_RATIO * compressed_bytes)


def _damaged(name: str) -> InputError:
    return InputError(f"{name}: the file is cut short, damaged or encrypted")


def _bomb(name: str) -> InputError:
    return InputError(f"{name}: unpacks to more than the limit on decompressed size")


class _Decompressed(io.RawIOBase):
    """Compares what comes out with what has gone in so far, which shows a bomb long before its end."""

    def __init__(self, stream: IO[bytes] | io.BufferedIOBase, file: BinaryIO, name: str) -> None:
        self._stream, self._file, self._name = stream, file, name
        self._produced = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        view = memoryview(buffer)
        try:
            chunk = self._stream.read(min(len(view), MEGABYTE))
        except _DAMAGE as error:
            raise _damaged(self._name) from error
        self._produced += len(chunk)
        if self._produced > min(MAX_DECOMPRESSED_BYTES, _allowance(self._file.tell())):
            raise _bomb(self._name)
        view[: len(chunk)] = chunk
        return len(chunk)

    def close(self) -> None:
        self._stream.close()
        self._file.close()
        super().close()
