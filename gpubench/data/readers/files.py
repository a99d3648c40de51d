"""From a path to bytes, and from bytes to text."""

import bz2
import gzip
import lzma
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BytesIO, TextIOWrapper
from pathlib import Path

import chardet

from gpubench import host
from gpubench.data.columns import quoted
from gpubench.data.limits import COPIES, MAX_FILE_BYTES
from gpubench.errors import InputError

DECOMPRESSORS: dict[str, Callable] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
# In a zip archive: not a folder, nor the hidden notes that macOS adds.
VISIBLE_FILE = r"(^|/)[^./][^/]*$"
# A table of numbers has too few letters to tell legacy code pages apart.
ENCODINGS = "utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 cp1252 latin-1"
LONE_RETURN = re.compile(rb"\r[^\n]")
# Examining more would take longer than parsing.
EXAMINED_BYTES = 2**24


@contextmanager
def reading(origin: str, kind: str) -> Iterator[None]:
    """Turn a library's complaint about a damaged file, whatever its type, into an InputError."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(
            f"Cannot read {origin} as {kind}: {quoted(error, 160)}. Check that it is whole and "
            "that its ending matches its format, or save it again."
        ) from error


def read_bytes(path: Path) -> tuple[bytes, str]:
    """The content of a file, decompressed, and the ending that it has without its compression."""
    suffix, room = path.suffix.lower(), _room()
    _require_size(path.stat().st_size, room, path.name)
    if suffix in DECOMPRESSORS:
        with DECOMPRESSORS[suffix](path) as file:
            content = file.read(room + 1)
        _require_size(len(content), room, path.name)
        return content, Path(path.stem).suffix.lower()
    if suffix == ".zip":
        packed = zipfile.ZipFile(archive(path.read_bytes(), path.name))
        names = [name for name in packed.namelist() if re.search(VISIBLE_FILE, name)]
        if len(names) != 1:
            raise InputError(f"{path.name} holds {len(names)} files. Unpack it, and give one.")
        return packed.read(names[0]), Path(names[0]).suffix.lower()
    return path.read_bytes(), suffix


def archive(content: bytes, origin: str) -> BytesIO:
    """A zip archive, such as an xlsx or npz file, once its unpacked size is within the limit."""
    members = zipfile.ZipFile(BytesIO(content)).infolist()
    _require_size(sum(member.file_size for member in members), _room(), origin)
    return BytesIO(content)


def _room() -> int:
    return min(host.free_bytes() // COPIES, MAX_FILE_BYTES)


def _require_size(size: int, room: int, origin: str) -> None:
    if size > room:
        limit = "the free memory can take" if room < MAX_FILE_BYTES else "the limit is"
        raise InputError(f"{origin} has {size:,} bytes or more, and {limit} {room:,}. Sample it.")


def as_text(content: bytes, origin: str) -> bytes:
    """The content in UTF-8, with a newline at the end of each line, after any carriage return."""
    found = chardet.detect(content, max_bytes=EXAMINED_BYTES, include_encodings=ENCODINGS.split())
    if found["encoding"] is None:
        raise InputError(f"{origin} is not text. Save it as CSV, or give it its format's ending.")
    if found["encoding"] == "utf-8" and not LONE_RETURN.search(content, 0, EXAMINED_BYTES):
        return content
    return TextIOWrapper(BytesIO(content), found["encoding"]).read().encode()
