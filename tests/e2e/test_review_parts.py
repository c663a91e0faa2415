"""Taking and seeing part of a change set: paths, hunks, renames, groups, pagers and diff tools."""

import json
import shutil

import pytest
from terminal import Terminal

LINES = [f"line {number}\n" for number in range(1, 41)]
POEM = "".join(LINES)
PLAIN = {"PAGER": "cat", "NO_COLOR": "1"}


def poem(*edited):
    return "".join(f"edit {n}\n" if n in edited else line for n, line in enumerate(LINES, 1))


def edit(*numbers):
    return "sed -i '" + "".join(f"{n}s/line/edit/;" for n in numbers) + "' poem"


def talk(cordon, args, *dialogue, status=0, **options):
    """Answers each question once its text has been seen. Returns all that was shown."""
    terminal = Terminal(cordon, *args, **{"env": PLAIN} | options)
    for seen, answer in dialogue:
        terminal.expect(seen.encode())
        terminal.expect(b"[c]ancel all ")
        terminal.type(answer.encode() + b"\n")
    assert terminal.wait() == status, terminal.output
    return terminal.output.decode().replace("\r\n", "\n")


def changed(patch):
    return [line for line in patch.splitlines() if line[0] in "+-" and line[1] not in "+-"]


def test_paths(cordon):
    cordon.commit({"lib/x.js": "0\n", "app/[id]/page.js": "0\n", "work": "0\n"})
    files = ["lib/x.js", "lib/deep/y.js", "app/[id]/page.js", "app/i/page.js", "work", ".envrc"]
    script = "mkdir -p lib/deep app/i; for f in '" + "' '".join(files) + "'; do echo 1 > $f; done"
    cordon.sh(script + "; git add work; git commit -qm Work", "--name", "work")
    lib = cordon.project / "lib"
    (cordon.root / "link").symlink_to(cordon.project)

    def listed(*args, **options):
        return [file["path"] for file in cordon.json("diff", *args, **options)["files"]]

    assert len(listed("work")) == len(files)
    assert listed("lib/x.js") == listed("work", "x.js", cwd=lib) == ["lib/x.js"]
    assert listed(cordon.root / "link/lib/x.js") == ["lib/x.js"]
    assert listed(".", cwd=lib) == listed("lib/*.js") == ["lib/deep/y.js", "lib/x.js"]
    assert listed("*.js", cwd=cordon.project / "app/[id]") == ["app/[id]/page.js"]
    assert listed("../work", ":/.envrc", cwd=lib) == [".envrc", "work"]
    assert listed("lib", ":!lib/deep") == listed("work", "lib/x.js", cwd=cordon.home)
    done = cordon("diff", "--", "work", "typo")
    assert changed(done.stdout) == ["-0", "+1"] and "held" not in done.stderr
    assert "no pending file matches typo" in done.stderr
    assert "no workspace named typo" in cordon("diff", "typo", status=125).stderr
    assert "outside the project" in cordon("diff", "--", "../x", status=125).stderr
    assert "2 files changed (+2 -1)" in cordon("diff", "--stat", "lib").stdout
    assert "Work" in cordon("diff", "--commits", "--", "work").stdout
    assert cordon("diff", "--commits", "--", "lib").stdout == ""

    assert "matches typo" in cordon("apply", "--only", "lib", "--only", "typo", status=125).stderr
    assert cordon.git("status", "--porcelain") == ""
    outcome = cordon.json("apply", "--only", "x.js", "--only", "../.envrc", cwd=lib)
    assert (outcome["applied"], outcome["held"]) == (["lib/x.js"], [".envrc"])
    assert outcome["branches"] == [] and "work" in outcome["skipped"]
    assert cordon.json("apply", "--only", "*.js", "--skip", "app")["applied"] == ["lib/deep/y.js"]
    assert cordon.json("apply")["branches"] == ["cordon/work"]


def test_hunks_stay_pending_and_undo(cordon):
    cordon.commit({"poem": POEM})
    cordon.sh(edit(2, 5, 20, 30) + "; printf end >> poem; chmod +x poem", "--name", "work")
    whole = cordon("diff").stdout

    first = [("Apply poem?", "s"), ("(hunk 1/4)", "s"), ("@@ -1,4 +1,4 @@", "n"), ("+edit 5", "y")]
    shown = talk(cordon, ["review"], *first, ("+edit 20", "n"), ("+edit 30", "y"), ("+end", "d"))
    assert "Other hunks are still pending in: poem" in shown
    assert cordon.read("poem") == poem(5, 30)
    rest = cordon("diff").stdout
    assert changed(rest) == ["-line 2", "+edit 2", "-line 20", "+edit 20", "+end"]
    assert "new mode 100755" in rest and "(+3 -2)" in cordon("diff", "--stat").stdout
    cordon.git("apply", "--check", input=rest)

    (part,) = (cordon.workspaces / "work/changes/parts").iterdir()
    part.write_text(poem(5, 30)[:100])
    assert "is damaged" in cordon("apply", status=125).stderr
    part.write_text(poem(5, 30))

    cordon.write({"poem": poem(5, 12, 30)})
    talk(cordon, ["review"], ("poem?", "s"), ("+edit 2", "n"), ("+edit 20", "a"))
    assert cordon.read("poem") == poem(5, 12, 20, 30) + "end"
    cordon("undo")
    assert cordon("diff").stdout == rest
    cordon.write({"poem": poem(5, 30)})
    cordon("undo")
    assert (cordon.read("poem"), cordon("diff").stdout) == (POEM, whole)

    talk(cordon, ["review"], ("poem?", "s"), ("+edit 5", "y"), ("+edit 20", "q"))
    assert cordon.read("poem") == poem(2, 5)
    assert cordon.sh("cat poem", "--continue").stdout == poem(2, 5, 20, 30) + "end"
    cordon("apply")
    assert cordon.read("poem") == poem(2, 5, 20, 30) + "end"


def test_hunks_of_a_running_workspace_are_judged_again(cordon):
    cordon.commit({"poem": POEM, ".gitignore": "notes.txt\n" + POEM})
    cordon.write({"notes.txt": "private\n"})
    cordon("create", "work")
    script = edit(2, 20) + "; sed -i 1d .gitignore; echo 'notes.*' >> .gitignore"
    cordon("exec", "work", "--", "sh", "-c", script)
    assert not any(file["held"] for file in cordon.json("diff")["files"])

    uncover = [("-notes.txt", "y"), ("+notes.*", "n")]
    held = "held: .gitignore would expose notes.txt"
    talk(cordon, ["review", "-p"], *uncover, ("+edit 2", "y"), ("+edit 20", "n"), (held, "n"))
    assert (cordon.read("poem"), cordon.read(".gitignore")) == (poem(2), "notes.txt\n" + POEM)
    assert changed(cordon("diff", "poem").stdout) == ["-line 20", "+edit 20"]
    assert not any(file["held"] for file in cordon.json("diff")["files"])
    cordon("undo")
    assert len(changed(cordon("diff", "poem").stdout)) == 4

    talk(cordon, ["review", "-p"], *uncover, ("+edit 2", "q"), (held, "y"))
    assert cordon.read(".gitignore") == POEM


def test_renames(cordon):
    noise = bytes(range(256)) * 40
    cordon.commit({"poem": POEM, "a b": "same\n", "blob": noise, "idle": "run this\n", "void": ""})
    script = edit(3) + "; mkdir d; mv poem d/ode; chmod +x d/ode; mv 'a b' 'c\tø'; mv idle .envrc"
    cordon.sh(script + "; mv blob d/blob; echo >> d/blob; mv void d/void")

    stat = " ".join(cordon("diff", "--stat").stdout.split())
    assert "R poem => d/ode | +1 -1" in stat and "R idle => .envrc | +0 -0 held" in stat
    assert "5 files changed (+1 -1), 1 held" in stat
    listing = cordon.json("diff", "poem")
    assert [file["status"] for file in listing["files"]] == ["added", "deleted"]
    assert [(pair["from"], pair["to"]) for pair in listing["renames"]] == [("poem", "d/ode")]
    assert "renamed</span> from <code>poem" in cordon("report").stdout

    copy = shutil.copytree(cordon.project, cordon.root / "copy")
    patch = cordon("diff").stdout
    assert patch.count("\nrename from ") == 5
    cordon.git("apply", input=patch, cwd=copy)

    done = cordon("apply", "--json", "--only", "d/ode")
    assert json.loads(done.stdout)["applied"] == ["d/ode", "poem"]
    assert "Applied 1 file from" in done.stderr
    assert "blob" in cordon.json("apply", "--skip", "d/blob", "--skip", "c*")["skipped"]
    assert cordon.read("idle") == "run this\n" and not (cordon.project / ".envrc").exists()
    shown = talk(cordon, ["review"], ("Approve held idle => .envrc?", "y"), ("(2/3)", "a"))
    assert "+run this" in shown
    for tree in (copy, cordon.project):
        cordon.git("add", "-A", cwd=tree)
    assert cordon.git("write-tree") == cordon.git("write-tree", cwd=copy)


@pytest.mark.slow
def test_more_edited_renames_than_git_would_look_for(cordon):
    lines = [f"{n} {m}\n" for n in range(1100) for m in range(9)]
    cordon.commit({f"old/{n}": "".join(lines[9 * n : 9 * n + 9]) for n in range(1100)})
    cordon.sh("mv old new; for file in new/*; do echo more >> $file; done")
    pairs = {(pair["from"], pair["to"]) for pair in cordon.json("diff")["renames"]}
    assert pairs == {(f"old/{n}", f"new/{n}") for n in range(1100)}


def test_only_ways_out_that_work_are_suggested(cordon):
    cordon.commit({"poem": POEM, ".gitignore": "dist\n"})
    said = cordon.sh("mv poem ode; mkdir dist; truncate -s 20M dist/big").stderr
    assert "Left behind: dist." in said and "`run --out PATH`" in said
    assert "To have one" not in said
    cordon.write({"poem": poem(3)})
    said = cordon("apply", status=1).stderr
    assert "--skip" in said and "--markers" not in said
    cordon("apply", "--skip", "poem")
    assert (cordon.read("poem"), cordon.read("ode")) == (poem(3), POEM)


def test_held_files_are_grouped(cordon):
    script = "mkdir -p .github/workflows; echo x > .envrc; echo plain > plain"
    script += "; for n in $(seq 10 57); do echo job$n. > .github/workflows/$n.yml; done"
    lines = [line for line in cordon.sh(script).stderr.splitlines() if line.startswith("  held")]
    assert len(lines) == 2 and "13.yml and 44 more   each " in lines[1]

    group = "(2/3) Approve these 48 held files?"
    talk(cordon, ["review"], (".envrc?", "n"), (group, "s"), ("+job10.", "y"), ("+job11.", "q"))
    assert [path.name for path in cordon.project.glob(".github/*/*")] == ["10.yml"]
    shown = talk(cordon, ["review"], (".envrc?", "n"), ("these 47 held", "y"), ("plain?", "n"))
    assert all(f"+job{n}." in shown.split("these 47 held")[0] for n in range(11, 58))
    assert len(list(cordon.project.glob(".github/*/*"))) == 48
    assert not (cordon.project / ".envrc").exists()


def test_line_endings_pager_and_tool(cordon):
    cordon.commit({"dos": b"a\r\nb\r\n", "turned": b"c\r\n"})
    script = r"printf 'a\r\nx\ry\r\nz\r' > dos; echo c > turned"
    cordon.sh(script + r"; printf '\033[2J\n' > './-o $(touch ran);.js'")
    shown = talk(cordon, ["diff"])
    assert "@@ (CRLF line endings)\n a\n-b\n+x\\x0dy\n+z\\x0d\n" in shown
    assert "@@\n-c\\x0d\n+c\n" in shown
    assert b"+x\ry\r\n" in cordon("diff", text=False).stdout

    def paged(**env):
        return talk(cordon, ["diff", "turned"], env=PLAIN | env)

    for key in ("core.pager", "pager.diff", "difftool.mine.cmd"):
        cordon.git("config", key, "echo from the project")
    cordon.git("config", "diff.tool", "mine")
    assert "\n+c\n" in paged() and "project" not in paged()
    cordon.git("config", "--global", "core.pager", "cat | sed s,^,$PWD:,")
    assert "\n/:-c\\x0d\n" in paged()
    cordon.git("config", "--global", "pager.diff", "sed s/^/diff:/")
    assert "diff:+c" in paged() and "env:+c" in paged(GIT_PAGER="sed s/^/env:/")
    assert "\n+c\n" in paged(GIT_PAGER="no-such-pager").split("your pager failed")[1]
    assert "diff:" not in cordon("diff").stdout
    cordon.git("config", "--global", "pager.diff", "false")
    assert "\n+c\n" in paged()

    assert "no diff tool" in cordon("diff", "--tool", status=125).stderr
    assert "cannot be run" in cordon("diff", "--tool=no-such-tool", status=125).stderr
    assert "< c\\x0d\n---\n> c\n" in cordon("diff", "--tool=diff", "turned").stdout
    cordon.git("config", "--global", "diff.tool", "mine")
    cordon.git("config", "--global", "difftool.mine.cmd", "eval basename $REMOTE; cat $REMOTE")
    shown = cordon("diff", "--tool").stdout
    assert "new-0--o___touch_ran__.js\n\\x1b[2J\n" in shown and "\na\nx\\x0dy\nz\\x0d" in shown


def test_some_hunks_of_a_held_file_do_not_approve_its_commits(cordon):
    cordon.commit({"AGENTS.md": POEM})
    cordon.sh(edit(2, 20).replace("poem", "AGENTS.md") + "; git commit -qam Both", "--name", "work")
    dialogue = [("Approve held AGENTS.md?", "s"), ("+edit 2", "y"), ("+edit 20", "n")]
    talk(cordon, ["review"], *dialogue, ("Put these commits", "y"))
    assert cordon.git("branch", "--list", "cordon/*") == ""
    cordon("apply", "--merge", status=1)
    assert cordon.read("AGENTS.md") == poem(2)
    cordon("apply", "--merge", "--approve", "AGENTS.md")
    assert (cordon.read("AGENTS.md"), cordon.git("status", "--porcelain")) == (poem(2, 20), "")
