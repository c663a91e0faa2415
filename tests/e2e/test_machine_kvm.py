"""The KVM path: on this machine's own KVM, or else inside an emulated guest, which has AMD-V."""

import re
import shutil
import subprocess
from pathlib import Path

import oci
import pytest
from harness import BUILD

# Boots a template, resumes it twice, and saves and restores a lasting workspace.
SCENARIO = """
small="--memory 256M --disk 64M"
cordon run $small --accel kvm --apply -- sh -c '
    cat README.md /sys/devices/system/clocksource/clocksource0/available_clocksource
    dd if=/dev/urandom bs=16 count=1 2>/dev/null | md5sum; echo guest > made'
cat made
cordon run $small --result ../result -- sh -c '
    dd if=/dev/urandom bs=16 count=1 2>/dev/null | md5sum; echo now $(date +%s)'
echo now $(date +%s); cat ../result
cordon create work $small
cordon exec work -- sh -c 'echo remembered > /dev/shm/note'
cordon stop work; cordon start work
cordon exec work -- cat /dev/shm/note
cordon rm --yes work
"""

NEST = """
modprobe kvm_amd
mkdir /tmp/root /tmp/work
mount --bind stage /tmp/root
mount --bind /tmp/work /tmp/root/work
for name in dev proc; do mount --rbind /$name /tmp/root/$name; done
cp -r stage/data /tmp/work/data
mkdir /tmp/work/project; cp README.md /tmp/work/project
chroot /tmp/root /usr/bin/env -i PATH=/opt/cordon:/usr/bin CORDON_HOME=/work HOME=/nowhere \\
    /usr/bin/sh -ec "cd /work/project; $0"
"""

PROGRAMS = "qemu-system-x86_64 bwrap mke2fs git sh env cat date"
FIRMWARE = ("qboot.rom", "linuxboot_dma.bin", "kvmvapic.bin")


def copy_program(program, target, root):
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(program, target)
    listing = subprocess.run(["ldd", program], capture_output=True, text=True, check=False).stdout
    for library in re.findall(r"(/\S+) \(0x", listing):
        if not (copy := root / library[1:]).exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(library, copy)


def stage(cordon):
    """A root tree with this build, the host's QEMU, the kernel and a tiny default image."""
    root = cordon.project / "stage"
    for folder in ("dev", "proc", "tmp", "work", "opt/cordon/meson-private", "usr/share/qemu"):
        (root / folder).mkdir(parents=True)
        (root / folder / "keep").touch()
    for name in PROGRAMS.split():
        copy_program(shutil.which(name, path="/usr/bin:/usr/sbin"), root / "usr/bin" / name, root)
    for program in BUILD.glob("cordon*"):
        if program.is_file():
            copy_program(program, root / "opt/cordon" / program.name, root)
    shutil.copytree(BUILD / "data", root / "opt/cordon/data")
    for name in FIRMWARE:
        shutil.copy(Path("/usr/share/qemu", name), root / "usr/share/qemu")

    image = oci.archive(oci.docker_save([oci.busybox()], "tiny"))
    cordon("image", "import", "--name", "tiny", "-", input=image)
    cordon("image", "export", "tiny", "-o", cordon.root / "tiny.tar")
    inner = {"CORDON_HOME": str(root)}
    cordon("image", "import", "--name", "default", cordon.root / "tiny.tar", env=inner)


@pytest.mark.slow
def test_kvm_boots_a_template_resumes_saves_and_restores(cordon):
    checks = {check["name"]: check["status"] for check in cordon.json("doctor", status=None)}
    if checks["accelerator"] == "ok":
        env = cordon.env | {"PATH": f"{BUILD}:{cordon.env['PATH']}"}
        command = ["sh", "-ec", SCENARIO]
        output = subprocess.check_output(command, cwd=cordon.project, env=env, text=True)
    else:
        stage(cordon)
        flags = ("--accel", "tcg", "--include", "stage", "--discard")
        output = cordon(
            "run", *flags, "--", "sudo", "sh", "-ec", NEST, SCENARIO, timeout=1200
        ).stdout

    assert output.startswith("hello\n") and "kvm-clock" in output and "\nguest\n" in output
    assert re.search(r'"accelerator": ?"kvm"', output) and output.endswith("remembered\n")
    assert len(set(re.findall(r"^[0-9a-f]{32}", output, re.M))) == 2
    guest_time, host_time = map(int, re.findall(r"^now (\d+)", output, re.M))
    assert -2 <= host_time - guest_time < 120
