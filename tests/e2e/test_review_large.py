"""Files on either side of each size at which they are stored or compared differently."""

import random
import shutil

import pytest
from harness import snapshot

KIB, MIB = 1 << 10, 1 << 20


def lines(size):
    return "".join(f"{n:015}\n" for n in range(size // 16))


def check_round_trip(cordon, script):
    """Returns the files of the set, having checked its patch, its apply and its undo."""
    twin = shutil.copytree(cordon.project, cordon.root / "twin", symlinks=True)
    before = snapshot(cordon.project)
    sums = cordon.sh(f"{script}; md5sum *").stdout
    described = cordon.json("diff")
    patch = cordon.root / "patch"
    with patch.open("wb") as file:
        peaks = [cordon.peak_memory("diff", stdout=file)]
    peaks.append(cordon.peak_memory("apply"))
    assert cordon.sh("md5sum *").stdout == sums
    cordon.git("apply", patch, cwd=twin)
    assert snapshot(twin) == snapshot(cordon.project)
    peaks.append(cordon.peak_memory("undo"))
    cordon.git("apply", "--reverse", patch, cwd=twin)
    assert snapshot(twin) == snapshot(cordon.project) == before
    return described, max(peaks)


def test_files_of_every_middling_size_are_shown_applied_and_undone(cordon):
    sizes = {"a": 64 * KIB - 16, "b": 64 * KIB, "c": MIB - 16, "d": MIB, "e": 3 * MIB}
    cordon.commit({name: lines(size) for name, size in sizes.items()} | {"f": lines(2 * MIB)})
    script = "echo 123456789abcdef | tee -a a b c d >> e; mv f moved; : > empty"
    described, _ = check_round_trip(cordon, script)
    counts = {file["path"]: (file["added"], file["removed"]) for file in described["files"]}
    assert all(counts[name] == (1, 0) for name in sizes)
    assert [(each["from"], each["to"]) for each in described["renames"]] == [("f", "moved")]


@pytest.mark.slow
def test_a_file_larger_than_the_memory_used_is_shown_applied_and_undone(cordon):
    cordon.git("config", "core.compression", "0")
    cordon.commit({"edited": random.Random(1).randbytes(MIB) + bytes(80 * MIB)})
    script = "printf x | dd of=edited bs=1M seek=79 conv=notrunc status=none; truncate -s 70M new"
    described, peak = check_round_trip(cordon, script)
    assert [file["binary"] for file in described["files"]] == [True, True]
    assert peak < 64 * MIB


def check_refused(cordon, command, file):
    """With a part of the file, and then with all of it."""
    content, before = file.read_bytes(), snapshot(cordon.project)
    file.write_bytes(content[: len(content) // 4])
    assert "is damaged" in cordon(command, status=125).stderr
    assert snapshot(cordon.project) == before
    file.write_bytes(content)
    cordon(command)


def test_a_journal_with_a_damaged_base_starts_no_undo(cordon):
    cordon.commit({"a": lines(128 * KIB)})
    cordon("create", "work")
    cordon("exec", "work", "--", "sh", "-c", "echo more >> a")
    cordon("apply")
    check_refused(cordon, "undo", next(cordon.workspaces.parent.glob("undo/*/base/0")))
    assert cordon.read("a") == lines(128 * KIB) and "+more" in cordon("diff").stdout


@pytest.mark.parametrize(
    ("size", "new", "old"), [(KIB, "bundle", "bundle"), (128 * KIB, "new/0", "old/0")]
)
def test_a_set_or_journal_that_was_cut_short_writes_nothing(cordon, size, new, old):
    cordon.commit({"a": lines(size)})
    cordon.sh("echo more >> a", "--name", "work")
    check_refused(cordon, "apply", cordon.workspaces / "work" / "changes" / new)
    check_refused(cordon, "undo", next(cordon.workspaces.parent.glob(f"undo/*/{old}")))
    assert cordon.read("a") == lines(size)
