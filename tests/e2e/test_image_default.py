"""Building the default image. A stand-in for mmdebstrap lets a test decide when and how it ends."""

import shutil

import oci
from harness import alive, descendants, wait_for
from oci import entry

STAND_IN = """#!/bin/sh
[ "$1" = --unshare-helper ] && exit 0
cd {folder}
echo started >> runs
while [ ! -e go ]; do sleep 0.1; done
cat root.tar
exit "$(cat go)"
"""


class Builder:
    def __init__(self, cordon):
        self.folder = cordon.root / "builder"
        self.folder.mkdir()
        (self.folder / "mmdebstrap").write_text(STAND_IN.format(folder=self.folder))
        (self.folder / "mmdebstrap").chmod(0o755)
        # Nothing listens there, so a build in a VM ends at its first request.
        cordon.configure("debian-mirror: http://127.0.0.1:1/debian\n")
        parts = ("etc/issue", ".cordon/vmlinuz", ".cordon/boot/10-a.ko", ".cordon/modules/1/x")
        (self.folder / "root.tar").write_bytes(oci.tar(entry(name, b"x") for name in parts))
        (self.folder / "runs").touch()
        cordon.env["PATH"] = f"{self.folder}:{cordon.env['PATH']}"
        shutil.rmtree(cordon.data)

    def runs(self):
        return (self.folder / "runs").read_text().count("\n")

    def finish(self, status=0):
        (self.folder / "next").write_text(str(status))
        (self.folder / "next").rename(self.folder / "go")


def count(cordon, shelf):
    return len(list(cordon.data.glob(f"{shelf}/*")))


def test_two_first_runs_build_it_once(cordon):
    builder = Builder(cordon)
    first = cordon.start("image", "fetch")
    wait_for(builder.runs)
    second = cordon.start("image", "fetch")
    assert "waiting for another cordon" in second.stderr.readline()
    builder.finish()
    assert (first.wait(), second.wait()) == (0, 0)
    assert builder.runs() == 1


def test_a_killed_or_failed_build_does_not_break_the_next(cordon):
    builder = Builder(cordon)
    killed = cordon.start("image", "fetch")
    wait_for(builder.runs)
    family = descendants(killed.pid)
    killed.kill()
    wait_for(lambda: not alive(family))

    builder.finish(status=1)
    said = cordon("image", "fetch", status=125).stderr
    assert "mmdebstrap failed" in said and "in a VM" in said
    assert "cannot fetch http://127.0.0.1:1/debian/dists/trixie/InRelease" in said
    assert cordon.json("image", "ls") == []

    builder.finish()
    cordon("image", "fetch")
    assert [count(cordon, shelf) for shelf in ("incoming", "disks", "kernels")] == [0, 1, 1]


def test_update_replaces_image_and_kernel_only_once_it_has_succeeded(cordon):
    builder = Builder(cordon)
    builder.finish()
    cordon("image", "fetch")
    old = set(cordon.data.glob("[dk]*/*"))

    builder.finish(status=1)
    cordon("image", "update", status=125)
    assert set(cordon.data.glob("[dk]*/*")) == old

    builder.finish()
    cordon("image", "update")
    new = set(cordon.data.glob("[dk]*/*"))
    assert len(new) == 2
    assert not new & old


def test_a_newer_record_is_refused_and_its_files_are_kept(cordon):
    record = cordon.data / "images" / "default.json"
    (cordon.data / "images" / "old.json").write_text(record.read_text())
    record.write_text('{"version": 99}')
    assert "newer" in cordon("image", "fetch", status=125).stderr
    disks = count(cordon, "disks")
    cordon("image", "rm", "old")
    assert count(cordon, "disks") == disks
