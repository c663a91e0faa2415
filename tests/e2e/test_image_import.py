"""Images from archives, folders and registries, and what is refused."""

import gzip
import json
import os
import subprocess
import tarfile
from pathlib import Path

import oci
import pytest
from harness import descendants, wait_for
from oci import entry, hardlink, symlink, tar
from standin import StandIns

SMALL = tar([entry("file", b"content " * 2000)])
MACHINE = ("--memory", "512M")


def names(cordon):
    return [image["name"] for image in cordon.json("image", "ls") if image["kind"] == "image"]


def stored(cordon):
    files = (path for path in cordon.data.rglob("*") if path.is_file())
    return {path for path in files if path.parent.name != "locks"}


def load(cordon, data, *flags, status=0):
    return cordon("image", "import", "-", *flags, input=data, status=status).stderr.decode()


def test_what_a_later_layer_deletes_is_not_on_the_disk(cordon):
    doomed = ["deleted", "tree/deep/file", "opaque/old", "replaced", "was-folder/child"]
    lower = [entry(name, b"private " * 20000) for name in doomed]
    lower += [symlink("link", "private"), entry("first", b"has two names"), hardlink("b", "first")]
    upper = [".wh.deleted", ".wh.tree", "opaque/.wh..wh..opq", "replaced", "was-folder"]
    upper += [".wh.link", ".wh.first"]
    before = stored(cordon)
    files = oci.layout([tar(lower), tar(entry(name) for name in upper)])
    cordon("image", "import", oci.write_folder(cordon.root / "layered", files))
    kept = b"".join(path.read_bytes() for path in stored(cordon) - before)
    assert b"has two names" in kept and b"private" not in kept


def test_layers_are_flattened_and_a_bare_image_runs(cordon):
    cordon.own_templates()
    lower = tar(
        [
            entry("t/gone"),
            entry("t/tree/deep/file"),
            entry("t/opaque/old"),
            entry("t/replaced", b"old\n"),
            entry("t/was-folder/child"),
            entry("t/was-file"),
            entry("t/kept", b"shared\n", uid=123, gid=70000, mode=0o4754, mtime=1234567890),
            hardlink("t/second", "t/kept"),
            symlink("t/escape", str(cordon.home)),
        ]
    )
    upper = tar(
        [
            entry("./t/.wh.gone"),
            entry("t/.wh.tree"),
            entry("t/opaque/-before-marker"),
            entry("t/opaque/.wh..wh..opq"),
            entry("t/replaced", b"new\n"),
            entry("t/.wh.replaced"),
            entry("t/was-folder"),
            entry("t/was-file/", uid=7),
            hardlink("t/third", "./t/kept"),
            symlink("t/link", "kept"),
            entry("t/escape/planted"),
            entry("/t/caf\u00e9 e\u0301"),
            entry("t/pipe", type=tarfile.FIFOTYPE),
        ]
    )
    files = oci.layout([oci.busybox(), lower, upper], env=["PATH=/opt/x:/bin", "A=b=c", "B=image"])
    cordon("image", "import", oci.write_folder(cordon.root / "bare", files))
    assert not (cordon.home / "planted").exists()

    script = """
        echo "$PATH $A $B $(id -u)"; echo made > made; cd /t
        cat replaced link; stat -c '%u %g %a %h %Y' third; stat -c '%u %F' was-file pipe
        find . | sort
    """
    done = cordon.sh(script, "--image", "bare", "-e", "B=flag", "--apply", *MACHINE)
    assert done.stdout.splitlines() == [
        *("/opt/x:/bin b=c flag 1000", "new", "shared", "123 70000 4754 3 1234567890"),
        *("7 directory", "0 fifo", ".", "./caf\u00e9 e\u0301", "./escape", "./escape/planted"),
        *("./kept", "./link", "./opaque", "./opaque/-before-marker", "./pipe", "./replaced"),
        *("./second", "./third", "./was-file", "./was-folder"),
    ]
    assert cordon.read("made") == "made\n"


def test_every_container_format_gives_the_same_disk(cordon):
    before = set((cordon.data / "disks").iterdir())
    layers = [SMALL, tar([entry(f"other{n}") for n in range(20)]), SMALL]
    saved = oci.docker_save(layers, "app:1")
    del saved["2/layer.tar"]
    linked = [*(entry(*file) for file in saved.items()), symlink("2/layer.tar", "../0/layer.tar")]
    several = oci.Layout()
    platforms = [
        several.manifest(content, architecture=cpu)
        | {"platform": {"os": "linux", "architecture": cpu}}
        for cpu, content in (("arm64", [SMALL]), ("amd64", layers))
    ]
    index = several.blob("index.v1+json", json.dumps({"manifests": platforms}).encode())

    load(cordon, tar(linked))
    load(cordon, gzip.compress(oci.archive(oci.layout(layers))), "--name", "zipped")
    load(cordon, oci.archive(several.finish(index)), "--name", "a/multi")

    assert {"app:1", "zipped", "a/multi", "default"} <= set(names(cordon))
    disks = set((cordon.data / "disks").iterdir()) - before
    assert len(disks) == 3
    assert len({disk.read_bytes() for disk in disks}) == 1


def swapped(files, prefix):
    name = max((name for name in files if name.startswith(prefix)), key=lambda n: len(files[n]))
    return oci.archive(files | {name: files[name][:-1] + b"!"})


def two_images():
    files = oci.Layout()
    return oci.archive(files.finish(files.manifest([SMALL]), files.manifest([SMALL, SMALL])))


def exported(files, version=1):
    manifest = {"version": version, "digests": {name: oci.digest(files[name]) for name in files}}
    return files | {"cordon-image.json": json.dumps(manifest).encode()}


def with_layer(*entries):
    return oci.archive(oci.layout([SMALL, tar(entries)]))


BAD = {
    "cut in a file": (oci.archive(oci.docker_save([SMALL], "x"))[:9000], "truncated"),
    "cut between files": (oci.archive(oci.layout([SMALL]))[:1024], "truncated"),
    "cut layer": (oci.archive(oci.layout([SMALL[:9000]])), "truncated"),
    "not an archive": (b"junk" * 500, "damaged"),
    "blob digest": (swapped(oci.layout([SMALL]), "blobs/"), "digest"),
    "layer digest": (swapped(oci.docker_save([SMALL], "x"), "0/"), "digest"),
    "architecture": (oci.archive(oci.layout([SMALL], architecture="arm64")), "linux/arm64"),
    "dot-dot": (with_layer(entry("a/../../\x1b[2Jout")), '".."'),
    "dot-dot link": (with_layer(hardlink("a", "../etc/passwd")), '".."'),
    "dot-dot whiteout": (with_layer(entry("../.wh.file")), '".."'),
    "two images": (two_images(), "several images"),
    "export digest": (swapped(exported({"disk-0": b"disk"}), "disk"), "digest"),
    "export path": (oci.archive(exported({"disk-0": b"d", "kernel/../../x": b""})), "unexpected"),
    "export file": (oci.archive(exported({"disk-0": b"d", "kernel/x": b""})), "unexpected"),
    "newer export": (oci.archive(exported({"disk-0": b"d"}, version=2)), "newer"),
}


@pytest.mark.parametrize("kind", BAD)
def test_a_bad_image_is_refused_in_one_line_and_leaves_nothing(cordon, kind):
    data, reason = BAD[kind]
    before = stored(cordon)
    said = load(cordon, data, "--name", "bad", status=125)
    assert reason in said
    assert said.count("\n") == 1
    assert "\x1b" not in said
    assert stored(cordon) == before


def test_an_export_carries_the_registries_of_its_image(cordon):
    files = {"disk-0": b"disk", "kernel/vmlinuz": b"kernel", "kernel/modules.erofs": b"modules"}
    files["kernel/apt-sources"] = b"http://a.test/debian\nhttp://b.test/\xff\n"
    files["kernel/npm-registry"] = b"too long " * 500
    registries = cordon.data / "registries.json"
    load(cordon, oci.archive(exported(files)), "--name", "default")
    cordon("image", "export", "-o", cordon.root / "again")
    registries.unlink()
    cordon("image", "import", cordon.root / "again", "--name", "default")
    found = json.loads(registries.read_text())
    assert (found["apt"], found["npm"]) == (["http://a.test/debian", r"http://b.test/\xff"], [])


@pytest.mark.parametrize(
    ("report", "reason"),
    [
        ([], "malformed"),
        ({"files": {"disk-0": [1, 10]}}, "malformed"),
        ({"files": {"disk-0": [-1, 1]}}, "malformed"),
        ({"files": {"disk-0": [0, 10], "disk-1": [0, 10]}}, "the same bytes"),
        ({"files": {"disk-0": [0, 10], "../../x": [0, 0]}}, "unexpected"),
        ({"files": {"disk-0": [0, 10]}, "apt": ["x" * 5000]}, "malformed"),
        ({"files": {"disk-0": [0, 10]}, "env": ["A=1"] * 5000}, "variables"),
        ({"files": {"disk-0": [0, 10]}, "name": "../x"}, "needs a name"),
        ({"error": "\x1b[2J"}, r"\x1b[2J"),
    ],
)
def test_an_unpacker_that_lies_is_not_believed(cordon, report, reason):
    stand_ins = StandIns(cordon)
    script = "os.write(3, bytes(10)); print(json.dumps({}))"
    before = stored(cordon)
    stand_ins.replace("cordon-unpack", script.format(report))
    assert reason in load(cordon, b"", status=125)
    assert stored(cordon) == before

    stand_ins.replace("cordon-unpack", script.format({"files": {"disk-0": [0, 10]}, "name": "x"}))
    load(cordon, b"")
    assert "x" in names(cordon)


def test_an_archive_cannot_choose_to_replace_an_image(cordon):
    record = (cordon.data / "images" / "default.json").read_bytes()
    data = oci.archive(oci.docker_save([SMALL], "default"))
    assert "already" in load(cordon, data, status=125)
    assert "kernel" in load(cordon, data, "--name", "default", status=125)
    assert "cannot name" in load(cordon, data, "--name", "../x", status=125)
    assert (cordon.data / "images" / "default.json").read_bytes() == record
    load(cordon, data, "--name", "other")


def test_rm_frees_the_disk_and_a_killed_import_leaves_nothing_for_long(cordon):
    load(cordon, oci.archive(oci.layout([SMALL])), "--name", "first")
    cordon("image", "rm", "first")
    before = stored(cordon)

    stuck = cordon.start("image", "import", "-", "--name", "x", stdin=subprocess.PIPE)
    wait_for(lambda: "cordon-unpack" in descendants(stuck.pid).values())
    stuck.kill()
    stuck.wait()
    load(cordon, oci.archive(oci.layout([SMALL])), "--name", "x")
    assert len(stored(cordon) - before) == 2
    cordon("image", "rm", "x")
    assert stored(cordon) == before
    assert "no image" in cordon("image", "rm", "x", status=125).stderr
    assert "cordon image pull x" in cordon.sh("true", "--image", "x", status=125).stderr


@pytest.mark.slow
def test_an_image_is_pulled_from_a_registry_runs_and_is_updated(cordon, registry):
    cordon.own_templates()
    reference = f"{registry.address}/team/tool:1"

    def push(version):
        layers = [oci.busybox(), tar([entry("version", version.encode())])]
        registry.push("team/tool:1", oci.layout(layers))

    push("one")
    cordon("image", "pull", reference)
    assert cordon.sh("cat /version", "--image", reference, *MACHINE).stdout == "one"
    push("two")
    cordon("image", "update", reference)
    assert cordon.sh("cat /version", "--image", reference, *MACHINE).stdout == "two"

    before = stored(cordon)
    absent = f"{registry.address}/absent"
    assert "cannot pull" in cordon("image", "pull", absent, status=125).stderr
    assert stored(cordon) == before


@pytest.mark.slow
def test_an_image_with_musl_and_no_shell_runs(cordon):
    cordon.own_templates()
    source = "#include <stdio.h>\n#include <pwd.h>\nint main() { puts(getpwuid(1000)->pw_dir); }"
    program = cordon.root / "program"
    subprocess.run(["musl-gcc", "-xc", "-", "-o", program], input=source, text=True, check=True)
    loader = Path("/lib/ld-musl-x86_64.so.1")
    files = {"usr/bin/program": program, f"lib/{loader.name}": loader}
    layer = tar(entry(name, path.read_bytes(), mode=0o755) for name, path in files.items())
    load(cordon, oci.archive(oci.docker_save([layer], "musl:1")))
    assert cordon("run", "--image", "musl:1", *MACHINE, "--", "program").stdout.startswith("/home/")


@pytest.mark.slow
def test_a_host_without_a_mirror_is_told_what_to_do_and_runs_an_export(cordon):
    export = cordon.root / "default.tar.zst"
    cordon("image", "export", "-o", export)
    registries = (cordon.data / "registries.json").read_text()
    cordon.own_templates()
    cordon.data.rename(cordon.root / "first-host")

    # Programs are also sought in sbin, where apt and mmdebstrap never are.
    said = cordon("image", "fetch", env={"PATH": os.devnull}, status=125).stderr
    assert "add `debian-mirror: " in said

    cordon("image", "import", export, env={"PATH": os.devnull})
    assert names(cordon) == ["default"]
    assert (cordon.data / "registries.json").read_text() == registries
    assert "trixie" in cordon.sh("cat /etc/os-release", *MACHINE).stdout
