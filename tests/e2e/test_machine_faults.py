"""A broken host or template gets one clear line, or is mended."""

import os
import pwd
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
from harness import snapshot
from standin import StandIns


def complaint(done):
    (line,) = [line for line in done.stderr.splitlines() if "under emulation" not in line]
    assert line.startswith("cordon: ")
    return line


def path_with(cordon, *programs):
    folder = cordon.home / "bin"
    folder.mkdir()
    for name in programs:
        (folder / name).symlink_to(shutil.which(name))
    cordon.env["PATH"] = str(folder)
    return folder


@pytest.mark.parametrize(
    "flags", [("--memory", "900T"), ("--memory", "1M"), ("--disk", "900T"), ("--cpus", "999")]
)
def test_an_absurd_size_is_refused(cordon, flags):
    assert flags[0][2:] in complaint(cordon.sh("true", *flags, status=125))


def test_missing_qemu_is_named_and_nothing_runs_on_the_host(cordon):
    path_with(cordon, "git", "sh", "touch")
    before = snapshot(cordon.project, git=True)
    assert "qemu-system-x86" in complaint(cordon.sh("touch ran", status=125))
    assert snapshot(cordon.project, git=True) == before

    (check,) = [each for each in cordon.json("doctor", status=1) if each["name"] == "qemu"]
    assert check["status"] == "FAIL" and "install" in check["detail"]


def test_a_qemu_that_does_not_start_leaves_no_template(cordon):
    cordon.own_templates()
    shutil.copy(shutil.which("false"), path_with(cordon, "git", "bwrap") / "qemu-system-x86_64")
    assert "QEMU did not start" in complaint(cordon.sh("true", status=125))
    assert not list(cordon.cache.glob("templates/*/*"))
    (check,) = [each for each in cordon.json("doctor", status=1) if each["name"] == "guest"]
    assert check["status"] == "FAIL" and "QEMU did not start" in check["detail"]


def test_a_disk_too_small_for_the_template_is_named(cordon):
    cordon.own_templates()
    templates = cordon.cache / "templates"
    templates.mkdir()
    small_disk = ["bwrap", "--dev-bind", "/", "/", "--size", str(8 << 20), "--tmpfs", templates]
    if not shutil.which("bwrap") or subprocess.run([*small_disk, "true"], check=False).returncode:
        pytest.skip("this user cannot mount a small disk")
    script = '"$0" run --accel tcg -- touch ran; echo $?; find "$1" -type f -size +0'
    command = [*small_disk, "sh", "-c", script, cordon.program, templates]
    done = subprocess.run(
        command, cwd=cordon.project, env=cordon.env, capture_output=True, text=True, check=False
    )
    assert done.stdout == "125\n" and "disk is full" in complaint(done)


def test_doctor_agrees_with_a_run_about_the_accelerator(cordon):
    done = cordon.sh("true")
    checks = {check["name"]: check for check in cordon.json("doctor", status=None)}
    assert {checks[name]["status"] for name in ("cordon", "qemu", "guest", "seccomp")} == {"ok"}
    emulated = checks["accelerator"]["status"] != "ok"
    assert done.stderr.count("emulation") == int(emulated)
    if not {"vmx", "svm"} & set(Path("/proc/cpuinfo").read_text().split()):
        assert emulated
        assert "KVM" in complaint(cordon.sh("true", "--accel", "kvm", status=125))


def test_doctors_report_has_the_versions_and_the_faults_but_nothing_of_the_users(cordon):
    cordon.own_templates()
    mine = cordon.root / "Zelda Quux's acme"
    mine.mkdir()
    (mine / "home").symlink_to(cordon.cordon_home)
    cordon.env |= {"CORDON_HOME": str(mine / "home"), "SOME_KEY": "hunter2-key"}
    stand_ins = StandIns(cordon)
    stand_ins.replace("cordon-jail", "sys.exit(1)")
    user, host = pwd.getpwuid(os.getuid()).pw_name, socket.gethostname()
    said = f"no {cordon.project}/plan for {user}@{host}: hunter2-key in '/srv/acme/x', /dev/null"
    stand_ins.replace("cordon-probe", f"sys.exit({said!r})")
    (mine / "git").symlink_to(shutil.which("git"))
    cordon.env["PATH"] = f"{mine}:{cordon.env['PATH']}"

    def leaked(text):
        private = ("Zelda", "Quux", "acme", "hunter2", user, f"@{host}", cordon.root.name)
        return [word in text for word in private]

    assert all(leaked(cordon("doctor", status=1).stdout))
    report = cordon("doctor", "--report", status=1).stdout
    assert not any(leaked(report)), report
    assert "no <hidden> for <hidden>: <hidden> in '<hidden>', /dev/null\n" in report
    for fact in (os.uname().release, "QEMU emulator version", cordon.git("--version"), "<state>"):
        assert fact in report

    shutil.rmtree(cordon.data)
    cordon.configure("acme-hunter2: yes\n")
    assert (
        "acme"
        in next(row for row in cordon.json("doctor", status=1) if row["name"] == "settings")[
            "detail"
        ]
    )
    assert not any(leaked(str(cordon.json("doctor", "--report", status=1))))


@pytest.mark.slow
def test_a_damaged_template_is_rebuilt_once(cordon):
    def works():
        return cordon.sh("cat README.md").stdout == "hello\n"

    def identity():
        return (template / "memory").stat().st_ctime_ns

    cordon.own_templates()
    assert works()
    (template,) = [path.parent for path in cordon.cache.glob("templates/*/seal")]
    sound = identity()
    assert works() and identity() == sound

    with (template / "memory").open("r+b") as memory:
        memory.seek(16 << 20)
        memory.write(os.urandom(8 << 20))
    damaged = identity()
    assert works() and identity() != damaged

    # Damage that the seal does not show, as from a failing disk: QEMU refuses to load it.
    def seal_line():
        info = (template / "state").stat()
        times = (divmod(time, 10**9) for time in (info.st_mtime_ns, info.st_ctime_ns))
        return f"{info.st_ino} {info.st_size} " + " ".join(f"{s}.{ns}" for s, ns in times)

    seal, old_line, sound = (template / "seal").read_text(), seal_line(), identity()
    assert old_line in seal
    os.truncate(template / "state", 1000)
    (template / "seal").write_text(seal.replace(old_line, seal_line()))
    assert works() and identity() != sound
