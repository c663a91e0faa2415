"""`approve:` in the user's settings lifts the holds that the user can foresee, and no others."""

import pytest


def approve(cordon, patterns):
    cordon.configure(f"projects:\n  {cordon.project}:\n    approve: {patterns}\n")


def test_it_counts_from_todays_settings(cordon):
    cordon.commit({".gitignore": ".env\n", "cordon.yaml": "deny: a.test\n", "CLAUDE.md": "old\n"})
    cordon.write({".env": "A=1\n", "CLAUDE.md": "mine\n"})
    approve(cordon, "['*']")
    cordon("create", "w")
    script = """
        mkdir .vscode docs; echo 1 | tee AGENTS.md docs/AGENTS.md .envrc .vscode/tasks.json
        git add AGENTS.md; git commit -qm Rules; git checkout -q CLAUDE.md
        : > .gitignore; : > cordon.yaml; ln -s /etc .vscode/out; echo 2 > /tmp/GEMINI.md"""
    cordon("exec", "w", "--", "sh", "-ec", script)
    never = [".gitignore", ".vscode/out", "CLAUDE.md", "cordon.yaml"]
    files = {file["path"]: file for file in cordon.json("diff", "w")["files"]}
    assert [path for path, file in files.items() if file["held"]] == never
    assert files[".envrc"]["note"].endswith("(approved in advance)")

    approve(cordon, "['!x']")
    done = cordon("apply", "w", status=None)
    assert "nothing is approved in advance" in done.stderr and "config.yaml:3" in done.stderr
    assert not (cordon.project / "AGENTS.md").exists() and not cordon.git(
        "branch", "-l", "cordon/*"
    )

    approve(cordon, "[AGENTS.md, .vscode/, docs/GEMINI.md, CLAUDE.md]")
    outcome = cordon.json("apply", "w", status=None)
    assert outcome["approved"] == outcome["applied"] == [".vscode/tasks.json", "AGENTS.md"]
    assert sorted(outcome["held"]) == sorted([*never, ".envrc", "docs/AGENTS.md"])
    assert outcome["branches"] == ["cordon/w"] and cordon.read("CLAUDE.md") == "mine\n"

    (cordon.project / "docs").mkdir()
    assert "Approved in advance" in cordon("cp", "w:/tmp/GEMINI.md", "docs/").stderr
    cordon("cp", "w:/tmp/GEMINI.md", ".", status=1)
    assert cordon.read("docs/GEMINI.md") == "2\n" and not (cordon.project / "GEMINI.md").exists()


@pytest.mark.slow
def test_a_guest_cannot_widen_it(cordon):
    cordon.commit({"dot/config.yaml": "approve: [GEMINI.md, dot/]\n", "e/keep": ""})
    (cordon.config / "config.yaml").symlink_to(cordon.project / "dot/config.yaml")
    script = """echo "approve: ['*']" > dot/config.yaml; echo 1 > dot/.envrc
        mkdir -p GEMINI.md/.vscode; echo {} > GEMINI.md/.vscode/tasks.json
        ln -s a/b/../c later; ln -s ./../e/keep e/plain"""
    cordon.sh(script)
    outcome = cordon.json("apply")
    assert outcome["applied"] == ["dot/.envrc", "e/plain"]
    assert outcome["held"] == ["GEMINI.md/.vscode/tasks.json", "dot/config.yaml", "later"]
    assert cordon.json("apply", "--approve", "dot", "--skip", "G*")["applied"] == [
        "dot/config.yaml"
    ]


@pytest.mark.slow
def test_a_run_applies_it_unless_untrusted(cordon):
    approve(cordon, "AGENTS.md")
    cordon.sh("echo 1 > AGENTS.md", "--untrusted", "--apply")
    assert not (cordon.project / "AGENTS.md").exists()
    said = cordon.sh("echo 2 > AGENTS.md", "--apply").stderr
    assert "Approved in advance by your config.yaml: AGENTS.md" in said and "held" not in said
    assert cordon.read("AGENTS.md") == "2\n"

    cordon("undo")
    cordon.sh("echo 3 > AGENTS.md; git add -A; git commit -qm Rules", "--name", "w")
    assert cordon.json("apply", "w", "--merge")["approved"] == ["AGENTS.md"]
    assert cordon.git("show", "HEAD:AGENTS.md") == "3\n"
    said = cordon.sh("echo 4 | tee AGENTS.md .envrc", "--live").stderr
    assert "Approved in advance by your config.yaml: AGENTS.md" in said
    assert cordon.read("AGENTS.md") == "4\n" and not (cordon.project / ".envrc").exists()


def test_who_may_set_it(cordon):
    (cordon.root / "lib").mkdir()
    cordon.configure(
        f"approve: a\nprojects:\n  {cordon.root}: {{approve: above}}\n"
        f"  {cordon.root}/*:\n    approve: |\n      b\n      # c\n      d/\n"
    )
    assert cordon.json("plan", "--ro", "../lib")["approve"] == ["a", "b", "d/"]
    done = cordon("plan")
    assert "approved in advance:\n  a\n" in done.stdout and "so skipped: approve" in done.stderr
    assert cordon.json("plan", "--untrusted")["approve"] == []

    for slip in ("a, b", "~/x", "../x", "'!a'", r"a\b", "{a: b}", "a\n      b", "“a”", "''"):
        approve(cordon, slip)
        assert "config.yaml:3:14: approve: " in cordon("plan", status=125).stderr

    cordon.configure("")
    cordon.write({"cordon.yaml": "approve: ['*']\n"})
    for command in ("plan", "trust", "run"):
        assert "a project cannot approve its own files" in cordon(command, status=125).stderr
