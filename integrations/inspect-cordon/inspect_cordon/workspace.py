"""Lasting workspaces, through cordon's command line."""

import errno
import json
import math
import re
import secrets
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from inspect_ai.util import (
    ExecResult,
    SandboxTimeoutError,
    SandboxUnavailableError,
    subprocess,
)

# Only a workspace with such a name and no project is ever removed.
NAME = re.compile(r"inspect-[A-Za-z0-9_-]*-[0-9a-f]{12}")
# cordon ends a command itself, and gives up on its guest within half a minute more.
PATIENCE = 60


def program() -> str:
    found = shutil.which("cordon")
    if found is None:
        raise SandboxUnavailableError("cordon is not on the PATH; install it, then try again")
    return found


def invent_name(task: str) -> str:
    return f"inspect-{re.sub(r'[^A-Za-z0-9_]+', '-', task)[-24:]}-{secrets.token_hex(6)}"


async def _cordon(*words: str) -> str:
    # Not counted among Inspect's subprocesses, or clean-up would queue behind running commands.
    done = await subprocess([program(), *words], concurrency=False)
    if not done.success:
        raise SandboxUnavailableError(done.stderr.strip() or f"cordon {words[0]} was killed")
    return done.stdout


async def create(name: str, flags: Sequence[str]) -> None:
    # --untrusted keeps out the grants and secrets of the user's own config.yaml.
    await _cordon("create", name, "--no-project", "--untrusted", *flags)


async def names() -> list[str]:
    rows = json.loads(await _cordon("ls", "--all", "--json"))
    return [row["name"] for row in rows if row["project"] is None and NAME.fullmatch(row["name"])]


async def remove(name: str) -> None:
    """It is no error if the workspace has gone, or was never made."""
    try:
        await _cordon("rm", "--yes", name)
    except SandboxUnavailableError:
        if name in await names():
            raise


def exec_words(name: str, user: str | None, cwd: str | None) -> list[str]:
    flags = {"user": user, "cwd": cwd}
    return [program(), "exec", name, *(f"--{key}={text}" for key, text in flags.items() if text)]


async def execute(
    name: str,
    command: Sequence[str],
    *,
    user: str | None,
    cwd: str | None,
    limit: int,
    input: str | bytes | None = None,
    env: Mapping[str, str] | None = None,
    timeout: float | None = None,
    concurrency: bool = True,
) -> ExecResult[bytes]:
    """Keeps the last `limit` bytes of each output. If this is cancelled, the command is killed."""
    words = exec_words(name, user, cwd)
    words += [f"--env={key}={value}" for key, value in (env or {}).items()]
    seconds = None if timeout is None else max(math.ceil(timeout), 1)
    if seconds is not None:
        words.append(f"--timeout={seconds}")

    with tempfile.TemporaryDirectory(prefix="inspect-cordon-") as folder:
        # A command can imitate any status or message of cordon's, but cannot write this file.
        result = Path(folder, "result.json")
        try:
            done = await subprocess(
                [*words, f"--result={result}", "--", *command],
                text=False,
                input=input,
                output_limit=limit,
                timeout=None if seconds is None else seconds + PATIENCE,
                concurrency=concurrency,
            )
        except TimeoutError:
            raise SandboxTimeoutError(f"{name} does not respond", reason="no_response") from None
        except OSError as error:
            if error.errno != errno.E2BIG:
                raise
            return ExecResult(False, 126, b"", f"{command[0]}: {error.strerror}\n".encode())
        _check_ending(name, result, done, seconds)
    return done


def _check_ending(name: str, result: Path, done: ExecResult[bytes], seconds: int | None) -> None:
    if not result.exists():
        said = done.stderr[-500:].decode(errors="replace")
        raise SandboxUnavailableError(f"cordon exec ended with {done.returncode}: {said}")
    outcome = json.loads(result.read_bytes())
    if outcome["ended"] == "timeout" and seconds is not None:
        raise SandboxTimeoutError(
            f"Command timed out after {seconds} seconds",
            (done.stdout + done.stderr).decode(errors="replace") or None,
            reason="no_response" if outcome["hung"] else "command",
        )
    if outcome["ended"] not in ("exit", "signal"):
        raise SandboxUnavailableError(
            outcome.get("error") or f"{name} stopped the command: {outcome['ended']}"
        )
