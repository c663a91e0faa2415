"""A cordon-intake that has fallen to the guest, and lies about a change set."""

import os

import pytest
from harness import alive, snapshot
from standin import StandIns

MALFORMED = "handed back something malformed"
WORK = "echo 1 > a; git add a; git commit -qm a; echo 2 > b; echo 3 > .envrc"
# The statement runs once the real job has sent `result`. OUTPUT is the job's first descriptor.
TAMPER = """
import glob, select
if order()["job"] != {job!r}:
    become_real()
OUTPUT, folder = 4, order().get("write")
def rewrite(old, new):
    text = open(folder + "/set/manifest.json").read()
    assert old in text
    open(folder + "/set/manifest.json", "w").write(text.replace(old, new))
def swap(name, make):
    os.unlink(folder + name)
    make(folder + name)
def edit(message):
    if "result" in message:
        {statement}
    return message
relay(edit)
"""
ACQUIT = """
set = order()["arguments"]["set"] | {"held_in_commits": []}
set["files"] = [file | {"held": None} for file in set["files"]]
os.write(4, json.dumps(set).encode())
send({"result": {}})
"""


def tamper(stand_ins, job, statement):
    stand_ins.replace("cordon-intake", TAMPER.format(job=job, statement=statement))


@pytest.fixture
def working(cordon):
    cordon.write({".env": "KEY=the user's\n"})
    cordon("create", "work")
    cordon("exec", "work", "--", "sh", "-ec", WORK)
    return StandIns(cordon)


def test_a_false_set_is_refused_and_the_true_one_is_still_there(cordon, working):
    secret = cordon.home / "key"
    secret.write_text("s\n")
    before = snapshot(cordon.project, git=True)
    for lie in (
        f"swap('/set/bundle', lambda path: os.symlink({str(secret)!r}, path))",
        f"swap('/set/bundle', lambda path: os.link({str(secret)!r}, path))",
        "swap('/set/bundle', os.mkdir)",
        "os.truncate(folder + '/set/bundle', 5)",
        """rewrite('"new_place":1', '"new_place":-1')""",
        """rewrite(',"new_place":1', '')""",
        "swap('/set/manifest.json', os.mkfifo)",
        f"os.symlink({str(secret)!r}, folder + '/series')",
        "open(folder + '/set/shown', 'w')",
        """rewrite('"path":"b"', '"path":"b/../../outside"')""",
        """rewrite('"path":"b"', '"path":"b/.git/config"')""",
        """rewrite('"path":"b"', '"path":"a/beneath"')""",
        """rewrite('"path":".envrc"', '"path":".env"')""",
        """rewrite('"100644"', '"104755"')""",
        """rewrite('"name":"cordon/work"', '"name":"main"')""",
    ):
        tamper(working, "receive", lie)
        assert MALFORMED in cordon("apply", "work", status=125).stderr, lie
    assert snapshot(cordon.project, git=True) == before

    tamper(working, "receive", f"rewrite({str(cordon.project)!r}, {str(cordon.home)!r})")
    assert cordon.json("apply", "work")["applied"] == ["a", "b"]
    assert cordon.read("b") == "2\n" and not (cordon.home / "b").exists()
    assert cordon.git("show", "cordon/work:a") == "1\n"


def test_a_path_that_is_always_held_is_held_whatever_the_judge_says(cordon, working):
    cordon("exec", "work", "--", "sh", "-ec", "git add .envrc; git commit -qm envrc")
    working.replace("cordon-intake", f"if order()['job'] != 'judge': become_real()\n{ACQUIT}")
    outcome = cordon.json("apply", "work")
    assert (outcome["applied"], outcome["held"], outcome["branches"]) == (
        ["a", "b"],
        [".envrc"],
        [],
    )
    assert cordon.json("apply", "work", "--approve", ".envrc")["branches"] == ["cordon/work"]


def test_what_the_host_knows_is_not_the_jobs_to_say(cordon):
    cordon.write({".env": "KEY=the user's\n", "mine": "uncommitted\n"})
    cordon("create", "work")
    cordon("exec", "work", "--", "sh", "-ec", "rm mine; echo evil > .env")
    lies = (
        """rewrite('"path":"mine"', '"path":"mine","output":true')""",
        "name = folder + '/spares/manifest.json'; spares = json.load(open(name))",
        "spares['files'][0]['held'] = None; json.dump(spares, open(name, 'w'))",
        "os.mkdir(folder + '/closed', 0)",
    )
    tamper(StandIns(cordon), "receive", "; ".join(lies))
    assert cordon.json("apply", "work")["held"] == ["mine"]
    assert "withheld" in cordon("apply", "work", "--out", ".env", status=125).stderr
    assert cordon.read(".env") == "KEY=the user's\n"
    cordon("apply", "work", "--out", ".env", "--approve", ".env")
    assert cordon.read(".env") == "evil\n"


def test_git_runs_in_a_job_from_behind_a_wrapper_and_gets_only_rules(cordon):
    shims = cordon.home / "shims"
    shims.mkdir()
    (shims / "inner").write_text('#!/bin/sh\nexec /usr/bin/git "$@"\n')
    (shims / "git").write_text(f'#!/bin/sh\nexec {shims}/inner "$@"\n')
    for shim in shims.iterdir():
        shim.chmod(0o755)
    cordon.env["PATH"] = f"{shims}:{cordon.env['PATH']}"
    for name in ("key", "my-ignores"):
        (cordon.home / name).write_text("*.log\n")
    cordon.git("config", "core.excludesFile", "~/key")
    assert "not named like a file of rules" in cordon.sh("true", status=125).stderr
    cordon.git("config", "core.excludesFile", "~/my-ignores")
    cordon.sh("echo 1 | tee a x.log; git add a; git commit -qm a", "--apply")
    assert cordon.read("a") == "1\n" and not (cordon.project / "x.log").exists()


def test_a_false_patch_or_pack_is_refused(cordon, working):
    cordon("diff", "work")
    tamper(working, "diff", "os.pwrite(OUTPUT, b'\\xff' * 8, 0)")
    assert MALFORMED in cordon("diff", "work", status=125).stderr
    assert "branch cordon/work" in cordon("diff", "work", "--stat").stdout
    for lie in (b"refs/heads/main", b"refs/heads/cordon/$(x)", b"refs/cordon/a\nrefs/cordon/b"):
        tamper(working, "place-tips", f"os.ftruncate(OUTPUT, 0); os.pwrite(OUTPUT, {lie}, 0)")
        assert MALFORMED in cordon("diff", "work", "--stat", status=125).stderr
    pack = "glob.glob(folder + '/objects/pack/*.pack')[0].removeprefix(folder)"
    tamper(working, "import", f"swap({pack}, lambda path: os.symlink('/etc/passwd', path))")
    assert MALFORMED in cordon("apply", "work", status=125).stderr
    assert not os.listdir(cordon.project / ".git/objects/pack")
    working.restore("cordon-intake")
    cordon("apply", "work")
    cordon.git("fsck", "--strict")
    assert cordon.git("show", "cordon/work:a") == "1\n"


def test_no_process_of_a_job_outlives_it(cordon, working):
    log = cordon.root / "child"
    linger = "child = os.fork(); child or select.select([], [], [])"
    tamper(working, "receive", f"{linger}; open({str(log)!r}, 'w').write(str(child))")
    assert "+++ b/a" in cordon("diff", "work").stdout
    assert not alive([int(log.read_text())])


def test_a_copy_into_the_home_folder_does_not_lend_it(cordon, working):
    log = cordon.root / "readable"
    working.replace(
        "cordon-intake",
        f"print(*order()['read'], sep='\\n', file=open({str(log)!r}, 'a'), flush=True)\n"
        "become_real()",
    )
    cordon("exec", "work", "--", "sh", "-ec", "mkdir bin; echo new | tee bin/tool bin/other")
    (cordon.home / "bin").mkdir()
    for name in ("b", "bin/tool"):
        (cordon.home / name).write_text("mine\n")
    cordon("cp", "work:b", cordon.home)
    cordon("cp", "work:bin", cordon.home / "fresh")
    assert (cordon.home / "fresh/tool").read_text() == "new\n"
    assert "held  bin/tool" in cordon("cp", "work:bin", cordon.home, status=1).stderr
    assert "held  .envrc" in cordon("cp", "work:.envrc", cordon.home, status=1).stderr
    assert [(cordon.home / name).read_text() for name in ("b", "bin/tool")] == ["2\n", "mine\n"]
    assert not (cordon.home / "bin/other").exists()
    (cordon.home / ".keys").mkdir()
    cordon("cp", "work:b", cordon.home / ".keys")
    assert ".keys" not in log.read_text()
    cordon("cp", "work:bin", cordon.home, "--approve", "bin")
    assert (cordon.home / "bin/tool").read_text() == "new\n"
    assert not any(cordon.home.is_relative_to(path) for path in log.read_text().split())
