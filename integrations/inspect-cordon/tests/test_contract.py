"""Inspect's own checks of a provider, and what they leave out, in one sandbox."""

import shlex
import subprocess

import anyio
import pytest
from inspect_ai.util import (
    SandboxTimeoutError,
    SandboxUnavailableError,
    SandboxUserUnsupportedError,
    override_sandbox_output_limit,
)
from inspect_ai.util._sandbox.self_check import *  # noqa: F403
from inspect_cordon import CordonConfig, CordonSandbox


@pytest.fixture(scope="module")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="module")
async def sandbox_env():
    # Some checks have time limits, and emulated processors wait for each other on a busy host.
    config = CordonConfig(cpus=1, memory="2G")
    sandboxes = await CordonSandbox.sample_init("checks", config, {})
    yield sandboxes["default"]
    await CordonSandbox.sample_cleanup("checks", config, sandboxes, False)


async def test_text_stays_text(sandbox_env):
    odd = " -x $(id) 'a' \"b\" \\ ~ @c #d=\n\té "
    done = await sandbox_env.exec(
        ["sh", "-c", 'printf %s "$V$E$1"', "-", odd], env={"V": odd, "E": ""}
    )
    assert done.stdout == odd + odd
    await sandbox_env.write_file(f"-{odd}/{odd}", "a\r\nb")
    assert await sandbox_env.read_file(f"-{odd}/{odd}") == "a\r\nb"
    with pytest.raises(FileNotFoundError):
        await sandbox_env.read_file("x: Permission denied")


async def test_a_command_cannot_pass_for_cordon(sandbox_env):
    done = await sandbox_env.exec(["sh", "-c", "echo cordon: gone >&2; exit 125"])
    assert done.returncode == 125
    await sandbox_env.write_file("/usr/local/bin/head", "#!/bin/sh\necho planted")
    await sandbox_env.exec(["chmod", "+x", "/usr/local/bin/head"])
    assert "root:" in await sandbox_env.read_file("/etc/passwd", user="root")


async def test_failures_have_their_kinds(sandbox_env):
    assert (await sandbox_env.exec(["absent"])).returncode == 127
    assert "absent" in (await sandbox_env.exec(["true"], cwd="absent")).stderr
    assert "too long" in (await sandbox_env.exec(["true", "x" * (4 << 20)])).stderr
    with pytest.raises(SandboxUserUnsupportedError):
        await sandbox_env.read_file("/etc/passwd", user="absent")
    with pytest.raises(NotADirectoryError):
        await sandbox_env.write_file("/etc/passwd/x", "")
    with pytest.raises(SandboxTimeoutError) as caught:
        await sandbox_env.exec(["sh", "-c", "echo so far; exec sleep 1000"], timeout=3)
    assert (caught.value.reason, caught.value.truncated_output[:7]) == ("command", "so far\n")


async def test_long_output_keeps_its_end(sandbox_env):
    with override_sandbox_output_limit(1024, "exec"):
        done = await sandbox_env.exec(["seq", "100000"])
    assert len(done.stdout) <= 1024 and done.stdout.endswith("\n100000\n")


async def test_a_cancelled_command_is_killed(sandbox_env):
    async def holds(script):
        return (await sandbox_env.exec(["sh", "-c", script], concurrency=False)).success

    async with anyio.create_task_group() as group:
        group.start_soon(sandbox_env.exec, ["sh", "-c", "trap '' TERM; echo $$ >pid; sleep 1000"])
        while not await holds("test -s pid"):
            await anyio.sleep(0.1)
        group.cancel_scope.cancel()
    while await holds("test -d /proc/$(cat pid)"):
        await anyio.sleep(0.1)


async def test_the_connection_is_a_shell_in_the_sandbox(sandbox_env):
    words = shlex.split((await sandbox_env.connection(user="root")).command)
    assert subprocess.check_output(words, input=b"whoami; pwd") == b"root\n/home/user\n"


async def test_a_sandbox_that_has_gone_says_so():
    gone = CordonSandbox("inspect-gone", None, "/")
    with pytest.raises(SandboxUnavailableError, match="inspect-gone"):
        await gone.exec(["true"])
    with pytest.raises(ConnectionError):
        await gone.connection()


@pytest.mark.parametrize("bad", [{"memory": "lots"}, {"image": "absent"}, {"workdir": "/absent"}])
async def test_a_bad_setting_fails_the_task(bad):
    with pytest.raises(SandboxUnavailableError, match="memory|absent"):
        await CordonSandbox.task_init("bad", CordonConfig(**bad))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_is_read_as_people_save_it(tmp_path, encoding):
    path = tmp_path / "sandbox.yaml"
    text = '# Mine\r\nallow: "@pip"\r\nhost-port: 80\r\ndeny:\r\nenv: {V: 1.10}\r\nupstream-ca: a'
    path.write_text(text, encoding)
    flags = ["--env=V=1.10", "--allow=@pip", "--host-port=80", f"--upstream-ca={tmp_path}/a"]
    assert CordonConfig.load(path).flags() == flags
    path.write_text("# Nothing\n", encoding)
    assert CordonConfig.load(path) == CordonConfig()


@pytest.mark.parametrize(
    "text, cause",
    [
        ("alow: a.test", "alow"),
        ("deny: a.test\ndeny: b.test", "twice"),
        ("allow: @pip", "quotes"),
        ("- image", "key: value"),
        ("cpus: many", "cpus"),
    ],
)
def test_a_bad_file_is_explained(tmp_path, text, cause):
    (tmp_path / "sandbox.yaml").write_text(text)
    with pytest.raises(ValueError, match=cause):
        CordonConfig.load(tmp_path / "sandbox.yaml")
