"""Inspect's SandboxEnvironment, with a virtual machine for each sample."""

import errno
import os
import posixpath
import shlex
from typing import Any, ClassVar, Literal, Self, overload

import anyio
from inspect_ai.util import (
    ExecResult,
    OutputLimitExceededError,
    SandboxConnection,
    SandboxEnvironment,
    SandboxEnvironmentConfigType,
    SandboxEnvironmentLimits,
    SandboxUnavailableError,
    SandboxUserUnsupportedError,
    sandboxenv,
)

from . import workspace
from .config import CordonConfig, resolve

FILE_TIMEOUT = 600
MESSAGE_LIMIT = 65536

# These may run as root, and the ordinary user can write to /usr/local/bin.
SYSTEM_ENV = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "LC_ALL": "C"}
READ = 'exec head -c "$2" -- "$1"'
WRITE = 'mkdir -p -- "$2" && exec tee -- "$1" >/dev/null'

# How those programs end their complaints, with glibc or musl.
ERRORS = {
    "No such file or directory": errno.ENOENT,
    "Permission denied": errno.EACCES,
    "Operation not permitted": errno.EPERM,
    "Is a directory": errno.EISDIR,
    "Not a directory": errno.ENOTDIR,
    "File exists": errno.ENOTDIR,  # from mkdir
    "Read-only file system": errno.EROFS,
    "No space left on device": errno.ENOSPC,
    "name too long": errno.ENAMETOOLONG,
}


@sandboxenv(name="cordon")
class CordonSandbox(SandboxEnvironment):
    # Those not yet removed. A name is here before its workspace is, so an interruption loses none.
    _started: ClassVar[dict[str, SandboxEnvironmentConfigType | None]] = {}

    def __init__(self, name: str, user: str | None, workdir: str) -> None:
        super().__init__()
        self.name = name
        """The workspace, for `cordon log` and the like."""
        self._user = user
        self._workdir = workdir

    @classmethod
    def default_concurrency(cls) -> int:
        return 2 * (os.cpu_count() or 1)

    @classmethod
    def config_deserialize(cls, config: dict[str, Any]) -> CordonConfig:
        return CordonConfig.model_validate(config)

    @classmethod
    async def task_init(cls, task_name: str, config: SandboxEnvironmentConfigType | None) -> None:
        """A trial start builds the image, and lets a bad setting fail once, not in each sample."""
        await cls._remove((await cls._start(task_name, config)).name)

    @classmethod
    async def sample_init(
        cls, task_name: str, config: SandboxEnvironmentConfigType | None, metadata: dict[str, str]
    ) -> dict[str, SandboxEnvironment]:
        return {"default": await cls._start(task_name, config)}

    @classmethod
    async def sample_cleanup(
        cls,
        task_name: str,
        config: SandboxEnvironmentConfigType | None,
        environments: dict[str, SandboxEnvironment],
        interrupted: bool,
    ) -> None:
        for environment in environments.values():
            await cls._remove(environment.as_type(cls).name)

    @classmethod
    async def task_cleanup(
        cls, task_name: str, config: SandboxEnvironmentConfigType | None, cleanup: bool
    ) -> None:
        left = [name for name, its_config in cls._started.items() if its_config == config]
        if cleanup:
            await cls._remove_all(left)
            return
        for name in left:
            del cls._started[name]
            print(f"Kept {name}. To remove it: inspect sandbox cleanup cordon {name}")

    @classmethod
    async def cli_cleanup(cls, id: str | None) -> None:
        names = await workspace.names()
        if id is not None and id not in names:
            raise SystemExit(f"{id} is not one of Inspect's sandboxes; `cordon ls` lists them")
        chosen = names if id is None else [id]
        await cls._remove_all(chosen)
        print("\n".join(f"Removed {name}" for name in chosen) or "There is no sandbox to remove")

    @classmethod
    async def _start(cls, task_name: str, config: SandboxEnvironmentConfigType | None) -> Self:
        settings = resolve(config)
        workspace.program()
        name = workspace.invent_name(task_name)
        cls._started[name] = config
        try:
            await workspace.create(name, settings.flags())
            return cls(name, settings.user, await _find_workdir(name, settings))
        except BaseException:
            await cls._remove(name)
            raise

    @classmethod
    async def _remove(cls, name: str) -> None:
        with anyio.CancelScope(shield=True):
            await workspace.remove(name)
            cls._started.pop(name, None)

    @classmethod
    async def _remove_all(cls, names: list[str]) -> None:
        """One that cannot be removed does not keep the others."""
        failures = []
        with anyio.CancelScope(shield=True):
            for name in names:
                try:
                    await cls._remove(name)
                except SandboxUnavailableError as error:
                    failures.append(f"{name}: {error}")
        if failures:
            raise SandboxUnavailableError("\n".join(failures))

    def _absolute(self, path: str) -> str:
        return posixpath.join(self._workdir, path)

    async def exec(
        self,
        cmd: list[str],
        input: str | bytes | None = None,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        user: str | None = None,
        timeout: int | None = None,
        timeout_retry: bool = True,
        concurrency: bool = True,
    ) -> ExecResult[str]:
        if not cmd:
            raise ValueError("the command is empty")
        done = await workspace.execute(
            self.name,
            cmd,
            user=user or self._user,
            cwd=self._absolute(cwd) if cwd else self._workdir,
            limit=SandboxEnvironmentLimits.MAX_EXEC_OUTPUT_SIZE,
            input=input,
            env=env,
            timeout=timeout,
            concurrency=concurrency,
        )
        stdout, stderr = (each.decode(errors="replace") for each in (done.stdout, done.stderr))
        if done.returncode == 126 and stderr == f"cordon: {cmd[0]}: Permission denied\n":
            raise PermissionError(errno.EACCES, "Permission denied", cmd[0])
        return ExecResult(done.success, done.returncode, stdout, stderr)

    async def write_file(
        self, file: str, contents: str | bytes, *, user: str | None = None
    ) -> None:
        folder = posixpath.dirname(self._absolute(file))
        await self._on_file(WRITE, file, folder, user, MESSAGE_LIMIT, contents)

    @overload
    async def read_file(
        self, file: str, text: Literal[True] = True, *, user: str | None = None
    ) -> str: ...

    @overload
    async def read_file(
        self, file: str, text: Literal[False], *, user: str | None = None
    ) -> bytes: ...

    async def read_file(
        self, file: str, text: bool = True, *, user: str | None = None
    ) -> str | bytes:
        limit = SandboxEnvironmentLimits.MAX_READ_FILE_SIZE
        contents = await self._on_file(READ, file, str(limit + 1), user, limit + MESSAGE_LIMIT)
        if len(contents) > limit:
            raise OutputLimitExceededError(SandboxEnvironmentLimits.MAX_READ_FILE_SIZE_STR, None)
        return contents.decode() if text else contents

    async def _on_file(
        self,
        script: str,
        file: str,
        argument: str,
        user: str | None,
        limit: int,
        input: str | bytes | None = None,
    ) -> bytes:
        """Runs the script in the guest, so that the guest's kernel judges the user's rights."""
        if user == "":
            raise SandboxUserUnsupportedError("the user's name is empty")
        done = await workspace.execute(
            self.name,
            ["/bin/sh", "-c", script, "sh", self._absolute(file), argument],
            user=user or self._user,
            cwd="/",
            limit=limit,
            input=input,
            env=SYSTEM_ENV,
            timeout=FILE_TIMEOUT,
        )
        if not done.success:
            raise _explain(done, file)
        return done.stdout

    async def connection(self, *, user: str | None = None) -> SandboxConnection:
        try:
            await _find_workdir(self.name, CordonConfig())
        except (SandboxUnavailableError, TimeoutError) as error:
            raise ConnectionError(str(error)) from error
        words = workspace.exec_words(self.name, user or self._user, self._workdir)
        return SandboxConnection(type="cordon", command=shlex.join(words), container=self.name)

    def default_polling_interval(self) -> float:
        return 0.5


async def _find_workdir(name: str, settings: CordonConfig) -> str:
    done = await workspace.execute(
        name,
        ["/bin/sh", "-c", "pwd"],
        user=settings.user,
        cwd=settings.workdir,
        limit=MESSAGE_LIMIT,
        timeout=FILE_TIMEOUT,
        concurrency=False,
    )
    if not done.success:
        said = done.stderr.decode(errors="replace").strip()
        raise SandboxUnavailableError(f"{said}; the image needs /bin/sh, the user and the workdir")
    return os.fsdecode(done.stdout.removesuffix(b"\n"))


def _explain(done: ExecResult[bytes], file: str) -> Exception:
    said = done.stderr[-MESSAGE_LIMIT:].decode(errors="replace").strip()
    if done.returncode == 125 and said.endswith("no such user in the guest"):
        return SandboxUserUnsupportedError(said)
    if done.returncode in (125, 126, 127):
        return SandboxUnavailableError(f"{said}; files need /bin/sh, head, mkdir and tee")
    for ending, number in ERRORS.items():
        if said.endswith(ending):
            return OSError(number, os.strerror(number), file)
    return OSError(errno.EIO, said, file)
