"""What a guest finds: the project, a working repository, and nothing that was withheld."""

import hashlib
import os
import subprocess

from harness import snapshot

STATUS = "git status --porcelain --branch; git log --format=%H --all"
# Slots 2 and 3 are the packs, whose end is a read error. Git's objects are compressed, so they
# are read through git.
EVERYTHING = """
for serial in /sys/block/vd*/serial; do
    case $(cat $serial) in 2|3) sudo cat /dev/$(basename ${serial%/serial}) || :;; esac
done | tr -d '\\0'
git cat-file --batch-all-objects --batch
"""


def on_host(cordon, script, cwd=None):
    options = {"cwd": cwd or cordon.project, "env": cordon.env, "text": True}
    return subprocess.run(["sh", "-ec", script], check=True, capture_output=True, **options).stdout


def large(text):
    """Too large to count as a fresh file, so it goes in the cached pack."""
    return text + "\n" + "." * 40000


def cached_pack(cordon):
    (pack,) = cordon.cache.glob("packs/*/*.pack")
    return pack


def test_status_matches_and_secrets_are_nowhere(cordon):
    cordon.commit({".gitignore": ".env\n", "edited": "1", "staged": "1", "gone": "1", "a/b": "1"})
    cordon.write({"edited": "STASHED-SECRET"})
    cordon.git("stash", "-q")
    cordon.commit({"dropped": "DANGLING-SECRET"})
    cordon.git("repack", "-adq")
    cordon.git("reset", "-q", "--hard", "HEAD~")
    cordon.git("tag", "-a", "-m", "TAG-MESSAGE", "v1")
    cordon.git("remote", "add", "origin", "https://me:URL-SECRET@git.test/r.git")
    cordon.git("update-ref", "refs/remotes/origin/main", "HEAD~")
    cordon.git("branch", "-q", "-u", "origin/main")
    cordon.git("config", "http.extraheader", "HEADER-SECRET")
    cordon.write({"edited": "22", "staged": "STAGED-TEXT", "caf\udce9 new": "NEW-TEXT"})
    cordon.git("add", "staged")
    cordon.write({"staged": "again"})
    (cordon.project / "gone").unlink()
    (cordon.project / "a/b").chmod(0o755)
    (cordon.home / "outside").write_text("LINKED-SECRET")
    (cordon.project / "link").symlink_to(cordon.home / "outside")
    expected = on_host(cordon, "git status --porcelain --branch; git log --format=%H --tags")
    cordon.write({".env": "ENV-SECRET", "a/NAME-SECRET.key": "KEY-SECRET"})
    cordon.write({".git/hooks/pre-commit": "HOOK-SECRET"})
    cordon.git("update-index", "--untracked-cache", "--split-index")
    cordon.git("status")
    before = snapshot(cordon.project, git=True)

    done = cordon.sh(
        f"{STATUS}; git fsck --no-dangling; git remote get-url origin; git config user.name\n"
        f"readlink link; echo new > README.md; {EVERYTHING}",
        "--apply",
    )

    assert done.stdout.startswith(
        f"{expected}https://git.test/r.git\nTest\n{cordon.home}/outside\n"
    )
    assert all(text in done.stdout for text in ("NEW-TEXT", "STAGED-TEXT", "TAG-MESSAGE"))
    assert "SECRET" not in done.stdout
    assert "left out .env, a/NAME-SECRET.key" in done.stderr
    assert snapshot(cordon.project, git=True) == before | {"README.md": ("file", False, b"new\n")}


def test_a_reused_pack_holds_nothing_from_an_earlier_run(cordon):
    cordon.commit({"big": large("big"), "dir/big": large("dir"), "swap": large("swap")})
    cordon.write({".env": "GIVEN-ONCE", "notes": large("EDITED-OUT"), "draft": large("DELETED")})
    seen = cordon.sh(EVERYTHING, "--include", ".env").stdout
    assert all(text in seen for text in ("GIVEN-ONCE", "EDITED-OUT", "DELETED"))
    cached_pack(cordon).rename(cordon.root / "with-env")
    assert "GIVEN-ONCE" not in cordon.sh(EVERYTHING).stdout

    # Edits and deletions of committed files, and new commits, cost no new pack.
    os.link(cached_pack(cordon), cordon.root / "in-use")
    cordon.git("rm", "-rq", "dir", "swap")
    cordon.write({"big": "small\n", "swap/inner": "inner\n"})
    cordon.git("commit", "-qam", "More")
    script = f"{STATUS}; cat big swap/inner; ls"
    assert cordon.sh(script).stdout == on_host(cordon, script).replace("?? .env\n", "")
    assert cached_pack(cordon).samefile(cordon.root / "in-use")

    (cordon.root / "in-use").unlink()
    cordon.write({"notes": "clean"})
    seen = cordon.sh(EVERYTHING).stdout
    assert "EDITED-OUT" not in seen and "DELETED" in seen
    (cordon.project / "draft").unlink()
    assert "DELETED" not in cordon.sh(EVERYTHING).stdout


def test_history_that_was_rewritten_leaves_the_pack(cordon):
    cordon.commit({"oops": "PURGED-KEY"})
    assert "PURGED-KEY" in cordon.sh(EVERYTHING).stdout
    cordon.git("reset", "-q", "--hard", "HEAD~")
    assert "PURGED-KEY" not in cordon.sh(EVERYTHING).stdout


def test_hide_read_only_and_include(cordon):
    cordon.commit({".gitignore": "deps/\n", "data/x": "HIDDEN-TEXT", "file": "OLD-TEXT"})
    cordon.write({"file": "edited\n", "deps/lib": "included\n"})
    other = cordon.root / "other"
    other.mkdir()
    for name, text in {"doc": "shared\n", ".env": "OTHER-TEXT"}.items():
        (other / name).write_text(text)
    done = cordon.sh(
        f"git status --porcelain; git rev-list --count HEAD; cat deps/lib {other}/doc\n"
        f"touch {other}/new || echo refused; echo x > deps/lib; echo y >> file; {EVERYTHING}",
        *("--hide", "data/", "--include", "deps", "--ro", other, "--apply"),
    )
    assert done.stdout.startswith("1\nincluded\nshared\nrefused\n")
    assert "-TEXT" not in done.stdout
    assert [cordon.read(name) for name in ("deps/lib", "file", "data/x")] == [
        "included\n",
        "edited\ny\n",
        "HIDDEN-TEXT",
    ]


def test_from_starts_at_a_commit(cordon):
    cordon.git("branch", "old")
    cordon.commit({"README.md": "later\n", ".gitignore": "*.local\n"})
    cordon.write({"draft": "UNFINISHED", "a/b.local": "included\n"})
    script = f"git status --porcelain --branch; cat README.md a/b.local; {EVERYTHING}"
    seen = cordon.sh(script, "--from", "old", "--include", "a/b.local").stdout
    assert seen.startswith("## old\nhello\nincluded\n") and "UNFINISHED" not in seen
    assert "no such commit" in cordon("plan", "--from", "missing", status=125).stderr


def test_worktrees(cordon):
    cordon.git("clone", "-q", "--bare", ".", cordon.root / "bare.git")
    for name, source in [("linked", cordon.project), ("of-bare", cordon.root / "bare.git")]:
        tree = cordon.root / name
        cordon.git("worktree", "add", "-q", tree, "-b", name, cwd=source)
        before = snapshot(cordon.project), cordon.git("status", "-sb")
        script = f"{STATUS}; echo x > new; git add new; git commit -qm New; git rev-parse HEAD"
        expected = on_host(cordon, STATUS, tree)
        seen = cordon.sh(script, "--name", name, "--apply", cwd=tree).stdout
        assert seen == expected + cordon.git("rev-parse", f"cordon/{name}", cwd=source)
        assert (tree / "new").exists()
        assert (snapshot(cordon.project), cordon.git("status", "-sb")) == before


def test_every_kind_of_clone(cordon):
    """Each lies inside the project, so that one machine tries them all."""
    cordon.commit({"old.env": "OLD-SECRET"})
    cordon.git("rm", "-q", "old.env")
    cordon.commit({"in/a": "1", "out/b": "1"})
    cordon.commit({"in/a": "2", "out/b": "2"})
    origin = cordon.root / "origin"
    cordon.git("clone", "-q", ".", origin)
    cordon.git("config", "uploadpack.allowFilter", "true", cwd=origin)
    digest = hashlib.sha256(b"large").hexdigest()
    on_host(
        cordon,
        f"""
        git -c protocol.file.allow=always submodule -q add {origin} module; git commit -qm Module
        echo edit > module/in/a
        git clone -q --depth 1 file://{origin} shallow
        git clone -q --filter=blob:none --sparse file://{origin} partial
        git -C partial sparse-checkout set --sparse-index in; git -C partial show HEAD~2:old.env
        git init -q -b main unborn; echo x > unborn/x; git -C unborn add x
        git init -q -b main --object-format=sha256 wide; cd wide; echo WIDE-SECRET > old.env
        git add .; git commit -qm Add; git rm -q old.env; git commit -qm Remove; cd ..
        git clone -q {origin} merging; cd merging; git checkout -qb side HEAD~; echo 3 > in/a
        git commit -qam Side; git merge -q main || :; cd ..
        git init -q -b main lfs; cd lfs; mkdir .git/lfs; echo 'big filter=lfs' > .gitattributes
        git config filter.lfs.clean 'cat >/dev/null; echo oid sha256:{digest}'
        printf large > big; git add .; git commit -qm Big; touch -d tomorrow big
        """,
    )
    script = (
        "for clone in . module shallow partial unborn wide merging lfs; do cd $clone\n"
        f"{STATUS}; git diff --cached --numstat; cd - >/dev/null; done\n"
        "git submodule status; git -C merging show :3:in/a MERGE_HEAD -s; ls partial; cat lfs/big"
    )
    old = "".join(f"; git -C {name} show HEAD~2:old.env" for name in ("module", "partial"))
    seen = cordon.sh(f"{script}{old}; git -C wide show HEAD~:old.env").stdout
    stand_in = "cordon withheld this file; `cordon plan` on the host says why.\n"
    assert seen == on_host(cordon, script) + stand_in * 3


def test_a_git_file_that_points_at_another_repository_brings_nothing(cordon):
    cordon.commit({"private": "PRIVATE-TEXT"})
    archive = cordon.root / "archive"
    archive.mkdir()
    (archive / ".git").write_text(f"gitdir: {cordon.project}/.git\n")
    (archive / "file").write_text("OWN-TEXT")
    done = cordon.sh(f"test ! -e .git; {EVERYTHING.strip()} || :", cwd=archive)
    assert "OWN-TEXT" in done.stdout and "private" not in done.stdout.lower()
    assert "does not link back" in done.stderr
