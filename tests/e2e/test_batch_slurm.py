"""`cordon batch --engine slurm`, on Debian's Slurm with two nodes."""

import json
import signal
import threading

import pytest
from batches import add_host, result, task, write_tasks
from cluster import NODES, USR, cluster
from harness import PATIENCE, wait_for
from servers import Authority, HttpServer

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not USR.exists(), reason="tests/needs/slurm.slow.sh has not run"),
]

KEY = "the-real-key-4f1c9b"
PROFILE = """
version: 1
title: Stand-in
start: |
  mkdir ~/.tool; echo "said $1" > ~/.tool/chat
  curl -fsS -H "x-api-key: $STAND_IN_KEY" "https://api.test/$1" > answer
keys:
  - {variable: STAND_IN_KEY, host: api.test, allow: api.test}
history: [.tool/chat]
"""


@pytest.fixture
def slurm(cordon):
    for node in NODES:
        add_host(cordon, node)
    with cluster(cordon.root / "slurm", cordon.root / "disks", array_size=2) as running:
        cordon.env |= running.env | {"SBATCH_PARTITION": "open", "STAND_IN_KEY": KEY}
        yield running


def test_a_node_dies_and_no_task_is_lost_or_doubled(cordon, slurm, tmp_path):
    (cordon.config / "agents").mkdir()
    (cordon.config / "agents/standin.yaml").write_text(PROFILE)
    authority, stuck = Authority(tmp_path), threading.Event()

    def answer(request):
        if request.path == "/c" and not stuck.is_set():
            stuck.set()
            request.wait_for_hangup()
        else:
            request.reply(request.path.encode() + b"\n")

    # a and c share an element, which is requeued when a has finished and c has not.
    out = cordon.root / 'it\'s "$(out)" %j\n#SBATCH --hold'
    with HttpServer(answer, tls=authority.context("api.test")) as server:
        route = {"resolve": server.resolve("api.test")[1], "upstream-ca": authority.flags[1]}
        lines = [{"name": name, "agent": "standin", "args": [name], **route} for name in "abc"]
        tasks = write_tasks(cordon.root / "tasks.jsonl", lines)
        batch = cordon.start("batch", tasks, "-o", out, "--engine", "slurm")
        wait_for(lambda: stuck.is_set() or batch.poll() is not None, "the last task")
        assert stuck.is_set(), batch.communicate()

        stored = slurm.stored()
        assert b"batch-share" in stored and b"SBATCH_PARTITION=open" in stored
        assert KEY.encode() not in stored and b"STAND_IN_KEY" not in stored
        assert KEY.encode() not in (out / ".batch/orders.env").read_bytes()
        [facts] = cordon.workspaces.glob("batch-c-*/workspace.json")
        node = json.loads(facts.read_text())["host"]["name"]
        assert len(list((cordon.root / "disks" / node).glob("*/scratch"))) == 1
        slurm.switch_off(node)
        slurm("scontrol", "update", f"NodeName={node}", "State=DOWN", "Reason=off")
        table, said = batch.communicate(timeout=PATIENCE)

    assert batch.returncode == 0 and "3 passed, 0 failed" in table, said
    assert "3 tasks in 2 elements" in said
    assert sorted(request.path for request in server.seen) == ["/a", "/b", "/c", "/c"]
    assert {request.headers["x-api-key"] for request in server.seen} == {KEY}
    for name in "abc":
        assert f"+/{name}\n" in (out / name / "changes.patch").read_text()
        assert f"said {name}".encode() in (out / name / "conversation-standin").read_bytes()
    assert result(out, "a")["host"] == node != result(out, "c")["host"]
    assert KEY.encode() not in slurm.stored() and not (out / ".batch/orders.env").exists()

    assert f"{facts.parent.name} on {node}" in said
    assert [row["state"] for row in cordon.json("ls", "--all")] == ["elsewhere"]
    cordon("rm", "--yes", facts.parent.name, env={"CORDON_HOST": node})
    assert not list((cordon.root / "disks").glob("*/*"))


def test_sizes_become_arrays_that_outlive_a_hangup_and_not_ctrl_c(cordon, slurm):
    lines = [task("a", "true"), task("b", "true", memory="1G")]
    tasks = write_tasks(cordon.root / "tasks.jsonl", lines)
    command = ("batch", tasks, "-o", cordon.root / "out", "--engine", "slurm")
    refused = cordon(*command, env={"SBATCH_PARTITION": "closed"}, status=125)
    assert "sbatch failed" in refused.stderr

    def queue():
        return sorted(slurm("squeue", "-h", "-o", "%m %c").splitlines())

    slurm("scontrol", "update", "PartitionName=open", "State=DOWN")
    for ending, queued in (signal.SIGINT, []), (signal.SIGHUP, ["1280M 1", "2304M 1"]):
        # The tests may be running under nohup.
        batch = cordon.start(
            *command, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL)
        )
        wait_for(lambda: len(queue()) == 2, "both arrays")
        batch.send_signal(ending)
        assert "2 unfinished" in batch.communicate(timeout=PATIENCE)[0]
        assert queue() == queued

    batch = cordon.start(*command[:4])
    assert "an earlier batch left at work" in batch.stderr.readline()
    batch.send_signal(signal.SIGINT)
    assert batch.wait(PATIENCE) == 130 and queue() == []
