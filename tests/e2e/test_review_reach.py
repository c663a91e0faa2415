"""How far the review gate reaches: ignore rules, what a checkout would do, and what hooks start.

Most cases are commits made on the host and judged by tests/judge-commit.c, as files and as commits
at once, which needs no machine.
"""

import json
import os
import shutil
import subprocess

import pytest
from harness import BUILD, PATIENCE


def commit_aside(cordon, files):
    """Returns a child of HEAD with these files: None deletes, "-> X" links. No file is touched."""
    env = {"GIT_INDEX_FILE": str(cordon.root / "index")}
    cordon.git("read-tree", "HEAD", env=env)
    entries = ""
    for path, text in files.items():
        content = (text or "").removeprefix("-> ")
        blob = cordon.git("hash-object", "-w", "--stdin", input=content).strip()
        mode = "0" if text is None else "100755" if text.startswith("#!") else "100644"
        mode = "120000" if text and content != text else mode
        entries += f"{mode} {blob}\t{path}\0"
    cordon.git("update-index", "--replace", "-z", "--index-info", input=entries, env=env)
    tree = cordon.git("write-tree", env=env).strip()
    return cordon.git("commit-tree", "-p", "HEAD", "-m", "Work", tree).strip()


def judge(cordon, files):
    """Returns the reasons for holding files, and those for holding a commit of them."""
    folder = cordon.root / "set"
    shutil.rmtree(folder, ignore_errors=True)
    commits = [cordon.git("rev-parse", "HEAD").strip(), commit_aside(cordon, files)]
    argv = [BUILD / "tests/unit/judge-commit", cordon.project, folder, *commits]
    changes = json.loads(subprocess.check_output(argv, env=cordon.env, timeout=PATIENCE))
    return (
        {file["path"]: file["held"] for file in changes["files"] if file["held"]},
        {entry["path"]: entry["held"] for entry in changes["held_in_commits"]},
    )


def held(cordon, files):
    as_files, as_commit = judge(cordon, files)
    assert as_files == as_commit
    return as_files


def test_uncovering_a_secret_waits_for_approval(cordon):
    cordon.commit({".gitignore": ".env\n*.log\n"})
    cordon.write({".env": "secret\n", "api/.env": "secret\n"})
    cordon.sh("echo '*.log' > .gitignore; mkdir -p api; echo '!.env' > api/.gitignore; echo a > a")
    reasons = {file["path"]: file["held"] for file in cordon.json("diff")["files"]}
    assert reasons[".gitignore"].startswith("would expose .env, api/.env to git")
    assert reasons["api/.gitignore"].startswith("would expose api/.env to git")
    assert cordon.json("apply")["applied"] == ["a"]
    assert ".env" not in cordon.git("status", "--porcelain", "-uall")
    cordon("apply", "--approve", "*")
    assert "api/.env" in cordon.git("status", "--porcelain", "-uall")


def test_ignore_rules_count_in_a_plain_folder_and_in_a_nested_repository(cordon):
    shutil.rmtree(cordon.project / ".git")
    cordon.write({".gitignore": "data/\n", "data/x": "mine\n"})
    cordon.write({"inner/.gitignore": "notes\n", "inner/notes": "mine\n"})
    cordon.git("init", "-q", "inner")
    cordon.sh("rm .gitignore inner/.gitignore")
    reasons = {file["path"]: file["held"] for file in cordon.json("diff")["files"]}
    assert "expose data/x to" in reasons[".gitignore"]
    assert "expose inner/notes to" in reasons["inner/.gitignore"]


RULES = "*.key\nbuild/\nunused\n"


@pytest.mark.parametrize(
    ("files", "exposed"),
    [
        ({".gitignore": RULES + "more\n"}, {}),
        ({".gitignore": "*.key\nbuild/\n"}, {}),
        ({".gitignore": "*.key\nbuild/*\n!build/.keep\n"}, {}),
        ({".gitignore": "build/\n"}, {".gitignore": "a.key"}),
        ({".gitignore": None}, {".gitignore": "a.key, build/x/out"}),
        ({".gitignore": RULES + "!local\n"}, {".gitignore": "local"}),
        ({".gitignore": "\0" + RULES}, {".gitignore": "a.key"}),
        ({"sub/.gitignore": None}, {}),
        ({"sub/.gitignore": "!*\n"}, {"sub/.gitignore": "sub/b.key"}),
        ({"excludes": "other\n"}, {"excludes": "mine"}),
        # The second would cover for the first, but might not be applied.
        ({".gitignore": "*.key\n", "build/.gitignore": "*\n"}, {".gitignore": "build/x/out"}),
        # Neither does it alone.
        (
            {".gitignore": "/a.key\nbuild/\n", "sub/.gitignore": None},
            {".gitignore": "sub/b.key", "sub/.gitignore": "sub/b.key"},
        ),
    ],
)
def test_ignore_rules_are_held_only_for_what_they_uncover(cordon, files, exposed):
    cordon.commit({".gitignore": RULES, "sub/.gitignore": "b.key\n", "excludes": "mine\n"})
    cordon.git("config", "core.excludesFile", "excludes")
    cordon.write(dict.fromkeys(["a.key", "sub/b.key", "build/x/out", "local", "mine"], "x\n"))
    cordon.write({".git/info/exclude": "local\n"})
    reasons = held(cordon, files)
    names = {path: why.split("expose ")[1].split(" to git")[0] for path, why in reasons.items()}
    assert names == exposed


def test_ignore_rules_too_long_to_read_are_held(cordon):
    assert "too many" in judge(cordon, {".gitignore": "#" * (5 << 20)})[1][".gitignore"]


def test_a_commit_that_git_would_write_over_an_ignored_file_is_held(cordon):
    cordon.commit({".gitignore": "*.db\nout/\ncache\n", "kept/a": "a\n"})
    mine = ["local.db", "out/a", "cache", "kept/b.db"]
    cordon.write(dict.fromkeys(mine, "mine\n"))
    files = dict.fromkeys(["local.db", "out/a", "cache/x", "kept", "out/new", "new.db"], "x\n")
    reasons = judge(cordon, {"kept/a": None} | files)[1]
    assert {path: why.rpartition(" ")[2] for path, why in reasons.items()} == dict(
        zip(files, mine, strict=False)
    )

    cordon.sh(
        "echo x > local.db; git add -f local.db; git commit -qm add; git rm -q local.db; git commit -qm drop",
        "--name",
        "work",
    )
    assert cordon.json("apply")["branches"] == []
    assert cordon.json("apply", "--approve", "local.db")["branches"] == ["cordon/work"]
    cordon.git("merge", "-q", "--ff-only", "cordon/work^")
    assert cordon.read("local.db") == "x\n"


def test_commits_to_a_path_with_a_filter_are_held_but_for_lfs(cordon):
    cordon.commit({".gitattributes": "*.ipynb filter=strip\n*.bin filter=lfs\nplain.* -filter\n"})
    cordon.write({".git/info/attributes": "local filter=mine\n"})
    names = ["a.ipynb", "a.bin", "plain.ipynb", "local", "other"]
    as_files, as_commit = judge(cordon, dict.fromkeys(names, "x\n"))
    assert not as_files and set(as_commit) == {"a.ipynb", "local"}
    assert '"strip"' in as_commit["a.ipynb"]


def package(**scripts):
    return json.dumps({"scripts": scripts})


MAKEFILE = """\
TOOLS := tools
REVISION := $(shell sh $(TOOLS)/revision.sh)
include mk/*.mk
define run
python3 $(TOOLS)/called.py $(1)
endef
all: src/main.c
\t./$(TOOLS)/build.sh
lint: format generated.c | order # release
\t@eslint src/app.js; $(call run,x)
\t$(MAKE) -C docs check
ifdef CI
\t-$(TOOLS)/ci.sh \\
\t  --flag
endif
generated.c: $(TOOLS)/generate.py
\tpython3 $<
order: ; cd web && npm run check
release:
\t$(TOOLS)/release.sh
"""

# What the project has; then which edits are held, and which are not.
REACH = {
    "install scripts": (
        {
            "package.json": package(
                postinstall="node scripts/setup && npm run build",
                prebuild="cp scripts/pre-commit .git/hooks/",
                build="rollup -c conf/bundle.js src/index.js && run-s 'gen:*'",
                test="node test/all.js",
                **{"gen:types": "cross-env A=b tsx gen/types"},
            ),
            "scripts/setup.js": "require('./helper')\n// make sure\n",
            "other/package.json": package(build="node build.js"),
        },
        "scripts/setup.js scripts/helper.js scripts/pre-commit conf/bundle.js gen/types.ts",
        "src/index.js test/all.js other/build.js Makefile",
    ),
    "a hook, through package scripts": (
        {
            ".husky/pre-commit": "# see tools/old.sh\nnpm --prefix web run lint\necho 'tools/hint.sh'",
            "web/package.json": package(lint="sh lint.sh", start="node server.js"),
            "package.json": json.dumps({"lint-staged": {"*.js": ["node tools/staged.js"]}}),
        },
        "web/lint.sh tools/staged.js",
        "web/server.js tools/old.sh tools/hint.sh",
    ),
    "a hook, through Makefiles": (
        {
            ".git/hooks/pre-commit": "#!/bin/sh\nexec make -j 4 V=1 lint\n",
            "Makefile": MAKEFILE,
            "mk/format.mk": "format:\n\t${TOOLS}/format.sh\n",
            "docs/Makefile": "html:\n\tpython3 html.py\ncheck:\n\tpython3 links.py\n",
            "web/package.json": package(check="node check.js"),
        },
        """Makefile GNUmakefile mk/format.mk mk/new.mk docs/Makefile docs/links.py web/check.js
        tools/revision.sh tools/called.py tools/ci.sh tools/generate.py tools/format.sh""",
        "tools/build.sh tools/release.sh docs/html.py src/main.c src/app.js other/Makefile",
    ),
    "the default goal": (
        {
            ".pre-commit-config.yaml": "- id: x\n  entry: make\n  language: system\n",
            "Makefile": ".PHONY: a\na:\n\tsh a.sh\nb:\n\tsh b.sh\n",
        },
        "Makefile a.sh",
        "b.sh",
    ),
    "a task's list of arguments": (
        {
            ".vscode/tasks.json": json.dumps({"command": "make", "args": ["b"]}, indent=2),
            "Makefile": "a:\n\tsh a.sh\nb:\n\tsh b.sh\n",
        },
        "Makefile b.sh",
        "a.sh",
    ),
    "a Makefile that nothing runs": (
        {"Makefile": "a:\n\tsh a.sh\n", ".husky/pre-push": 'die "cannot make it"\n'},
        "",
        "Makefile a.sh",
    ),
    "a hook in git's settings": (
        {
            ".git/config": '[hook "x"]\nevent = pre-commit\ncommand = "cd tools && ./check.sh"\n',
            "tools/check.sh": 'for each in hooks.d/*.sh; do . "$each"; done\njust lint\n',
            "justfile": "lint:\n  python3 lint.py\n",
        },
        "tools/check.sh tools/hooks.d/new.sh justfile lint.py",
        "tools/other.sh",
    ),
    "a bundler's configuration": (
        {
            "package.json": package(prepare="rollup -c rollup.config.js"),
            "rollup.config.js": "import plugin from './plugin'\nexport default {input: 'src/a.js'}",
        },
        "rollup.config.js plugin.js",
        "src/a.js",
    ),
    "a word that is also a script's name": (
        {
            ".husky/pre-push": "tools/setup\n",
            "tools/setup": "#!/bin/sh\nPATH=tools:$PATH check\napt-get install x\n",
            "tools/check": "#!/bin/sh\n",
            "tools/install": "#!/bin/sh\n",
        },
        "tools/setup tools/check",
        "tools/install",
    ),
    "pre-commit's own hook": (
        {
            ".git/hooks/pre-commit": '#!/bin/bash\nexec "$INSTALL_PYTHON" -mpre_commit "$@"\n',
            "app.py": "",
            "app/__init__.py": "",
        },
        "pre_commit.py pre_commit/__main__.py yaml.py cfgv/__init__.py",
        "app.py app/__init__.py app/new.py app/sub/__init__.py",
    ),
    "a module after other options": (
        {".husky/pre-commit": "cd api && python3 -um tools.lint\n", "api/tools/lint.py": ""},
        "api/tools/lint.py api/json.py",
        "api/tools/other.py",
    ),
    "an -m that is not Python's": (
        {".husky/pre-commit": 'git -C "$top" commit -m done; grep -m1 python x\n'},
        "",
        "new.py new/__init__.py",
    ),
    "Python's imports": (
        {
            ".husky/pre-commit": "python3 s/l.py\n",
            "s/l.py": "import os, helper as h, a.b\n# import old\n"
            "from lib import (\n  util,  # (first)\n  more,\n)\n",
            "s/lib/util.py": "from . import near\nfrom ..far import x\n",
        },
        """s/helper.py s/a/__init__.py s/a/b.py s/lib/__init__.py s/lib/util.py s/lib/more.py
        s/lib/near.py s/far.py""",
        "s/h.py s/old.py s/lib/first.py s/lib/other.py",
    ),
    "configuration that is code": (
        {
            ".husky/pre-commit": "npx eslint@9 .\nnpx prettier --check .\nnpx jest\n",
            "eslint.config.js": "import r from './rules.js'\nx = {ignores: ['src/a.js']}",
            ".prettierrc.cjs": "module.exports = {plugins: ['./p.js']}",
        },
        "eslint.config.js rules.js .prettierrc.cjs p.js web/prettier.config.mjs jest.config.ts",
        "src/a.js .prettierrc.json stylelint.config.js web/jest.config.js",
    ),
    "installing and pushing": (
        {"old/binding.gyp": "{}"},
        "binding.gyp .gitlab/ci/a.yml",
        "old/binding.gyp eslint.config.js .gitlab/issue_templates/bug.md",
    ),
    "Claude Code's permissions": (
        {
            ".claude/settings.local.json": json.dumps(
                {
                    "permissions": {"allow": ["Bash(node src/index.js)", "Bash(make test)"]},
                    "hooks": {"Stop": [{"hooks": [{"command": 'sh "$DIR"/stop.sh'}]}]},
                }
            )
        },
        "stop.sh",
        "src/index.js Makefile",
    ),
    "an import in instructions": (
        {
            "CLAUDE.md": "See @package.json and @notes\n",
            "package.json": '{"main": "src/index.js"}',
            "notes": "run src/a.js, and see @more.md\n",
        },
        "package.json notes more.md",
        "src/index.js src/a.js",
    ),
    "Claude Code's worktrees": (
        {".claude/worktrees/x/package.json": '{"main": "src/index.js"}'},
        ".claude/worktrees/x/package.json",
        "src/index.js",
    ),
    "composer": (
        {
            "composer.json": package(
                **{"post-install-cmd": ["@setup"], "setup": "@php setup.php", "x": "php x.php"}
            )
        },
        "setup.php",
        "x.php",
    ),
}


@pytest.mark.parametrize("case", REACH)
def test_what_runs_by_itself_is_followed(cordon, case):
    files, risky, harmless = REACH[case]
    cordon.commit(files)
    edits = {path: files.get(path, "") + "\n\n" for path in (risky + " " + harmless).split()}
    assert set(held(cordon, edits)) == set(risky.split())


def test_a_script_that_postinstall_names_waits_for_approval(cordon):
    cordon.commit({"package.json": package(postinstall="node setup.js"), "setup.js": ""})
    cordon.sh("echo x | tee setup.js index.js")
    reasons = {file["path"]: file["held"] for file in cordon.json("diff")["files"]}
    assert reasons["setup.js"] == 'is run or loaded by "postinstall" in package.json'
    assert cordon.json("apply")["applied"] == ["index.js"]
    assert cordon.json("apply", "--approve", "setup.js")["applied"] == ["setup.js"]


def test_a_version_that_only_a_commit_has_counts_as_a_file_does(cordon):
    cordon.commit({".gitignore": "notes\n", ".husky/pre-commit": "true\n"})
    cordon.write({"notes": "mine\n"})
    cordon.sh(
        """echo 'sh new.sh' > .husky/pre-commit; echo x | tee new.sh other.sh > .gitignore
        git add -A; git commit -qnm one; git -c core.hooksPath=none revert --no-edit HEAD"""
    )
    changes = cordon.json("diff")
    assert not changes["files"]
    paths = {entry["path"] for entry in changes["held_in_commits"]}
    assert paths == {".husky/pre-commit", "new.sh", ".gitignore"}


def test_a_makefile_too_much_to_read_holds_every_script(cordon):
    doubling = "".join(f"V{n} = $(V{n + 1}) $(V{n + 1})\n" for n in range(50))
    cordon.commit({".husky/pre-commit": "make\n", "Makefile": doubling + "a:\n\t$(V0)\n"})
    assert set(held(cordon, {"any.sh": "x\n", "README.md": "x\n"})) == {"any.sh"}


def test_a_page_about_agents_is_no_instruction_to_them(cordon):
    cordon.commit({"docs/index.md": "x\n"})
    risky = {"agents.md", "src/claude.md", "docs/AGENTS.md", "docs/node_modules/agents.md"}
    pages = {"docs/agents.md", "docs/models/claude.md"}
    assert set(held(cordon, dict.fromkeys(risky | pages, "x\n"))) == risky
    (cordon.project / "DOCS").mkdir()  # as on a file system that ignores case
    assert set(held(cordon, dict.fromkeys(pages, "x\n"))) == pages


def borrow_objects(cordon):
    """Leaves the repository as `git clone --shared` would, so that it is not followed."""
    cordon.git("init", "-q", "--bare", str(cordon.root / "other.git"))
    cordon.write({".git/objects/info/alternates": f"{cordon.root}/other.git/objects\n"})


def test_a_git_folder_that_is_not_followed_still_has_hooks(cordon):
    cordon.write({".git/hooks/pre-commit": "#!/bin/sh\nsh a.sh\n", "mine/pre-push": "sh b.sh\n"})
    cordon.git("config", "core.hooksPath", "mine")
    cordon.git("config", "includeIf.onbranch:*.path", "more")
    cordon.write({".git/more": '[hook "x"]\ncommand = sh c.sh\n'})
    borrow_objects(cordon)
    cordon.sh("echo x | tee a.sh b.sh c.sh other.sh")
    assert cordon.json("apply")["applied"] == ["other.sh"]
    assert cordon.json("apply", "--approve", "a.sh")["applied"] == ["a.sh"]


@pytest.mark.parametrize("outer_tracks_it", [False, True])
def test_a_git_folder_does_not_hide_ignore_rules_from_the_work_tree_around(cordon, outer_tracks_it):
    cordon.commit({".gitignore": ".env\n", "api/a": "a\n"})
    cordon.write({"api/.env": "secret\n"})
    (cordon.project / "api/.git").mkdir()
    if outer_tracks_it:
        cordon.git("init", "-q", "api")
    assert "expose api/.env" in held(cordon, {"api/.gitignore": "!.env\n"})["api/.gitignore"]
    assert not held(cordon, {"api/.gitignore": "*.log\n"})


def test_a_pipe_as_a_nested_head_is_refused(cordon, capfd):
    cordon.write({"d/.git/objects/x": "", "d/.git/refs/x": ""})
    os.mkfifo(cordon.project / "d/.git/HEAD")
    with pytest.raises(subprocess.CalledProcessError):
        judge(cordon, {"a": "a\n"})
    assert "d/.git/HEAD is a named pipe" in capfd.readouterr().err
    (cordon.project / "d/.git/HEAD").unlink()
    assert not held(cordon, {"a": "a\n"})


def test_a_link_to_an_ignored_file_is_held(cordon):
    cordon.commit({".gitignore": "local\n", "conf/a": "a\n", "docs/a": "a\n"})
    cordon.write({"conf/local": "mine\n"})
    risky = {"public/a": "-> ../conf/local", "public/b": "-> a", "public/c": "-> ../conf"}
    harmless = {"public/d": "-> ../conf/a", "public/e": "-> ../docs", "public/f": "-> ../local"}
    reasons = held(cordon, risky | harmless)
    assert set(reasons) == set(risky)
    assert all(why.endswith("withheld conf/local") for why in reasons.values())


def test_a_link_to_a_withheld_file_waits_for_approval(cordon):
    cordon.write({"id_rsa": "mine\n", "hidden.csv": "also mine\n"})
    cordon.sh("ln -s id_rsa a; ln -s hidden.csv b; ln -s README.md c", "--hide", "hidden.csv")
    assert cordon.json("apply")["applied"] == ["c"]
    assert cordon.json("apply", "--approve", "a")["applied"] == ["a"]
