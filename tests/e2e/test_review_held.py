"""Files that would run on the host wait for approval; everyday edits do not."""

import io
import json
import tarfile

from harness import snapshot

FAMILIES = {
    "agents": """.claude/settings.json .claude/hooks/x .mcp.json CLAUDE.md .codex/config.toml
        AGENTS.md .gemini/settings.json GEMINI.md .clinerules/hooks/TaskStart .cline/hooks/x
        opencode.json .opencode/plugin/x.ts .aider.conf.yml .env .cursor/mcp.json .cursorrules
        .windsurf/hooks.json .devin/hooks.json .github/hooks/x.json .github/copilot-instructions.md
        .agents/hooks.json .roo/mcp.json .kiro/x .goosehints cordon.yaml
        .qwen/settings.json .qwenignore .pi/extensions/x.ts .github/extensions/x/extension.mjs""",
    "git": """.gitattributes .gitmodules .lfsconfig .husky/pre-commit .githooks/x lefthook.yml
        .pre-commit-config.yaml .lintstagedrc.js .hg/hgrc .jj/repo/config.toml""",
    "bare repository": "innocent/HEAD innocent/config innocent/objects/x innocent/refs/x",
    "editors": """.vscode/tasks.json .vscode/launch.json x.code-workspace .idea/workspace.xml x.iml
        build.rs .cargo/config.toml rust-toolchain.toml .devcontainer/Dockerfile .zed/settings.json
        .nvim.lua .dir-locals.el .clangd""",
    "shells": """.envrc flake.nix mise.toml .config/mise/config.toml .tool-versions .nvmrc .npmrc
        .yarnrc.yml .yarn/releases/y.cjs .pnpmfile.cjs .gdbinit .Rprofile""",
    "python": "tools/pyvenv.cfg tools/bin/python x/site-packages/a.pth sitecustomize.py",
    "push": """.github/workflows/ci.yml action.yml .gitlab-ci.yml Jenkinsfile .circleci/config.yml
        vercel.json CODEOWNERS .github/dependabot.yml""",
    "spellings": """deep/er/.cursor/mcp.json a/.CURSOR/MCP.JSON a/.Envrc. b/.cur\u200csor/x
        a/.vſcode/x .env.example/.claude/x""",
}
MARKED = "Makefile .gitignore conftest.py vite.config.ts pyproject.toml go.mod .env.sample".split()
ORDINARY = (
    "src/main.c src/head/x.c docs/claude.txt .github/ISSUE_TEMPLATE/a.md src/cursor.c".split()
)


def unpack(cordon, files, script="true"):
    """Has the guest write files, and returns what cordon makes of each change."""
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w", encoding="utf-8") as tar:
        for name, text in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(text.encode())
            info.mode = 0o755 if text.startswith("#!") else 0o644
            tar.addfile(info, io.BytesIO(text.encode()))
    cordon.sh("tar xm; " + script, input=archive.getvalue())
    return {file["path"]: file for file in cordon.json("diff")["files"]}


def held(changes):
    return {path for path, change in changes.items() if change["held"]}


def test_each_family_is_held_until_approved(cordon):
    risky = {path for family in FAMILIES.values() for path in family.split()}
    changes = unpack(cordon, dict.fromkeys([*risky, *MARKED, *ORDINARY], "x\n"))
    assert held(changes) == risky
    assert {path for path, change in changes.items() if change["note"]} == set(MARKED)
    assert "Cursor" in changes[".cursor/mcp.json"]["held"]
    assert "+++ b/.cursor/mcp.json" in cordon("diff").stdout

    assert "--approve" in cordon("apply").stderr
    assert set(snapshot(cordon.project)) == {"README.md", *MARKED, *ORDINARY}
    assert cordon.json("apply", "--approve", ".cursor")["applied"] == [".cursor/mcp.json"]
    cordon("apply", "--approve", "*")
    assert set(snapshot(cordon.project)) == {"README.md", *risky, *MARKED, *ORDINARY}


def test_what_an_unchanged_hook_names_is_held(cordon):
    hook = {"hooks": [{"command": '"$CLAUDE_PROJECT_DIR"/scripts/hook.sh'}]}
    tasks = {"tasks": [{"command": "${workspaceFolder}/bin/my tool"}, {"command": "cc src/main.c"}]}
    cordon.commit(
        {
            ".gitignore": ".envrc\n",
            ".claude/settings.json": json.dumps(hook),
            "scripts/hook.sh": '. "$(dirname "$0")/lib.sh"\n',
            ".mcp.json": '{"command": "python3", "args": ["-m", "server.main"]}',
            "server/main.py": "import helper\n",
            "web/.vscode/tasks.json": json.dumps(tasks),
            ".husky/pre-commit": "npm run lint\n",
            "package.json": '{"scripts": {"lint": "eslint"}}',
            "CLAUDE.md": "Follow @docs/style.md. The entry point is src/app.py.\n",
            ".github/workflows/ci.yml": "run: python3 src/app.py\n",
        }
    )
    cordon.write({".envrc": "source_env_if_exists local-settings\nPATH_add tools\n"})
    cordon.git("config", "core.hooksPath", "checks")
    cordon.git("config", "filter.x.clean", "sh ./clean.sh")
    (cordon.project / ".git/hooks").mkdir(exist_ok=True)
    (cordon.project / ".git/hooks/pre-push").symlink_to("../../scripts/push")
    named = (
        """scripts/hook.sh scripts/lib.sh server/main.py server/helper.py docs/style.md clean.sh
        local-settings tools/ls checks/pre-commit scripts/push""".split()
        + ["web/bin/my tool"]
    )
    innocent = ["src/app.py", "web/src/main.c", "scripts/other.sh", "README.md"]
    files = dict.fromkeys(named + innocent, "x\n") | {"package.json": '{"scripts": {"lint": "x"}}'}
    changes = unpack(cordon, files)
    assert held(changes) == {*named, "package.json"}
    assert changes["scripts/lib.sh"]["held"] == "is run or loaded by scripts/hook.sh"


def test_package_json_is_held_only_for_what_runs_by_itself(cordon):
    old = {"scripts": {"test": "a", "prepare": "b"}, "dependencies": {}}
    new = {
        "dependency": old | {"dependencies": {"left-pad": "1"}},
        "test": old | {"scripts": {"test": "c", "prepare": "b"}},
        "install": old | {"scripts": old["scripts"] | {"postinstall": "c"}},
        "manager": old | {"packageManager": "yarn@4"},
    }
    cordon.commit({f"{name}/package.json": json.dumps(old) for name in [*new, "marked"]})
    files = {f"{name}/package.json": json.dumps(value) for name, value in new.items()}
    changes = unpack(cordon, files | {"marked/package.json": "\ufeff{}"})
    assert held(changes) == {f"{name}/package.json" for name in ("install", "manager", "marked")}


def test_renames_deletions_and_links_slip_nothing_through(cordon):
    names = [".claude/settings.json", "plain/mcp.json", "meta/x", "half/HEAD", "node_modules/m.js"]
    cordon.commit(dict.fromkeys(names, "x\n"))
    (cordon.project / ".github").symlink_to("meta")
    (cordon.project / "CLAUDE.md").symlink_to("notes.md")
    files = ["meta/workflows/ci.yml", "meta/y", "notes.md", "store/config.toml", "half/refs/x"]
    script = """rm -r .claude; mv plain .cursor; ln -s store .cargo; ln -s /etc/passwd abs
        ln -s ../x up; ln -s .git/hooks hooks; ln -s README.md fine; ln -s . here
        ln -s here/.. sly; echo y > node_modules/m.js; echo y > late.sh"""
    changes = unpack(cordon, dict.fromkeys(files, "x\n"), script)
    assert set(changes) - held(changes) == {"meta/y", "plain/mcp.json", "fine", "here", "late.sh"}
    assert len(held(changes)) == 12
    assert changes["fine"]["note"] == "is a symbolic link"

    cordon.write({".envrc": "source late.sh\n"})
    assert "late.sh" in cordon.json("apply")["held"]


def test_links_too_tangled_to_follow_hold_every_change(cordon):
    chain = """python3 -c 'import os
for n in range(%d): os.symlink(f"link{n + 1}/" + "a/" * 1000, f"link{n}")'"""
    assert "plain.c" not in held(unpack(cordon, {"plain.c": "x\n"}, chain % 2))
    cordon("discard")
    changes = unpack(cordon, {"plain.c": "x\n"}, chain % 200)
    assert held(changes) == set(changes) and "tangled" in changes["plain.c"]["held"]
    assert cordon.json("apply", "--approve", "plain.c")["applied"] == ["plain.c"]
