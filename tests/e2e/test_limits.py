"""Just past each limit of docs/limits.md, the refusal names it, and nothing is lost."""

import os

import pytest

MIB, GIB = 1 << 20, 1 << 30


def test_a_project_of_too_many_bytes_is_refused_unread(cordon):
    with (cordon.project / "disk.img").open("wb") as file:
        file.truncate(513 * GIB)
    said = cordon.sh("true", status=125).stderr
    assert "disk.img is the largest" in said and "512 GiB" in said
    assert cordon.json("ls", "--all") == []
    assert cordon.sh("ls", "--hide", "disk.img").stdout == "README.md\n"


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
