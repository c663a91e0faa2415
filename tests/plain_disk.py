"""Asks a file system about files that it had from the start, and prints the answers as JSON.

Each argument is a folder with at least 11 files that are not empty, and 3 folders that are not.
"""

import errno
import fcntl
import json
import mmap
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path


def identity(path: Path) -> tuple[int, int]:
    return path.lstat().st_dev, path.lstat().st_ino


def rename_folder(folder: Path) -> object:
    before, names = identity(folder), sorted(os.listdir(folder))
    (folder.parent / "elsewhere").mkdir()
    moved = folder.rename(folder.parent / "elsewhere" / "moved")
    return identity(moved) == before, sorted(os.listdir(moved)) == names, folder.exists()


def rename_folder_from_a_long_path(folder: Path) -> object:
    deep = folder.parent / ("d" * 200) / ("e" * 200)
    deep.mkdir(parents=True)
    return bool(os.listdir(folder.rename(deep / "there").rename(folder.parent / "back")))


def remove_folder(folder: Path) -> object:
    try:
        folder.rmdir()
    except OSError as error:
        refusal = error.errno
    shutil.rmtree(folder)
    folder.mkdir()
    return refusal, os.listdir(folder), folder.stat().st_nlink


def write_keeps_identity(file: Path) -> object:
    before = identity(file)
    with file.open("rb") as reader:
        with file.open("r+b") as writer:
            writer.write(b"!")
        seen = reader.read(1)
    listed = {entry.name: entry.inode() for entry in os.scandir(file.parent)}
    return seen.decode(), identity(file) == before, listed[file.name] == before[1]


def rename_keeps_identity(file: Path) -> object:
    before = identity(file)
    return identity(file.rename(file.with_name("renamed"))) == before


def hard_link(file: Path) -> object:
    before, other = identity(file), file.with_name("linked")
    os.link(file, other)
    other.write_text("new")
    answers = [identity(other) == before, file.stat().st_nlink, file.read_text()]
    file.unlink()
    return [*answers, other.stat().st_nlink]


def one_device(file: Path) -> object:
    file.with_name("fresh").touch()
    paths = [file, file.parent, file.with_name("fresh")]
    return len({path.stat().st_dev for path in paths}), len({identity(path) for path in paths})


def attributes(file: Path) -> object:
    before = os.listxattr(file)
    os.setxattr(file, "user.note", b"x")
    return before, os.listxattr(file), os.getxattr(file, "user.note").decode()


def locks(file: Path) -> object:
    with file.open("rb") as holder:
        fcntl.flock(holder, fcntl.LOCK_EX)
        with file.open("ab"):
            return subprocess.call(["flock", "-n", file, "true"])


def mapping(file: Path) -> object:
    with file.open("r+b") as opened, mmap.mmap(opened.fileno(), 1) as memory:
        memory[:] = b"!"
        return file.read_bytes()[:1].decode()


def unlink_while_open(file: Path) -> object:
    with file.open("r+b") as opened:
        file.unlink()
        return os.fstat(opened.fileno()).st_nlink, len(opened.read(1))


def mode_keeps_time(file: Path) -> object:
    before = file.stat()
    file.chmod(0o600)
    return file.stat().st_mtime_ns == before.st_mtime_ns, file.stat().st_ino == before.st_ino


def reading_is_noted(file: Path) -> object:
    os.utime(file, (1000, 2000))
    file.read_bytes()
    return file.stat().st_atime > 2000


def space(file: Path) -> object:
    disk = os.statvfs(file)
    return disk.f_namemax, 0 < disk.f_bavail <= disk.f_blocks, disk.f_flag & os.ST_RDONLY


Question = Callable[[Path], object]
OF_FOLDERS: list[Question] = [rename_folder, rename_folder_from_a_long_path, remove_folder]
OF_FILES: list[Question] = [
    *(write_keeps_identity, rename_keeps_identity, hard_link, one_device, attributes, locks),
    *(mapping, unlink_while_open, mode_keeps_time, reading_is_noted, space),
]


def ask(top: Path) -> dict[str, object]:
    entries = sorted(os.scandir(top), key=lambda entry: entry.name)
    folders = [Path(entry) for entry in entries if entry.is_dir(follow_symlinks=False)]
    files = [Path(entry) for entry in entries if entry.is_file(follow_symlinks=False)]
    answers: dict[str, object] = {}
    for questions, paths in ((OF_FOLDERS, folders), (OF_FILES, files)):
        for question, path in zip(questions, paths[: len(questions)], strict=True):
            try:
                answers[question.__name__] = question(path)
            except OSError as error:
                answers[question.__name__] = errno.errorcode[error.errno or 0]
    return answers


if __name__ == "__main__":
    json.dump([ask(Path(top)) for top in sys.argv[1:]], sys.stdout)
