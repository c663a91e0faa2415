"""A change that throws away the user's uncommitted work is held. One that builds on it is not."""

LINES = "".join(f"line {number}\n" for number in range(5))
MINE = "the user's own unfinished sentence\n"


def test_a_stash_in_the_guest_takes_nothing_from_the_host(cordon):
    cordon.commit({"a.txt": "a\n", "b.txt": "b\n"})
    cordon.write({"a.txt": "a\nedit\n", "new.txt": "untracked\n"})
    said = cordon.sh("git stash -uq; echo x >>b.txt", "--apply").stderr
    assert "a.txt   would throw away edits" in said and "new.txt   would delete work" in said
    texts = [cordon.read(name) for name in ("a.txt", "b.txt", "new.txt")]
    assert texts == ["a\nedit\n", "b\nx\n", "untracked\n"]
    (stash,) = cordon.git("for-each-ref", "--format=%(refname)", "refs/cordon").split()
    assert cordon.git("show", f"{stash}^3:new.txt") == "untracked\n"

    # Once it is committed it has another copy.
    cordon.git("add", "new.txt")
    cordon.git("commit", "-qm", "Keep it", "new.txt")
    assert cordon.json("apply")["applied"] == ["new.txt"]
    cordon("apply", "--approve", "a.txt")
    assert cordon.read("a.txt") == "a\n"


def test_what_counts_as_throwing_away(cordon):
    lost = {
        "reverted": "git checkout HEAD -- $f",
        "reverted-and-edited": "git checkout HEAD -- $f; echo other >> $f",
        "back-to-the-index": "git checkout -- $f",
        "deleted": "rm $f",
        "crlf.bat": "rm $f; git checkout HEAD -- $f",
        "resurrected": "git checkout -- $f",
        "executable": "chmod -x $f",
        "new-deleted": "rm $f",
        "new-emptied": ": > $f",
        "new-binary": "printf '\\0' > $f",
        "new-moved-to-held": "mv $f .envrc",
    }
    kept = {
        "added-to": "echo more >> $f",
        "reworded": "sed -i s/sentence/sentences/ $f",
        "indented": "sed -i 's/^/  /' $f",
        "clean-deleted": "rm $f",
        "clean.bat": "rm $f",
        "new-moved": "mv $f elsewhere",
        "new-added-to": "echo more >> $f",
    }
    names = [*lost, *kept]
    tracked = {name: LINES for name in names if not name.startswith("new-")}
    tracked["resurrected"] = "Unlike any deleted file, which git would take it for a rename of\n"
    cordon.commit(tracked | {".gitattributes": "*.bat text eol=crlf\n"})
    edited = [name for name in names if not name.startswith(("clean", "resurrected", "executable"))]
    cordon.write({name: tracked.get(name, name + "\n") + MINE for name in edited})
    cordon.git("add", "back-to-the-index")
    cordon.write({"back-to-the-index": LINES + MINE + "and after staging\n"})
    for name in ("crlf.bat", "clean.bat"):
        cordon.write({name: cordon.read(name).replace("\n", "\r\n")})
    (cordon.project / "resurrected").unlink()
    (cordon.project / "executable").chmod(0o755)

    cordon.sh("\n".join(f"f={name}; {command}" for name, command in (lost | kept).items()))
    outcome = cordon.json("apply")
    assert outcome["held"] == sorted([*lost, ".envrc"])
    assert outcome["applied"] == sorted([*kept, "elsewhere"])


def test_what_an_apply_wrote_is_not_the_users_work(cordon):
    cordon.commit({"theirs": LINES, "both": LINES})
    cordon.write({"both": LINES + MINE})
    cordon.sh("echo agent | tee -a theirs both > scratch", "--apply")
    cordon.sh("git checkout .; rm scratch")
    outcome = cordon.json("apply")
    assert (outcome["applied"], outcome["held"]) == (["scratch", "theirs"], ["both"])

    cordon.sh("echo 'the first version' > file", "--apply")
    cordon.commit({})
    cordon.sh("echo second > file", "--apply")
    assert "held" not in cordon.sh("git checkout file", "--apply").stderr
