"""From a path to bytes, and from bytes to text."""

import bz2
import gzip
import lzma
import zipfile
from collections.abc import Callable, Iterator
from io import BytesIO, TextIOWrapper
from pathlib import Path
from typing import IO

import chardet

from gpubench import host
from gpubench.data.limits import COPIES, MAX_FILE_BYTES
from gpubench.data.readers.table import reading
from gpubench.errors import InputError

DECOMPRESSORS: dict[str, Callable] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
# A table of numbers has too few letters to tell legacy code pages apart, and a training file and
# its test file must not be read in different ones.
ENCODINGS = "utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 cp1252 latin-1"
# Examining more would take longer than parsing.
EXAMINED_BYTES = 2**24


def read_bytes(path: Path) -> tuple[bytes, str]:
    """The content of a file, decompressed, and the ending that it has without its compression."""
    suffix = path.suffix.lower()
    with reading(path.name, f"a {suffix or 'data'} file"):
        if suffix == ".zip":
            return _read_zip(path)
        if suffix in DECOMPRESSORS:
            with DECOMPRESSORS[suffix](path) as file:
                return _read_limited(file, path), Path(path.stem).suffix.lower()
        _require_size(path.stat().st_size, path.name)
        return path.read_bytes(), suffix


def _read_zip(path: Path) -> tuple[bytes, str]:
    with zipfile.ZipFile(path) as archive:
        members = [
            member
            for member in archive.infolist()
            if not member.is_dir() and not Path(member.filename).name.startswith(".")
        ]
        if len(members) != 1:
            raise InputError(
                f"{path.name} holds {len(members)} files. Unpack it, and give one as --data."
            )
        _require_size(members[0].file_size, path.name)
        return archive.read(members[0]), Path(members[0].filename).suffix.lower()


def _read_limited(file: IO[bytes], path: Path) -> bytes:
    blocks, size, free = [], 0, host.free_bytes()
    while block := file.read(2**24):
        size += len(block)
        _require_size(size, path.name, free)
        blocks.append(block)
    return b"".join(blocks)


def _require_size(size: int, origin: str, free: int | None = None) -> None:
    """`free` is the memory that there was before any of it was read."""
    room = (host.free_bytes() if free is None else free) // COPIES
    if size > min(room, MAX_FILE_BYTES):
        limit = f"the free memory can take {room:,}"
        limit = limit if room < MAX_FILE_BYTES else f"the limit is {MAX_FILE_BYTES:,}"
        raise InputError(
            f"{origin} holds at least {size:,} bytes, and {limit}. Save a sample of its rows."
        )


def archive(content: bytes, origin: str) -> BytesIO:
    """A zip archive, such as an xlsx or npz file, once its unpacked size is within the limit."""
    members = zipfile.ZipFile(BytesIO(content)).infolist()
    _require_size(sum(member.file_size for member in members), origin)
    return BytesIO(content)


def as_text(content: bytes, origin: str) -> bytes:
    """The content in UTF-8, with a newline at the end of each line."""
    found = chardet.detect(content, max_bytes=EXAMINED_BYTES, include_encodings=ENCODINGS.split())
    if found["encoding"] is None:
        raise InputError(
            f"{origin} is not text. Save it as CSV, or give it the ending of its format: "
            ".xlsx, .parquet, .npz, .gz, .bz2, .xz or .zip."
        )
    if found["encoding"] == "utf-8" and content.isascii() and b"\r" not in content:
        return content  # as it is, which saves a tenth of the time
    return TextIOWrapper(BytesIO(content), found["encoding"]).read().encode()


def lines(text: bytes) -> Iterator[str]:
    return map(bytes.decode, BytesIO(text))
