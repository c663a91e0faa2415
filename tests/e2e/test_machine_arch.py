"""`--arch`, and arm64 guests."""

import json
import platform
import shutil
import time

import arm64
import pytest
from servers import Authority, HttpServer
from standin import StandIns

ARCHES = {"x86_64": ("amd64", "arm64"), "aarch64": ("arm64", "amd64")}
OWN, OTHER = ARCHES[platform.machine()]
KEY = "a-key-that-stays-on-the-host"


def refusal(cordon, *flags):
    """Each comes before an image is built, which without a network would fail in other words."""
    (line,) = cordon.sh("true", *flags, status=125).stderr.splitlines()
    return line


def test_the_architecture_is_the_hosts_unless_the_user_says_otherwise(cordon):
    assert cordon.json("plan")["arch"] == OWN and "Architecture" not in cordon("plan").stdout
    cordon.write({"cordon.yaml": f"arch: {OTHER}\n"})
    assert cordon.json("plan")["arch"] == OWN
    cordon("trust", "--yes")
    assert cordon.json("plan")["arch"] == OTHER
    assert f"Architecture: {OTHER}, under emulation\n" in cordon("plan").stdout
    for name in (OWN, platform.machine(), f"linux/{OWN}"):
        assert cordon.json("plan", "--arch", name)["arch"] == OWN


def test_doctor_checks_the_settings_and_their_architecture(cordon):
    def checks():
        return {check["name"]: check for check in cordon.json("doctor", status=None)}

    cordon.configure(f"arch: {OTHER}\n")
    [other] = [uname for uname, names in ARCHES.items() if names[0] == OTHER]
    found = checks()
    assert f"qemu-system-{other}" in found["qemu"]["detail"] and "settings" not in found
    assert found["guest"]["status"] == "warn"
    cordon.configure("arch: sparc\n")
    settings = checks()["settings"]
    assert settings["status"] == "FAIL" and "config.yaml:1" in settings["detail"]


def test_what_a_guest_cannot_have_is_named_with_the_fix(cordon):
    for name in ("riscv64", "ARM64", "darwin/arm64"):
        assert "expected amd64 or arm64" in refusal(cordon, f"--arch={name}")
    assert f"--accel auto, which emulates it, or --arch {OWN}" in refusal(
        cordon, "--arch", OTHER, "--accel", "kvm"
    )
    assert "no HVF; use --accel auto or kvm" in refusal(cordon, "--accel", "hvf")

    (cordon.root / "bin").mkdir()
    (cordon.root / "bin/git").symlink_to(shutil.which("git"))
    cordon.env["PATH"] = str(cordon.root / "bin")
    package = {"arm64": "qemu-system-arm", "amd64": "qemu-system-x86"}[OTHER]
    assert package in refusal(cordon, "--arch", OTHER)

    (StandIns(cordon).folder / f"cordon-init-{OTHER}").unlink()
    assert "-linux-gnu-gcc" in refusal(cordon, "--arch", OTHER)


@pytest.mark.slow
def test_an_arm64_guest_does_the_main_job(cordon):
    arm64.use(cordon)
    authority = Authority(cordon.root)
    script = """uname -m; echo "$KEY"
        curl -fsS -H "Authorization: Bearer $KEY" https://api.test/ >> README.md
        curl -fsS https://other.test/ || echo refused
        git commit -qam 'Add the answer'; echo idea > idea.txt"""
    with HttpServer(tls=authority.context("api.test")) as server:
        flags = ["--secret", "KEY@api.test", *server.resolve("api.test"), *authority.flags]
        done = cordon.sh(script, *flags, env={"KEY": KEY})
    machine, placeholder, other = done.stdout.split()
    assert (machine, other) == ("aarch64", "refused") and KEY not in placeholder
    assert [seen.headers["Authorization"] for seen in server.seen] == [f"Bearer {KEY}"]
    assert OWN == "arm64" or done.stderr.count("emulation") == 1

    assert cordon.read("README.md") == "hello\n"
    cordon("apply", "--merge")
    assert cordon.git("log", "-1", "--format=%s") == "Add the answer\n"
    assert (cordon.read("README.md"), cordon.read("idea.txt")) == ("hello\nok\n", "idea\n")
    assert OWN == "arm64" or "add --arch arm64" in refusal(cordon, "--arch", "amd64")
    cordon.configure("")
    assert OWN == "arm64" or "ran on arm64; give --arch" in refusal(cordon, "--continue")


@pytest.mark.long
@pytest.mark.skipif(OWN != "arm64", reason="`make test-arm64-host` has such a host")
def test_an_arm64_host_without_kvm_emulates_inside_the_jail(cordon):
    flags = ("--accel", "tcg", "--memory", "256M", "--result", cordon.root / "result", "--apply")
    cordon.sh("uname -m > machine", *flags)
    assert cordon.read("machine") == "aarch64\n"
    assert json.loads((cordon.root / "result").read_text())["accelerator"] == "tcg"


@pytest.mark.slow
def test_a_lasting_workspace_stays_arm64_whatever_the_settings_become(cordon):
    def inside(name, script, *flags):
        return cordon("exec", *flags, name, "--", "sh", "-ec", script).stdout.split()

    arm64.use(cordon)
    # More processors than the machine's default interrupt controller serves.
    cordon("create", "work", "--cpus", "9", "--accel", "tcg")
    cordon.configure("arch: amd64\n")
    assert inside("work", "modprobe tun; grep -o '^tun' /proc/modules", "--root") == ["tun"]
    inside("work", "echo first > /dev/shm/memory; echo kept > disk")
    cordon("snapshot", "work", "first")
    inside("work", "echo second > /dev/shm/memory")
    cordon("stop", "work")
    assert [row["arch"] for row in cordon.json("ls")] == ["arm64"]

    before = time.time()
    cordon("start", "work")
    *found, clock = inside("work", "uname -m; nproc; cat /dev/shm/memory; date +%s")
    assert found == ["aarch64", "9", "second"] and before - 2 <= int(clock) <= time.time() + 2
    cordon("rollback", "work", "first")
    cordon("fork", "work", "twin")
    assert inside("twin", "cat /dev/shm/memory") == ["first"]

    cordon("stop", "twin")
    cordon("start", "twin", "--boot")
    assert inside("twin", "uname -m; cat disk; ls /dev/shm") == ["aarch64", "kept"]


@pytest.mark.slow
def test_layers_and_the_standby_are_arm64_too(cordon):
    arm64.use(cordon)
    cordon.write({"cordon.yaml": "setup: uname -m > /built-on\n"})
    cordon("trust", "--yes")
    others = {row["name"] for row in cordon.json("image", "ls")}
    assert cordon.sh("cat /built-on", "--standby").stdout == "aarch64\n"
    made = [row for row in cordon.json("image", "ls") if row["name"] not in others]
    assert [(row["kind"], row["arch"]) for row in made] == [("layer", "arm64")]
    assert [(row["name"], row["arch"]) for row in cordon.json("ls")] == [("_standby", "arm64")]

    waiting = (cordon.workspaces / "_standby/machine/scratch").stat().st_ino
    run = cordon.start("run", "--standby", "--name", "next", "--", "sh", "-c", "uname -m; sleep 1d")
    assert run.stdout.readline() == "aarch64\n"
    assert (cordon.workspaces / "next/machine/scratch").stat().st_ino == waiting
