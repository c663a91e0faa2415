"""Names that differ only in letter case or Unicode form.

`make test-casefold` runs these, and the gate's other tests, on a file system that takes them for
one. `make test-arm64-host` runs these on ext4's casefold.
"""

import os

import pytest
from harness import FOLDING, snapshot

folding = pytest.mark.skipif(not FOLDING, reason="`make test-casefold` has such a file system")
NFC, NFD = "caf\u00e9", "cafe\u0301"


def reasons(cordon):
    return {change["path"]: change["held"] for change in cordon.json("diff")["files"]}


def test_withheld_files_git_and_refs_are_known_in_any_spelling(cordon):
    cordon.write({".env": "KEY=mine\n", f"{NFC}/plan": "mine\n"})
    cordon.git("branch", "topic/one")
    cordon.git("pack-refs", "--all")
    cordon.sh(
        f"""commit() {{ git checkout -qb $1 main; git commit -q --allow-empty -m $1; }}
        commit fix; commit FIX; commit a/x; commit A/y
        git checkout -qb sly main; echo 1 > .ENV; git add -f .ENV; git commit -qm Sly
        commit MAIN
        mkdir {NFD} .gi\ufe0ft .g\u200cit; echo 1 | tee .Env {NFD}/plan .gi\ufe0ft/x .g\u200cit/x""",
        *("--hide", NFC, "--name", "w"),
    )
    changes = cordon.json("diff")
    assert changes["files"] == []
    assert set(changes["left_behind"]) == {".Env", f"{NFD}/plan", ".gi\ufe0ft", ".g\u200cit"}

    def branches():
        listed = cordon.git("for-each-ref", "--format=%(refname:lstrip=2) %(subject)")
        return dict(line.split(" ", 1) for line in listed.splitlines())

    before = branches()
    assert cordon.json("apply", "--merge")["held"] == [".ENV"]
    after = branches()
    assert after.items() >= before.items() and after["MAIN.2"] == "MAIN"
    assert set(after.values()) == {"Change files", "MAIN", "fix", "FIX", "a/x", "A/y"}
    assert len({name.casefold() for name in after}) == len(after)
    cordon("undo")
    assert branches() == before


@pytest.mark.parametrize("name, given", [("V1", "V1.2"), ("ORIGIN/Main", "origin/Main.2")])
def test_no_branch_passes_for_a_tag_or_a_remotes_branch(cordon, name, given):
    """Git looks for origin/main in refs/heads first, where such a host would open ORIGIN/Main."""
    cordon.git("tag", "v1")
    cordon.git("update-ref", "refs/remotes/origin/main", "HEAD")
    cordon.sh(f"git checkout -qb {name}; git commit -q --allow-empty -m Work")
    cordon("apply", "--merge")
    assert cordon.git("branch", "--show-current") == f"{given}\n"


def test_a_short_name_of_windows_dodges_no_hold(cordon):
    cordon.commit({"PROGRA~1/mine": "1\n"})
    held = ["VSCODE~1/tasks.json", "new/GITHU~10/workflows/ci.yml", "CLAUDE~1.MD"]
    free = ["PROGRA~1/mine", "PROGRA~1/more", "a~", "a.c.~1~", "tool_1.0~1.tar"]
    script = 'for path; do mkdir -p "$(dirname "$path")"; echo 2 > "$path"; done; ln -s ENV~1 link'
    cordon("run", "--", "sh", "-ec", script, "sh", *held, *free)
    result = cordon.json("apply")
    assert (set(result["held"]), set(result["applied"])) == ({*held, "link"}, set(free))


@pytest.mark.skipif(bool(FOLDING), reason="this file system cannot have both")
def test_a_host_that_keeps_spellings_apart_gets_both(cordon):
    cordon.commit({"secrets/a": "1\n", "Secrets/b": "mine\n"})
    script = f"echo 2 | tee secrets/a secrets/new readme.md x X {NFC} {NFD}"
    cordon.sh(script, "--hide", "Secrets", "--apply")
    assert set(snapshot(cordon.project)) == {"README.md", "Secrets/b", *script.split()[4:]}
    assert cordon.read("secrets/a") == "2\n"


@folding
def test_two_files_that_are_one_wait_for_a_choice(cordon):
    cordon.sh(f"mkdir D; for name in x X {NFC} {NFD} d D/y; do echo $name > $name; done")
    before = snapshot(cordon.project)
    refused = cordon("apply", status=1).stderr
    assert "cannot keep apart" in refused and "--skip" in refused
    assert set(cordon.json("apply", status=1)["conflicts"]) == {"x", "X", NFC, NFD, "d", "D"}
    assert snapshot(cordon.project) == before

    cordon("apply", "--skip", "X", "--skip", NFD, "--skip", "d")
    assert (cordon.read("x"), cordon.read(NFC)) == ("x\n", f"{NFC}\n")
    assert set(cordon.json("apply")["held"]) == {"X", NFD, "d"}
    assert set(cordon.json("apply", "--approve", "*", status=1)["conflicts"]) == {"X", NFD, "d"}
    assert cordon.read("x") == "x\n"


@folding
@pytest.mark.parametrize("commit", [False, True])
def test_a_rename_to_another_spelling_is_applied_and_undone(cordon, commit):
    names = ["Same", "Edited", NFC, "Folder/a", "Folder/sub/b", "File", "Tree/c"]
    cordon.commit({name: f"{name}\n" * 9 for name in names})
    before = snapshot(cordon.project)
    cordon.sh(
        f"""mv Same same; mv Edited edited; echo more >> edited; mv {NFC} {NFD}; mv Folder folder
        mkdir file; mv File file/inside; mv Tree/c tree; rmdir Tree
        {"git add -A; git commit -qm Rename" if commit else ""}"""
    )
    assert cordon.json("apply", *["--merge"] * commit)["held"] == []
    after = {"README.md", "same", "edited", NFD, "folder/a", "folder/sub/b", "file/inside", "tree"}
    assert set(snapshot(cordon.project)) == after
    assert cordon.read("edited") == "Edited\n" * 9 + "more\n"
    if commit:
        assert set(cordon.git("ls-files", "-z").split("\0")[:-1]) == after

    cordon.write({"same": "mine\n"})
    cordon("undo", status=1)
    cordon.write({"same": "Same\n" * 9})
    cordon("undo")
    assert snapshot(cordon.project) == before


@folding
def test_another_spelling_dodges_no_hold(cordon):
    cordon.commit({"src/.gitignore": "local\n", "src/a": "1\n", "lib/b": "2\n", "lib/c": "3\n"})
    cordon.write({"src/local": "mine\n"})
    cordon.sh(
        """mkdir SRC; rm src/.gitignore; echo > SRC/.gitignore; ln -s SRC/LOCAL link
        echo theirs > readme.md; echo 4 > plain; mkdir LIB; mv lib/b LIB"""
    )
    held = reasons(cordon)
    assert "another spelling of your src" in held["SRC/.gitignore"]
    assert "another spelling of your README.md" in held["readme.md"]
    assert "src/local" in held["link"]
    assert cordon.json("apply")["applied"] == ["plain"]
    assert cordon.json("apply", "--approve", "LIB")["applied"] == ["LIB/b", "lib/b"]
    assert sorted(os.listdir(cordon.project / "lib")) == ["b", "c"]
    cordon("undo")
    assert (cordon.read("lib/b"), cordon.read("README.md")) == ("2\n", "hello\n")


@folding
def test_hide_in_another_spelling_stops_the_run(cordon):
    cordon.write({f"{NFD}/plan": "mine\n", "Notes": "mine\n"})
    for pattern in (NFC, "notes"):
        assert "misses" in cordon.sh("true", "--hide", pattern, status=125).stderr


@folding
def test_sync_carries_a_change_of_case(cordon):
    cordon("create", "work")
    # Straight to the new spelling, ext4 does nothing.
    (cordon.project / "README.md").rename(cordon.project / "between")
    (cordon.project / "between").rename(cordon.project / "readme.md")
    cordon("sync", "work")
    assert cordon("exec", "work", "--", "ls").stdout == "readme.md\n"
