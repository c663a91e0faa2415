"""The jail around QEMU, seen from the outside."""

import hashlib
import os
import resource
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from harness import BUILD, NO_USER_NAMESPACES, descendants, holder_of

PROBE = """
import socket, sys
def attempt(action):
    try:
        action()
    except PermissionError:
        return "refused"
    return "allowed"
print(attempt(lambda: open(sys.argv[1]).read()))
print(attempt(lambda: open(sys.argv[1], "a")))
print(attempt(lambda: socket.socket(socket.AF_UNIX).connect(sys.argv[2])))
print(attempt(lambda: socket.create_connection(("127.0.0.1", int(sys.argv[3])))))
"""


GREEDY = """
import ctypes, errno, mmap, os
def attempt(action):
    try:
        action()
    except PermissionError:
        return "refused"
    return "allowed"
def fallocate(mode):
    call = ctypes.CDLL(None, use_errno=True).fallocate
    # A file system that lacks the mode gives another error.
    if call(0, mode, ctypes.c_long(0), ctypes.c_long(4096)) and ctypes.get_errno() == errno.EPERM:
        raise PermissionError
KEEP_SIZE, INSERT_RANGE = 1, 32
print(attempt(lambda: fallocate(0)), attempt(lambda: mmap.mmap(-1, 4096, mmap.MAP_PRIVATE)))
print(attempt(lambda: fallocate(KEEP_SIZE)), attempt(lambda: fallocate(INSERT_RANGE)))
print(attempt(lambda: os.memfd_create("more")), attempt(lambda: mmap.mmap(-1, 4096)))
"""


def jail_for_python():
    folders = ("/usr", "/lib", "/lib64", "/etc/ld.so.cache")
    return [BUILD / "cordon-jail", *(word for path in folders for word in ("--read", path))]


def layers(cordon):
    return {
        check["name"] for check in cordon.json("doctor", status=None) if check["status"] == "ok"
    }


def start_and_find_qemu(cordon, script, **options):
    """Starts a run whose script begins once a line is sent to it."""
    script = f"echo up; read go; {script}"
    run = cordon.start("run", "--", "sh", "-ec", script, stdin=subprocess.PIPE, **options)
    assert run.stdout.readline() == "up\n", run.communicate()
    (qemu,) = [pid for pid, name in descendants(run.pid).items() if name.startswith("qemu")]
    return run, Path(f"/proc/{qemu}")


def assert_confined(qemu, preloaded=True):
    status = dict(line.split(":\t", 1) for line in (qemu / "status").read_text().splitlines())
    assert (status["Seccomp"], status["NoNewPrivs"], int(status["CapEff"], 16)) == ("2", "1", 0)
    names = [entry.split("=")[0] for entry in (qemu / "environ").read_text().split("\0") if entry]
    assert names == ["MALLOC_ARENA_MAX", "LD_PRELOAD"][: 1 + preloaded]
    assert resource.prlimit(int(qemu.name), resource.RLIMIT_FSIZE)[1] == 32 << 30
    assert resource.prlimit(int(qemu.name), resource.RLIMIT_AS)[1] in (6 << 30, 8 << 30)


def open_files(qemu):
    """Maps each regular file that the process holds to whether it may write to it."""
    found = {}
    for link in (qemu / "fd").iterdir():
        path = Path(os.readlink(link))
        if path.is_file():
            found[path] = found.get(path, False) or bool(link.lstat().st_mode & 0o200)
    return found


def digest(path):
    """Hashes what is not a hole, and where it lies."""
    total = hashlib.sha256()
    with path.open("rb", buffering=0) as file:
        offset = 0
        while True:
            try:
                offset = file.seek(offset, os.SEEK_DATA)
            except OSError:
                return total.hexdigest()
            chunk = file.read(1 << 20)
            total.update(b"%d" % offset + chunk)
            offset += len(chunk)


def test_the_jail_stops_home_files_and_sockets(cordon):
    if "landlock" not in layers(cordon):
        pytest.skip("this kernel has no Landlock; bubblewrap's part is tested on QEMU itself")
    secret = cordon.home / "secret"
    secret.write_text("mine")
    with socket.socket(socket.AF_UNIX) as local, socket.create_server(("127.0.0.1", 0)) as tcp:
        folder = os.open(cordon.home, os.O_PATH)
        local.bind(f"/proc/self/fd/{folder}/socket")  # the full path may be too long
        os.close(folder)
        local.listen()
        python = os.path.realpath(sys.executable)
        probe = [python, "-ISc", PROBE, secret, "socket", str(tcp.getsockname()[1])]
        jail = jail_for_python()

        def outcome(*prefix):
            return subprocess.check_output([*prefix, *probe], cwd=cordon.home, text=True).split()

        assert outcome() == ["allowed"] * 4
        assert outcome(*jail, "--") == ["refused"] * 4
        assert outcome(*jail, "--read", secret, "--") == ["allowed"] + ["refused"] * 3


def test_the_jail_leaves_no_way_round_its_size_limits(cordon):
    def outcome(*prefix):
        with (cordon.home / "disk").open("w") as disk:
            probe = [os.path.realpath(sys.executable), "-ISc", GREEDY]
            return subprocess.check_output([*prefix, *probe], stdin=disk, text=True).split()

    assert outcome() == ["allowed"] * 6
    jailed = outcome(*jail_for_python(), "--outer-root", "elsewhere", "--")
    assert jailed == ["allowed"] * 2 + ["refused"] * 4


def test_no_guest_changes_the_template_or_the_image(cordon):
    cordon.own_templates()
    # Freed memory is what once made QEMU punch holes in a template.
    run, qemu = start_and_find_qemu(
        cordon,
        """sudo sh -ec '
        for disk in /sys/block/vd*; do
            name=/dev/${disk##*/}
            [ "$(cat $disk/serial)" = 0 ] && continue
            blockdev --setrw $name || true
            dd if=/dev/urandom of=$name bs=4k count=1 oflag=direct 2>/dev/null || echo refused
        done
        echo changed > /etc/os-release
        head -c 100M /dev/zero > /dev/shm/filler; rm /dev/shm/filler
        sync; echo 3 > /proc/sys/vm/drop_caches; sleep 3'""",
    )
    assert_confined(qemu)
    if "bubblewrap" in layers(cordon):
        for kind in ("mnt", "pid", "net", "ipc"):
            assert os.readlink(qemu / "ns" / kind) != os.readlink(f"/proc/self/ns/{kind}")
        assert not (qemu / "root" / cordon.project.relative_to("/")).exists()
        assert not (qemu / "root/etc/passwd").exists()
    held = open_files(qemu)
    assert [path.name for path, writable in held.items() if writable] == ["scratch"]
    images = [path for path in held if cordon.data.resolve() in path.parents]
    shared = [*cordon.cache.glob("templates/*/*"), *images]
    assert len(images) == 2 and "memory" in [path.name for path in shared]
    before = [digest(path) for path in shared]

    output, errors = run.communicate("\n")
    assert (run.returncode, output.split()) == (0, ["refused"] * 4), errors
    assert [digest(path) for path in shared] == before
    assert "Debian" in cordon.sh("cat /etc/os-release").stdout


def test_a_machine_with_memory_of_its_own_gets_no_preloaded_library(cordon):
    cordon("create", "work")
    processes = descendants(holder_of(cordon.workspaces / "work/lock"))
    (qemu,) = [Path(f"/proc/{pid}") for pid, name in processes.items() if name.startswith("qemu")]
    assert_confined(qemu, preloaded=False)
    held = open_files(qemu)
    assert {path.name for path, writable in held.items() if writable} == {"memory", "scratch"}
    assert cordon("exec", "work", "--", "cat", "README.md").stdout == "hello\n"


def test_a_host_that_refuses_namespaces_keeps_the_other_layers(cordon):
    if "landlock" not in layers(cordon):
        pytest.skip("this kernel has no Landlock to fall back on")
    fake = cordon.home / "bwrap"
    fake.write_text("#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1\n")
    fake.chmod(0o755)
    cordon.env["PATH"] = f"{cordon.home}:{cordon.env['PATH']}"
    assert "bwrap-userns-restrict" in cordon("doctor", status=None).stdout

    run, qemu = start_and_find_qemu(cordon, "echo done")
    assert_confined(qemu)
    assert run.communicate("\n")[0] == "done\n"


def test_the_main_job_needs_no_user_namespace(cordon):
    """Here the kernel itself refuses them."""
    if not {"landlock", "bubblewrap"} <= layers(cordon):
        pytest.skip("this needs Landlock, and a user namespace in which to forbid more")
    wrapper = cordon.root / "bare"
    wrapper.write_text(f'#!/bin/sh\nexec {" ".join(NO_USER_NAMESPACES)} {cordon.program} "$@"\n')
    wrapper.chmod(0o755)
    cordon.program = wrapper
    working = layers(cordon)
    assert "bubblewrap" not in working and {"jail", "intake", "gateway", "guest"} <= working

    run, qemu = start_and_find_qemu(cordon, "echo more >> README.md; git commit -qam More")
    assert_confined(qemu)
    run.communicate("\n")
    cordon("apply", "--merge")
    assert cordon.git("log", "-1", "--format=%s") == "More\n"
