"""--live: edits flow both ways as they happen, through the same gate as apply."""

import json
import signal
import subprocess

import pytest
from harness import holder_of, snapshot, wait_for
from terminal import Terminal

LINES = "".join(f"{number}\n" for number in range(20))
TASKS = ".vscode/tasks.json"


def inside(cordon, script):
    return cordon("exec", "work", "--", "sh", "-ec", script).stdout


def on_host(cordon, name):
    try:
        return cordon.read(name)
    except FileNotFoundError:
        return None


def arrives(cordon, name, text):
    wait_for(lambda: on_host(cordon, name) == text, f"{name} on the host", limit=90)


def goes_in(cordon, name, text):
    wait_for(lambda: inside(cordon, f"cat {name} || :") == text, f"{name} in the guest", limit=90)


def run_live(cordon, *flags):
    """A run that goes on until its input ends."""
    script = ("sh", "-c", "echo up; cat")
    run = cordon.start(
        "run", "--live", "--name", "work", *flags, "--", *script, stdin=subprocess.PIPE
    )
    assert run.stdout.readline() == "up\n"
    return run


def keeper(cordon):
    return next(filter(None, map(holder_of, (cordon.cordon_home / "state/live").iterdir())), None)


def test_a_live_run_carries_edits_both_ways_and_is_one_undo(cordon):
    cordon.commit({"both": LINES, "clash": "old\n", "gone": "", "mine": "a\n", "src/x": "x\n"})
    cordon.write({"mine": "a\nuncommitted\n"})
    before = snapshot(cordon.project)
    run = run_live(cordon, "--result", cordon.root / "result.json")

    inside(cordon, "sed -i s/^0$/guest/ both; rm gone; mkdir -p a/b .vscode; echo 1 > a/b/new")
    inside(cordon, f"echo {{}} > {TASKS}; git checkout mine; echo y >> src/x")
    arrives(cordon, "src/x", "x\ny\n")
    assert cordon.read("a/b/new") == "1\n" and on_host(cordon, "gone") is None
    assert on_host(cordon, TASKS) is None and "uncommitted" in cordon.read("mine")

    # An edit on top must not make the guest's checkout look like an ordinary change.
    mine = "top\na\nuncommitted\n"
    both = LINES.replace("0", "guest", 1).replace("19", "host")
    cordon.write({"mine": mine, "both.tmp": both, ".env": "secret\n"})
    (cordon.project / "both.tmp").rename(cordon.project / "both")
    goes_in(cordon, "both", both)
    assert ".env" not in inside(cordon, "ls -A")

    # A file that is open for writing is neither replaced nor sent, so these edits cross.
    with (
        (cordon.project / "clash").open("w") as clash,
        (cordon.project / "both").open("r+") as file,
    ):
        print("host", file=clash, flush=True)
        file.write(both.replace("15", "fifteen"))
        file.flush()
        inside(cordon, "echo guest > clash; sed -i s/^5$/five/ both; echo 2 > a/b/new")
        arrives(cordon, "a/b/new", "2\n")
    both = both.replace("15", "fifteen").replace("\n5\n", "\nfive\n")
    arrives(cordon, "both", both)
    goes_in(cordon, "both", both)
    assert (cordon.read("clash"), inside(cordon, "cat clash")) == ("host\n", "guest\n")

    inside(cordon, "echo last > last")
    said = run.communicate()[1]
    assert run.returncode == 0 and "will run its code" in said and "Still waiting: 3 files" in said
    result = json.loads((cordon.root / "result.json").read_text())
    assert {"a/b/new", "both", "gone", "last", "src/x"} <= set(result["live"]["applied"])
    assert result["live"]["merged"] == ["both"] and "both" in result["live"]["sent"]
    assert result["live"]["conflicts"] == ["clash"] and result["live"]["error"] is None
    assert result["changes"]["held"] == [TASKS, "mine"] and cordon.read("mine") == mine
    live = snapshot(cordon.project)

    undone = cordon.json("undo")
    assert undone["name"] == "work" and {"a/b/new", "gone", "last"} <= set(undone["restored"])
    own = {"both": LINES.replace("15", "fifteen").replace("19", "host"), "clash": "host\n"}
    own |= {"mine": mine, ".env": "secret\n"}
    assert snapshot(cordon.project) == before | {
        name: ("file", False, text.encode()) for name, text in own.items()
    }
    assert not (cordon.project / "a").exists()
    assert "no apply to undo" in cordon("undo", status=None).stderr
    cordon("apply", "work", "--skip", "clash")
    assert snapshot(cordon.project) == live


def test_live_is_refused_where_it_would_mislead(cordon):
    assert "cordon undo" in cordon("run", "--live", "--discard", status=125).stderr
    assert "--from" in cordon("create", "work", "--live", "--from", "HEAD", status=125).stderr
    cordon.write({"cordon.yaml": "live: true\n"})
    cordon("trust", "--yes", status=None)
    assert "may never set live" in cordon("plan").stderr


@pytest.mark.slow
def test_half_written_files_wait_and_a_restless_guest_holds_nothing_up(cordon):
    cordon("create", "work", "--live")
    inside(
        cordon,
        "mkfifo /tmp/go; { echo half; cat /tmp/go; } > slow 2>&1 &\n"
        "while :; do echo $((n += 1)) > restless; done >/dev/null 2>&1 &\n"
        "git worktree add -q tree; mkdir node_modules; echo x > node_modules/x; echo 1 > quick",
    )
    arrives(cordon, "quick", "1\n")
    cordon.write({"from-host": "1\n"})
    goes_in(cordon, "from-host", "1\n")
    assert not {"slow", "tree", "node_modules"} & {path.name for path in cordon.project.iterdir()}
    inside(cordon, "echo whole > /tmp/go")
    arrives(cordon, "slow", "half\nwhole\n")


@pytest.mark.slow
def test_a_lasting_workspace_is_live_while_it_runs_and_until_undo(cordon):
    cordon("create", "work")
    for number in range(20):
        inside(cordon, f"echo {number} > /tmp/earlier")
        cordon("cp", "work:/tmp/earlier", ".")
    cordon("rm", "--yes", "work")
    assert "will run its code" in cordon("create", "work", "--live").stderr
    assert "live already" in cordon("run", "--live", "--", "true", status=125).stderr
    for number in range(3):
        inside(cordon, f"echo {number} > count")
        arrives(cordon, "count", f"{number}\n")

    cordon("stop", "work")
    wait_for(lambda: keeper(cordon) is None, "the keeper to end")
    cordon.write({"meanwhile": "1\n"})
    cordon("start", "work")
    goes_in(cordon, "meanwhile", "1\n")
    inside(cordon, "echo guest >> README.md")
    arrives(cordon, "README.md", "hello\nguest\n")
    cordon.write({"count": "mine\n"})

    said = cordon("undo").stderr
    assert "no longer live" in said and "next to them: count" in said
    wait_for(lambda: keeper(cordon) is None, "the keeper to end")
    assert (cordon.read("README.md"), cordon.read("count")) == ("hello\n", "mine\n")
    assert "+guest" in cordon("diff", "work").stdout
    for _ in range(20):
        cordon("undo")
    assert on_host(cordon, "earlier") is None

    follow = cordon.start("sync", "work", "--live", "--json")
    arrives(cordon, "README.md", "hello\nguest\n")
    follow.send_signal(signal.SIGINT)
    assert "README.md" in follow.communicate()[0] and follow.returncode == 0


@pytest.mark.slow
def test_an_undo_that_is_refused_leaves_the_workspace_live(cordon):
    cordon("create", "work", "--live")
    inside(cordon, "echo guest > AGENTS.md; echo 1 > first")
    arrives(cordon, "first", "1\n")
    cordon("apply", "work", "--approve", "AGENTS.md")
    cordon.write({"AGENTS.md": "mine\n"})
    assert "no longer live" not in cordon("undo", status=1).stderr
    inside(cordon, "echo 2 > second")
    arrives(cordon, "second", "2\n")


@pytest.mark.slow
def test_the_guest_has_the_terminal_and_the_closing_answer_is_part_of_the_undo(cordon):
    before = snapshot(cordon.project), cordon.git("for-each-ref")
    script = "echo START; echo 1 > new; echo 1 > README.md; git add .; git commit -qm new\n"
    script += "echo 2 >> new; read go; echo END"
    terminal = Terminal(cordon, "run", "--live", "--", "sh", "-c", script)
    terminal.expect(b"START")
    arrives(cordon, "new", "1\n2\n")
    terminal.type(b"\r")
    terminal.expect(b"Apply?")
    assert terminal.output.partition(b"START")[2].partition(b"END")[0].strip() == b""
    assert cordon.git("for-each-ref") == before[1]
    terminal.type(b"m\n")
    terminal.expect(b"Merged")
    assert terminal.wait() == 0 and cordon.git("log", "-1", "--format=%s") == "new\n"
    assert cordon.git("status", "--porcelain") == " M new\n"
    cordon("undo")
    assert (snapshot(cordon.project), cordon.git("for-each-ref")) == before
    assert "+1" in cordon("diff").stdout


@pytest.mark.slow
def test_uncommitted_work_is_not_lost_by_way_of_a_move(cordon):
    cordon.commit({"kept": "committed\n"})
    cordon.write({"notes": "my only copy\n", "plan": "my only plan\n", "idea": "my only idea\n"})
    cordon("create", "work")

    def held_after(script):
        inside(cordon, script)
        return cordon.json("apply", "work")["held"]

    assert held_after("mv notes n2; mv plan p2; mv kept k2; echo own > own") == []
    assert held_after("mv n2 n3; mv own o2; echo more >> p2") == []
    assert held_after("rm n3 k2 o2; echo other > p2") == ["n3", "p2"]
    assert cordon.read("n3") == "my only copy\n"
    cordon("rm", "--yes", "work")

    run = run_live(cordon)
    inside(cordon, "mv idea i2; echo 1 > round")
    arrives(cordon, "round", "1\n")
    inside(cordon, "echo more >> i2; echo 2 > round")
    arrives(cordon, "round", "2\n")
    inside(cordon, "rm i2")
    assert "1 held" in run.communicate()[1]
    assert cordon.read("idea") == "my only idea\n"


@pytest.mark.slow
def test_a_name_cannot_forge_a_line_of_what_undo_says(cordon):
    name = "a\nforged"
    cordon.sh(f"echo guest > '{name}'", "--live")
    cordon.write({name: "mine\n"})
    said = cordon("undo").stderr
    assert "next to them: a" in said and "forged" in said.split("next to them: a")[1].split("\n")[0]
