"""Whole evaluations with Inspect's mock model, and what is left after them."""

import http.server
import json
import os
import signal
import subprocess
import threading
import time
from pathlib import Path

import inspect_ai
import pytest
from inspect_ai.dataset import Sample
from inspect_ai.log import read_eval_log
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import includes
from inspect_ai.solver import generate, use_tools
from inspect_ai.tool import bash
from inspect_ai.util import SandboxEnvironmentSpec
from inspect_cordon import CordonConfig

WAITING = """
from pathlib import Path
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.solver import solver
from inspect_ai.util import sandbox

@solver
def wait():
    async def solve(state, generate):
        Path("waiting").touch()
        await sandbox().exec(["sleep", "1000"])
    return solve

@task
def waiting():
    return Task([Sample("x")], solver=wait(), sandbox="cordon")
"""


def workspaces():
    return [row["name"] for row in json.loads(subprocess.check_output(["cordon", "ls", "--json"]))]


def run_and_repeat(messages, *_):
    """A model that runs its prompt, and answers with the output."""
    if messages[-1].role == "tool":
        output = ModelOutput.from_content("mockllm", messages[-1].text)
    else:
        output = ModelOutput.for_tool_call("mockllm", "bash", {"command": messages[-1].text})
    output.usage = ModelUsage()  # or Inspect would download a tokenizer to count
    return output


@pytest.fixture
def port():
    with http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield server.server_port
        server.shutdown()


def test_samples_have_only_what_they_are_given(port, tmp_path):
    settings = Path(os.environ["CORDON_HOME"], "config/config.yaml")
    settings.write_text(f"host-port: {port}\nenv: {{MINE: leaked}}\n")
    look = f"""echo "[$(ls -m)|$MINE|$(whoami)|$(ls {Path.cwd()})|$(
        curl -s localhost:{port}/README.md)]" 2>/dev/null; touch left-over"""
    granted = CordonConfig(host_port=[port], env={"MINE": "given"}, user="root", workdir="/mnt")
    spec = SandboxEnvironmentSpec("cordon", granted)
    samples = [
        Sample(look, target="[one||user||]", files={"one": "1"}),
        Sample(look, target="[two||user||]", setup="#!/bin/sh\ntouch two"),
        Sample(look, target="[|given|root||hello]", sandbox=spec),
    ]
    task = inspect_ai.Task(
        samples, solver=[use_tools(bash()), generate()], scorer=includes(), sandbox="cordon"
    )
    model = get_model("mockllm/model", custom_outputs=run_and_repeat)
    [log] = inspect_ai.eval(task, model, log_dir=str(tmp_path), display="none")

    assert log.status == "success", log.error
    stored = read_eval_log(log.location).samples
    assert [each.score.value for each in stored] == ["C"] * 3, [e.output.completion for e in stored]
    assert stored[2].sandbox == spec
    assert workspaces() == []


def interrupt(folder, number):
    (folder / "waiting.py").write_text(WAITING)
    argv = ["inspect", "eval", "waiting.py", "--model", "mockllm/model", "--display", "none"]
    with subprocess.Popen(argv, cwd=folder, start_new_session=True) as evaluation:
        while not (folder / "waiting").exists():
            assert evaluation.poll() is None
            time.sleep(0.1)
        assert len(workspaces()) == 1
        os.killpg(evaluation.pid, number)


def test_ctrl_c_leaves_nothing(tmp_path):
    interrupt(tmp_path, signal.SIGINT)
    assert workspaces() == []


def test_cleanup_removes_what_a_killed_evaluation_left_and_no_more(tmp_path):
    interrupt(tmp_path, signal.SIGKILL)
    subprocess.run(["cordon", "create", "inspect-mine"], check=True)
    cleanup = ["inspect", "sandbox", "cleanup", "cordon"]
    assert subprocess.run([*cleanup, "inspect-mine"]).returncode != 0
    assert len(workspaces()) == 2
    subprocess.run(cleanup, check=True)
    assert workspaces() == ["inspect-mine"]
    subprocess.run(["cordon", "rm", "--yes", "inspect-mine"], check=True)
