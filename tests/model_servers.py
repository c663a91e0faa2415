"""Real model servers on loopback, serving the model that make_tiny_gguf.py writes."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import urllib.request
from collections.abc import Iterator
from pathlib import Path

from harness import SOURCE, TOOLS, Word, wait_for

LLAMA = TOOLS / "llama/bin/llama-server"
OLLAMA = TOOLS / "ollama/bin/ollama"
MISSING = "the model servers are installed by micromamba, which this machine lacks"

# Ollama refuses requests with tools unless the template mentions them.
MODELFILE = '''FROM ./tiny.gguf
TEMPLATE """{{ .Tools }}{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
"""
PARAMETER num_thread 1
PARAMETER num_predict 64
'''


def make_model(folder: Path, *shape: str) -> None:
    script = SOURCE / "tests/make_tiny_gguf.py"
    subprocess.run([sys.executable, script, folder / "tiny.gguf", *shape], check=True)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def environment(folder: Path) -> dict[str, str]:
    return {"HOME": str(folder), "OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}


@contextlib.contextmanager
def serving(command: list[Word], folder: Path, env: dict[str, str], check: str) -> Iterator[None]:
    log = folder / "server.log"
    with log.open("w") as file:
        server = subprocess.Popen(
            command, cwd=folder, env=env, stdout=file, stderr=file, start_new_session=True
        )

    def answers() -> bool:
        assert server.poll() is None, log.read_text(errors="replace")
        try:
            with urllib.request.urlopen(check):
                return True
        except OSError:
            return False

    try:
        wait_for(answers, "the model server")
        yield
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


@contextlib.contextmanager
def llama_server(folder: Path, *options: str) -> Iterator[str]:
    """Yields the URL of a llama-server whose model is called tiny."""
    port = str(free_port())
    url = f"http://127.0.0.1:{port}"
    command: list[Word] = [LLAMA, "-m", "tiny.gguf", "--alias", "tiny", "--offline", "-t", "1"]
    command += ["-c", "8192", "--port", port, *options]
    with serving(command, folder, environment(folder), f"{url}/health"):
        yield url


@contextlib.contextmanager
def bare_ollama(folder: Path) -> Iterator[dict[str, str]]:
    """Yields the environment for the clients of an Ollama that has no model yet."""
    url = f"http://127.0.0.1:{free_port()}"
    env = environment(folder)
    env |= {"OLLAMA_HOST": url, "OLLAMA_NO_CLOUD": "1", "OLLAMA_CONTEXT_LENGTH": "2048"}
    with serving([OLLAMA, "serve"], folder, env, f"{url}/api/version"):
        yield env


@contextlib.contextmanager
def ollama_server(folder: Path) -> Iterator[str]:
    """Yields the URL of an Ollama whose model is called tiny, with a context of 2048."""
    (folder / "Modelfile").write_text(MODELFILE)
    with bare_ollama(folder) as env:
        subprocess.run(
            [OLLAMA, "create", "tiny"], cwd=folder, env=env, check=True, capture_output=True
        )
        yield env["OLLAMA_HOST"]
