"""casefold.py STORE MOUNT OPTIONS: shows a folder as a file system that, like APFS, keeps a name as
it was written and finds it in any letter case or Unicode form. Few Linux kernels have one.
"""

import os
import sys
import unicodedata

from fusepy import FUSE, Operations

FIELDS = ("st_mode", "st_ino", "st_nlink", "st_size", "st_blocks")
TIMES = ("st_atime", "st_mtime", "st_ctime")


def fold(name):
    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", name).casefold())


def decode(name):
    return os.fsdecode(name.encode("latin-1"))


def encode(name):
    return os.fsencode(name).decode("latin-1")


def find(path):
    """Where that path is stored, or would be."""
    found = "."
    for name in filter(None, decode(path).split("/")):
        if not os.path.lexists(f"{found}/{name}"):
            name = next((each for each in os.listdir(found) if fold(each) == fold(name)), name)
        found += f"/{name}"
    return found


def by_path(call):
    return lambda self, path, *rest: call(find(path), *rest)


class Folding(Operations):
    use_ns = True
    chmod, mkdir, mknod = by_path(os.chmod), by_path(os.mkdir), by_path(os.mknod)
    open, rmdir, unlink = by_path(os.open), by_path(os.rmdir), by_path(os.unlink)

    def getattr(self, path, file=None):
        info = os.fstat(file) if file else os.lstat(find(path))
        times = {name: getattr(info, f"{name}_ns") for name in TIMES}
        return {name: getattr(info, name) for name in FIELDS} | times

    def readdir(self, path, _):
        with os.scandir(find(path)) as entries:
            found = [(encode(each.name), {"st_ino": each.inode()}, 0) for each in entries]
        return [".", "..", *found]

    def readlink(self, path):
        return encode(os.readlink(find(path)))

    def symlink(self, path, target):
        os.symlink(decode(target), find(path))

    def link(self, path, source):
        os.link(find(source), find(path), follow_symlinks=False)

    def rename(self, old, new):
        source, target = find(old), find(new)
        if source == target:
            target = os.path.join(os.path.dirname(target), os.path.basename(decode(new)))
        os.rename(source, target)

    def utimens(self, path, times=None):
        os.utime(find(path), follow_symlinks=False, **({"ns": times} if times else {}))

    def create(self, path, mode):
        return os.open(find(path), os.O_RDWR | os.O_CREAT, mode)

    def read(self, _, size, offset, file):
        return os.pread(file, size, offset)

    def write(self, _, data, offset, file):
        return os.pwrite(file, data, offset)

    def truncate(self, path, length, file=None):
        os.truncate(file or find(path), length)

    def release(self, _, file):
        os.close(file)

    def statfs(self, _):
        info = os.statvfs(".")
        return {name: getattr(info, name) for name in dir(info) if name.startswith("f_")}


os.chdir(sys.argv[1])
os.umask(0)
# The kernel must remember nothing, for it does not know that two names are one.
options = "entry_timeout=0,attr_timeout=0,use_ino,default_permissions," + sys.argv[3]
FUSE(
    Folding(),
    sys.argv[2],
    encoding="latin-1",
    foreground=True,
    nothreads=True,
    **dict.fromkeys(options.split(","), True),
)
