"""`cordon batch` on this host."""

import contextlib
import json
import os
import pty
import re
import shutil
import signal
import subprocess

import pytest
from batches import add_host, result, task, write_tasks
from harness import alive, descendants, snapshot, wait_for

WORK = r"""
printf 'out\033]0;title\007'; echo err >&2; ls > listing; echo "$WORD" >> README.md
printf '\0\1\377' > blob; echo true > run.sh; chmod +x run.sh; mv old.txt new.txt; mkdir empty
mkdir -p .github/workflows; echo 'on: push' > .github/workflows/ci.yml; echo x > "$FORGED"
ln -s /etc/passwd link; rm -r folder was-file; echo x > folder; ln -s folder was-file
"""
# Unescaped, it would end the patch's header with a file of its own.
FORGED = ".github/workflows/\033[2J\ndiff --git a b\nnew file mode 100755\n.yml"


def never_starts(name):
    """Its key is missing only once it is asked for, so it ends at once with an error."""
    return task(name, "true", secret={"name": "KEY", "host": "api.test", "command": "false"})


def test_a_task_leaves_a_patch_and_is_not_run_again(cordon):
    cordon.commit({"old.txt": "moved\n" * 20, "folder/file": "1\n", "was-file": "2\n"})
    cordon.configure("apply: true\n")
    before = snapshot(cordon.project)
    check = ["sh", "-c", "cat new.txt > by-check && echo checked; exit 3"]
    line = task("work", WORK, check=check, env={"WORD": "it's $(here)", "FORGED": FORGED}, cpus=1)
    tasks, out = write_tasks(cordon.root / "tasks.jsonl", [line]), cordon.project / "results [1]"

    done = cordon("batch", tasks, "-o", out, status=1)
    assert "[1/1] work: check: exit 3" in done.stderr
    assert "\033" not in done.stdout + done.stderr
    assert re.search(r"work +check: exit 3 .* 3 held.*1 empty folder", done.stdout)
    assert (out / "work/stdout").read_text() == "out\033]0;title\007"
    assert (out / "work/stderr").read_text() == "err\n"
    assert (out / "work/check.stdout").read_text() == "checked\n"
    first = result(out, "work")
    assert (first["status"], first["check"]["status"], first["passed"]) == (0, 3, False)
    assert first["changes"]["held"] == [FORGED, ".github/workflows/ci.yml", "link"]
    assert first["changes"]["empty_folders"] == ["empty"]
    assert json.loads((out / "work/record.jsonl").read_text().splitlines()[-1])["event"] == "end"
    assert cordon.json("ls", "--all") == []

    tasks.write_text("\ufeff\r\n" + json.dumps(line | {"cpus": 1.0}, sort_keys=True) + "\r\n")
    assert "1 of 1 task had finished" in cordon("batch", tasks, "-o", out, status=1).stderr
    assert result(out, "work") == first

    assert "results" not in cordon.git("status", "--porcelain")
    assert cordon.sh("find . -path './results/*'").stdout == ""

    patch = shutil.move(out, cordon.root) + "/work/changes.patch"
    assert snapshot(cordon.project) == before
    with open(patch) as file:
        header = file.read().partition("\ndiff --git ")[0]
    assert [line[:8] for line in header.split("\n")] == ["# cordon"] + ["# held: "] * 3
    assert "\n# held: .github/workflows/ci.yml (" in header and "\033" not in header
    cordon.git("apply", patch)
    after = snapshot(cordon.project)
    assert after["blob"] == ("file", False, b"\0\1\377") and after["run.sh"][1]
    assert cordon.read("README.md") == "hello\nit's $(here)\n"
    assert after[FORGED][2] == after["folder"][2] == b"x\n"
    assert (after["link"], after["was-file"]) == (("link", "/etc/passwd"), ("link", "folder"))
    assert "results" not in cordon.read("listing")
    assert "new.txt" in after and not {"old.txt", "by-check"} & set(after)


BAD_LINES = [
    ('{"name": "GOOD", "command": ["true"]}', 'line 1 has "GOOD" already'),
    ('{"name": "a/b", "command": ["true"]}', "cannot name a folder"),
    ('{"command": ["true"]}', "has no name"),
    ('{"name": "a", "name": "b"}', "give each key once"),
    ('{"name": "c", "command": "make test"}', 'write ["make", "test"]'),
    ('{"name": "d", "command": ["sleep", 1]}', "word 2 is a number"),
    ('{"name": "e", "command": ["true"], "max_tokens": 5}', 'did you mean "max-tokens"?'),
    ('{"name": "f", "command": ["true"], "\\u001b[2J": 5}', "unknown key"),
    ('{"name": "g", "command": ["true"], "project": "nowhere"}', "there is no folder"),
    ('{"name": "h", "agent": "cloude"}', "cloude"),
    ('{"name": "i", "agent": "claude"}', "set ANTHROPIC_API_KEY"),
    ('{"name": "j", "command": ["true"], "secret": "KEY@api.test"}', "$KEY is not set"),
    ('{"name": "k", "command": ["true"], "memory": 512}', "give a unit"),
    ('{"name": "l", "command": ["true"], "cpus": 999}', "at most"),
    ('{"name": "m", "command": ["true"], "image": "nothing"}', "none named nothing"),
    ('{"name": "n", "command": ["true"], "apply": true}', "applies nothing"),
    ("{'name': 'o'}", "double quotes"),
    ('{"name": "p", "command": ["true"], "from": "mian"}', '"mian" is not a commit'),
    ('{"name": "q", "command": ["true"], "cpus": NaN}', "write null"),
    ('{"name": "r", "command": ["true"], "secret": {"name": "$K", "host": "a.test"}}', "secret: "),
]


def test_every_bad_line_is_named_before_anything_starts(cordon):
    tasks, out = cordon.root / "tasks.jsonl", cordon.root / "out"
    lines = [
        json.dumps(task("good", "true") | {"from": "main"}),
        "",
        *(line for line, _ in BAD_LINES),
    ]
    tasks.write_text("\r\n".join(lines))
    *said, last = cordon("batch", tasks, "-o", out, status=125).stderr.splitlines()
    for number, ((_, cause), line) in enumerate(zip(BAD_LINES, said, strict=True), 3):
        assert line.startswith(f"cordon: {tasks}:{number}: ") and cause in line
        assert "\033" not in line
    assert f"{len(BAD_LINES)} bad lines, so nothing was started" in last
    assert not out.exists() and not cordon.workspaces.exists()

    for content, cause in [
        (b"# nothing yet\n", "has no tasks"),
        (lines[0].encode("utf-16"), "save it as UTF-8"),
        (json.dumps([task("a", "true")], indent=2).encode(), "one JSON list"),
        (json.dumps(task("a", "true"), indent=2).encode(), "several lines"),
    ]:
        tasks.write_bytes(content)
        assert cause in cordon("batch", tasks, "-o", out, status=125).stderr

    (out / "good").mkdir(parents=True)
    (out / "good/notes").write_text("mine")
    tasks.write_text(lines[0])
    assert "is in the way" in cordon("batch", tasks, "-o", out, status=125).stderr


def test_an_error_is_tried_again_and_one_batch_has_the_folder(cordon):
    tasks, out = write_tasks(cordon.root / "tasks.jsonl", [never_starts("a")]), cordon.root / "out"
    for _ in range(2):
        done = cordon("batch", tasks, "-o", out, status=1)
        assert "[1/1] a: error: secret KEY" in done.stderr and "1 unfinished" in done.stdout
    assert (result(out, "a")["ended"], result(out, "a")["finished"]) == ("error", False)
    assert (out / "a/changes.patch").read_text() == ""

    first = cordon.start("batch", "-", "-o", out, stdin=subprocess.PIPE)
    wait_for(lambda: (out / ".batch/owner").exists() and (out / ".batch/owner").read_text())
    assert "another batch is using" in cordon("batch", tasks, "-o", out, status=125).stderr
    first.kill()
    first.wait()
    other = cordon("batch", tasks, "-o", out, env={"CORDON_HOST": "other"}, status=125)
    assert "if it was killed, delete" in other.stderr
    cordon("batch", tasks, "-o", out, status=1)


def test_a_terminal_gets_a_bar_and_a_long_table_is_cut(cordon):
    tasks = write_tasks(cordon.root / "tasks.jsonl", (never_starts(f"t{n}") for n in range(102)))
    ours, theirs = pty.openpty()
    batch = cordon.start("batch", tasks, "-o", cordon.root / "out", stderr=theirs)
    os.close(theirs)
    shown = b""
    with open(ours, "rb", buffering=0) as terminal, contextlib.suppress(OSError):
        while more := terminal.read(4096):
            shown += more
    assert re.search(rb"\r\033\[K\[#+\.+\] (\d+)/102, \1 failed, .* left", shown)
    table = batch.communicate()[0]
    assert table.count(" error ") == 100 and "and 2 more\n0 passed, 0 failed, 102 unf" in table


def test_a_folder_that_came_with_the_project_reaches_nothing_outside_it(cordon):
    tasks, out = (
        write_tasks(cordon.root / "tasks.jsonl", [never_starts("a")]),
        cordon.project / "out",
    )
    mine, own = cordon.root / "mine", out / ".batch"
    (mine / "batch-a-00000000").mkdir(parents=True)
    (mine / "file").write_text("mine")
    cordon.write({"out/planted/result.json": '{"version": 1, "finished": true}'})
    own.symlink_to(mine)
    assert "is a link" in cordon("batch", tasks, "-o", out, status=125).stderr
    own.unlink()

    (own / "attempts").mkdir(parents=True)
    names = ["batch-a-00000000", "batch-mine", "mine-20261231"]
    for name in names:
        (own / "attempts" / name).symlink_to("../../planted")
        (cordon.workspaces / name / "machine").mkdir(parents=True)
        (cordon.workspaces / name / "machine/used").touch()
        (cordon.workspaces / name / "workspace.json").write_text('{"version": 1}')
    for entry, target in ("orders", "file"), ("slurm.log", "file"), ("drafts", "."):
        (own / entry).symlink_to(mine / target)
        assert f"{entry} is a link" in cordon("batch", tasks, "-o", out, status=125).stderr
        (own / entry).unlink()
    (own / "slurm").write_text("my-job")
    assert "no job of cordon's" in cordon("batch", tasks, "-o", out, status=125).stderr
    (own / "slurm").unlink()

    cordon("batch", tasks, "-o", out, status=1)
    assert sorted(os.listdir(cordon.workspaces)) == names[1:]
    assert sorted(os.listdir(mine)) == [names[0], "file"] and (mine / "file").read_text() == "mine"


@pytest.mark.parametrize(
    ("name", "limit", "width"),
    [
        ("memory.max", "3000000000", 1),
        ("memory/memory.limit_in_bytes", "3000000000", 1),
        ("cpu.max", "150000 100000", 1),
        ("cpu.max", "max 100000", 2),
    ],
)
def test_the_local_engine_fits_the_cgroup(cordon, name, limit, width):
    with open("/proc/self/cgroup") as file:
        groups = [line.split(":")[1] for line in file]
    if name.rpartition("/")[0] not in groups or len(os.sched_getaffinity(0)) < width:
        pytest.skip("this host has no such cgroup hierarchy, or only one processor")
    small = [never_starts(name) | {"memory": "1500M"} for name in "ab"]
    tasks = write_tasks(cordon.root / "tasks.jsonl", small)
    script = 'cd /sys/fs/cgroup; mount -t tmpfs none .; mkdir "$PWD/memory"; echo "$1" > "$PWD/$0"'
    command = ["unshare", "-rm", "sh", "-ec", script + '; shift; cd -; exec "$@"', name, limit]
    command += [cordon.program, "batch", tasks, "-o", cordon.root / "out"]
    done = subprocess.run(
        command, env=cordon.env, cwd=cordon.project, capture_output=True, text=True, check=False
    )
    assert f"running 2 tasks, {width} at a time" in done.stderr


@pytest.mark.slow
def test_a_killed_task_runs_again_and_so_does_an_edited_one(cordon):
    script = "git switch -qc fix; echo $N > n; git add n; git commit -qm Add"
    commit = task("commit", script, env={"N": 1})
    waits = task("waits", "touch began; while [ ! -e go ]; do sleep 0.2; done")
    tasks, out = write_tasks(cordon.root / "tasks.jsonl", [commit, waits]), cordon.root / "out"
    batch = cordon.start("batch", tasks, "-o", out, "--jobs", "1")
    wait_for(lambda: list(cordon.workspaces.glob("batch-waits-*/machine/used")), "the second task")
    batch.send_signal(signal.SIGINT)
    assert "1 passed, 0 failed, 1 unfinished" in batch.communicate()[0]
    assert batch.returncode == 130
    wait_for(lambda: [row["state"] for row in cordon.json("ls", "--all")] == ["interrupted"])
    cordon.git("fetch", out / "commit/commits.bundle", "HEAD")
    assert cordon.git("show", "FETCH_HEAD:n") == "1\n"
    [branch] = result(out, "commit")["changes"]["branches"]
    assert branch["name"] == "fix"
    assert branch["ref"] in cordon.git("bundle", "list-heads", out / "commit/commits.bundle")

    cordon.write({"go": ""})
    write_tasks(tasks, [commit | {"env": {"N": 2}}, waits])
    assert "1 finished as another line" in cordon("batch", tasks, "-o", out).stderr
    assert "+2" in (out / "commit/changes.patch").read_text()
    assert "+1\n" in (out / ".batch/replaced/commit.1/changes.patch").read_text()
    assert "began" in (out / "waits/changes.patch").read_text()
    assert cordon.json("ls", "--all") == []


@pytest.mark.slow
def test_tasks_end_with_their_batch_and_a_node_still_has_their_work(cordon):
    local = cordon.root / "local"
    local.mkdir()
    cordon.env |= add_host(cordon, "node") | {"TMPDIR": str(local)}
    line = task("a", "echo half > work; sync; curl -s never.test || sleep 1000")
    tasks = write_tasks(cordon.root / "tasks.jsonl", [line])
    batch = cordon.start("batch", tasks, "-o", cordon.root / "out")
    [record] = wait_for(lambda: list(cordon.workspaces.glob("*/record.jsonl")))
    wait_for(lambda: record.read_text().count("never.test") > 1, "the task's request")
    processes = descendants(batch.pid)
    batch.kill()
    wait_for(lambda: not alive(processes), "the task's end")

    name = record.parent.name
    assert "belongs to" in cordon("diff", name, env={"CORDON_HOST": "other"}, status=125).stderr
    assert "+half" in cordon("diff", name).stdout
    assert not list(local.iterdir())


@pytest.mark.slow
def test_a_disk_with_more_than_was_collected_comes_home_from_its_node(cordon):
    local = cordon.root / "local"
    local.mkdir()
    cordon.env |= add_host(cordon, "node") | {"TMPDIR": str(local)}
    deep = "d/" * 130
    script = f"mkdir -p {deep}; echo deep > {deep}f; echo near > near; head -c 40M /dev/zero"
    lines = [
        task("deep", script, check=["true"]),
        task("dropped", f"mkdir -p {deep}", discard=True),
    ]
    tasks = write_tasks(cordon.root / "tasks.jsonl", lines)
    out = cordon.root / "out"
    batch = cordon.start("batch", tasks, "-o", out)
    wait_for(lambda: list(local.glob("cordon-*/scratch")), "a disk in TMPDIR")
    assert "1 kept a workspace" in batch.communicate()[0] and batch.returncode == 1

    found = result(out, "deep")
    assert found["finished"] and found["changes"]["incomplete"] and found["check"] is None
    assert found["truncated"] and (out / "deep/stdout").stat().st_size == 32 << 20
    assert "+near" in (out / "deep/changes.patch").read_text()
    dropped = result(out, "dropped")
    assert (dropped["finished"], dropped["passed"], dropped["workspace"]) == (True, False, None)
    assert os.listdir(cordon.workspaces) == [found["workspace"]] and not list(local.iterdir())

    # As if the batch had been killed just after it stored the results.
    (out / ".batch/attempts" / found["workspace"]).symlink_to("../../deep")
    cordon("batch", write_tasks(tasks, [task("deep", "true")]), "-o", out)
    cordon("cp", f"{found['workspace']}:{deep}f", cordon.root / "f")
    assert (cordon.root / "f").read_text() == "deep\n"
