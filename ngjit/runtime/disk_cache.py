"""Machine code on disk, named by a hash of all that went into it.

An entry is a magic number with the format's version, a checksum, the program's needs and its
object files, each after its length. Nothing is locked: an entry appears by renaming, and any that
fails its checksum is compiled again.
"""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import hashlib
import os
import re
import stat
import struct
import warnings
from collections.abc import Iterator
from pathlib import Path

import llvmlite
import mlir
import numpy as np
import platformdirs

from ngjit.contract.abi import Executable, Needs

MAX_BYTES = 256 << 20  # some ten thousand programs
TRIMMED_SHARE = 0.75  # trimming leaves room, so that it is not needed again at once
BYTES_PER_TRIM = 1 << 20  # on average, this much is written between two listings of the folder

_MAGIC = b"ngjit\0\0\2"
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_NEEDS = struct.Struct(
    "<" + "".join("?" if f.type == "bool" else "q" for f in dataclasses.fields(Needs))
)
_LENGTH = struct.Struct("<q")
_OWN_FILE = re.compile(r"[0-9a-f]{64}\.ngjit(\.[0-9a-f]{16})?")
_warned_about: set[Path] = set()


def _toolchain_digest() -> bytes:
    """Changes with ngjit's source and with each library that has a say in the machine code."""
    digest = hashlib.sha256(repr((llvmlite.__version__, np.__version__)).encode())
    # The bindings do not know their version, but their installer's record is named after it.
    bindings = Path(next(iter(mlir.__path__)))
    records = sorted(path.name for path in bindings.parent.glob("*mlir*.dist-info"))
    libraries = sorted((path.name, path.stat().st_size) for path in bindings.glob("_mlir_libs/*.*"))
    digest.update(repr((records, libraries)).encode())
    for place, _, names in sorted(os.walk(Path(__file__).parent.parent)):
        for name in sorted(name for name in names if name.endswith((".py", ".mlir"))):
            with open(os.path.join(place, name), "rb", buffering=0) as source:
                digest.update(hashlib.sha256(source.read()).digest())
    return digest.digest()


_TOOLCHAIN = _toolchain_digest()  # now, while the files are those that were imported


@functools.cache
def source_is_as_imported() -> bool:
    """Ask once the passes are loaded: after an upgrade, they are not those that the keys name."""
    return _toolchain_digest() == _TOOLCHAIN


def key_of(*parts: str) -> str:
    digest = hashlib.sha256(_TOOLCHAIN)
    for part in parts:
        digest.update(hashlib.sha256(part.encode()).digest())
    return digest.hexdigest()


def folder() -> Path:
    return Path(os.environ.get("NGJIT_CACHE_DIR") or platformdirs.user_cache_dir("ngjit"))


def load(key: str) -> Executable | None:
    try:
        with _opened_folder() as directory:
            descriptor = os.open(_name(key), os.O_RDONLY | os.O_NONBLOCK, dir_fd=directory)
            with open(descriptor, "rb") as file:
                if not _is_private(os.fstat(descriptor)):
                    return None
                with contextlib.suppress(OSError):  # a read-only cache still serves
                    os.utime(descriptor)
                return _decode(key, file.read())
    except OSError:
        return None


def store(key: str, executable: Executable) -> Executable:
    """Write the entry if that is possible, and give the executable back either way."""
    data = _encode(key, executable)
    try:
        folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        with _opened_folder() as directory:
            _write_atomically(directory, _name(key), data)
            # The key is as good as a random number, and needs no count shared between processes.
            if int(key, 16) % BYTES_PER_TRIM < len(data):
                _trim(directory)
    except OSError as error:
        if folder() not in _warned_about:
            _warned_about.add(folder())
            warnings.warn(
                f"ngjit cannot keep compiled code in {folder()}: {error.strerror or error}. "
                "Set NGJIT_CACHE_DIR to another folder, or pass cache=False.",
                RuntimeWarning,
                stacklevel=1,
            )
    return executable


def entries() -> list[os.stat_result]:
    """The status of each of ngjit's files in the folder."""
    try:
        with _opened_folder() as directory:
            return list(_own_files(directory).values())
    except FileNotFoundError:
        return []


def clear() -> None:
    """Delete ngjit's files in the folder, and no others."""
    with contextlib.suppress(FileNotFoundError), _opened_folder() as directory:
        for name in _own_files(directory):
            _remove(directory, name)


def _name(key: str) -> str:
    return f"{key}.ngjit"


def _checksum(key: str, body: bytes) -> bytes:
    return hashlib.sha256(key.encode() + body).digest()


def _encode(key: str, executable: Executable) -> bytes:
    body = _NEEDS.pack(*dataclasses.astuple(executable.needs))
    body += b"".join(_LENGTH.pack(len(file)) + file for file in executable.object_files)
    return _MAGIC + _checksum(key, body) + body


def _decode(key: str, data: bytes) -> Executable | None:
    body = data[len(_MAGIC) + _CHECKSUM_BYTES :]
    if not data.startswith(_MAGIC + _checksum(key, body)):
        return None
    files, end = [], _NEEDS.size
    while end < len(body):
        start = end + _LENGTH.size
        end = start + _LENGTH.unpack_from(body, end)[0]
        files.append(body[start:end])
    return Executable(tuple(files), Needs(*_NEEDS.unpack_from(body)))


def _is_private(status: os.stat_result) -> bool:
    others_write = status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
    return status.st_uid in (os.geteuid(), 0) and not others_write


@contextlib.contextmanager
def _opened_folder() -> Iterator[int]:
    """Files are opened through this descriptor, so the folder that was checked is the one used."""
    directory = os.open(folder(), os.O_RDONLY | os.O_DIRECTORY)
    try:
        if not _is_private(os.fstat(directory)):
            raise PermissionError("other users can write to it")
        yield directory
    finally:
        os.close(directory)


def _write_atomically(directory: int, name: str, data: bytes) -> None:
    partial = f"{name}.{os.urandom(8).hex()}"
    descriptor = os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=directory)
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
        os.replace(partial, name, src_dir_fd=directory, dst_dir_fd=directory)
    except BaseException:
        _remove(directory, partial)
        raise


def _remove(directory: int, name: str) -> None:
    with contextlib.suppress(FileNotFoundError):  # another process was quicker
        os.unlink(name, dir_fd=directory)


def _own_files(directory: int) -> dict[str, os.stat_result]:
    """Entries, and what killed writers left."""
    files = {}
    for name in filter(_OWN_FILE.fullmatch, os.listdir(directory)):
        with contextlib.suppress(FileNotFoundError):
            files[name] = os.stat(name, dir_fd=directory, follow_symlinks=False)
    return files


def _trim(directory: int) -> None:
    files = _own_files(directory)
    total = sum(status.st_size for status in files.values())
    if total <= MAX_BYTES:
        return
    for name in sorted(files, key=lambda name: files[name].st_mtime_ns):
        if total <= MAX_BYTES * TRIMMED_SHARE:
            break
        _remove(directory, name)
        total -= files[name].st_size
