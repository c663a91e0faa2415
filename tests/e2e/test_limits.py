"""Just past each limit of docs/limits.md, the refusal names it, and nothing is lost."""

import os

import pytest
from servers import HttpServer

MIB, GIB = 1 << 20, 1 << 30


def test_a_project_of_too_many_bytes_is_refused_unread(cordon):
    with (cordon.project / "disk.img").open("wb") as file:
        file.truncate(513 * GIB)
    said = cordon.sh("true", status=125).stderr
    assert "disk.img is the largest" in said and "512 GiB" in said
    assert cordon.json("ls", "--all") == []
    assert cordon.sh("ls", "--hide", "disk.img").stdout == "README.md\n"


def test_settings_just_within_their_limits_work(cordon):
    hosts = "".join(f"  - host-{n}.a-long-name.example.test\n" for n in range(4000))
    paths = "".join(f"  - d{n}/*.key\n" for n in range(4000))
    cordon.configure(f"allow:\n{hosts}hide:\n{paths}")
    last = "host-3999.a-long-name.example.test"
    with HttpServer(lambda request: request.reply(b"page")) as site:
        cordon("create", "work", *site.resolve(last, 80), *site.resolve("late.test", 80))
        fetch = ("exec", "work", "--", "curl", "-sf")
        assert cordon(*fetch, last).stdout == "page"
        assert cordon(*fetch, "late.test", status=None).returncode != 0
        cordon("allow", "work", "late.test")
        cordon(*fetch, "late.test", "-o", "fetched")
    cordon("apply", "work")
    assert cordon.read("fetched") == "page"


@pytest.mark.long
def test_a_project_of_too_many_files_is_refused(cordon):
    for folder in (cordon.project / "many" / str(n) for n in range(40)):
        folder.mkdir(parents=True)
        (folder / "0").touch()
        for n in range(1, 50_000):
            os.link(folder / "0", folder / str(n))
    assert "more than 2,000,000 files" in cordon.sh("true", status=125).stderr
    assert cordon.peak_memory("plan", status=125) < 512 * MIB
    cordon.write({".gitignore": "many\n"})
    assert cordon.sh("ls").stdout == "README.md\n"


@pytest.mark.long
@pytest.mark.parametrize(
    ("ref", "count", "words"),
    [("refs/heads/b&", 10_001, "10000"), ("refs/heads/b", 500_001, "500000 new commits")],
)
def test_too_much_history_stays_on_the_disk_and_the_files_come(cordon, ref, count, words):
    commits = rf"seq {count} | sed 's|.*|commit {ref}\ncommitter A <a@a> & +0000\ndata 0|'"
    script = f"echo kept > file; {commits} | git fast-import --quiet"
    assert words in cordon.sh(script, "--name", "work", status=125, timeout=3000).stderr
    assert cordon.json("ls")[0]["state"] == "interrupted"
    assert cordon.peak_memory("apply", "work", status=125) < 512 * MIB
    assert cordon.read("file") == "kept\n"


@pytest.mark.slow
def test_branches_that_pass_a_limit_only_together_do_not_keep_the_files_back(cordon):
    # Each branch has 150 x 150 paths of 3,000 bytes, which is a little over half of the limit.
    script = r"""echo kept > file
        fill() { seq $1 | sed "s/.*/$2\t$3&/" | git mktree; }
        tree=$(fill 150 "100644 blob $(git rev-parse HEAD:README.md)" f)
        tree=$(fill 150 "040000 tree $tree" d)
        for n in $(seq 12); do tree=$(fill 1 "040000 tree $tree" $(printf %0249d 0)); done
        for name in a b; do
            git branch $name $(git commit-tree -m m -p HEAD $(fill 1 "040000 tree $tree" $name))
        done"""
    cordon.sh(script, "--name", "work", status=125)
    assert cordon.json("ls")[0]["state"] == "interrupted"
    cordon("apply", "work", status=125)
    assert cordon.read("file") == "kept\n"
    assert len(cordon.git("branch", "--list", "cordon/*").split()) == 1
