"""Profiles, with a shell script in the place of the agent."""

import base64
import hashlib
import json
import os
import subprocess

import provider
import pytest
from servers import Authority, HttpServer

PROFILE = """
version: 1
title: Stand-in
env: [MOOD=calm, COLOUR=red]
start: eval "$1"
keys:
  - {variable: STAND_IN_KEY, host: api.test, allow: POST api.test/v1/messages, env: [WAY=key]}
login:
  sign-in: mkdir ~/.tool; echo planted > ~/.tool/hooks; eval "$1"
  renew: test "$PWD" = ~; echo "$(cat ~/.tool/token), renewed" > ~/.tool/token
  files: .tool/token
  env: [WAY=login]
comfort: [.tool/NOTES.md, .tool/skills, .tool/absent]
history: [.tool/chats/*.log]
"""
KEY_LINE = base64.b64encode(hashlib.sha384().digest()).decode()


def add_profile(cordon, text=PROFILE, name="standin"):
    (cordon.config / "agents").mkdir(exist_ok=True)
    (cordon.config / "agents" / f"{name}.yaml").write_text(text)


def agent(cordon, script, *flags, **options):
    return cordon("standin", *flags, "--", script, **options)


@pytest.mark.parametrize(
    ("name", "variable", "host"),
    [
        ("claude", "ANTHROPIC_API_KEY", "api.anthropic.com"),
        ("codex", "OPENAI_API_KEY", "api.openai.com"),
        ("gemini", "GEMINI_API_KEY", "generativelanguage.googleapis.com"),
        ("cline", "ANTHROPIC_API_KEY", "api.anthropic.com"),
        ("opencode", "OPENAI_API_KEY", "api.openai.com"),
        ("aider", "OPENAI_API_KEY", "api.openai.com"),
        ("qwen", "DASHSCOPE_API_KEY", "dashscope.aliyuncs.com"),
        ("pi", "GEMINI_API_KEY", "generativelanguage.googleapis.com"),
    ],
)
def test_a_profile_names_its_key_and_grants_only_paths(cordon, name, variable, host):
    [line] = cordon(name, status=125).stderr.splitlines()
    assert variable in line
    assert ("--local-model" in line) == (name != "gemini")

    plan = cordon("plan", name, env={variable: "dummy"}).stdout
    rules = plan.partition("Hosts:\n")[2].partition("Secrets")[0].splitlines()
    assert rules and all(rule.split()[1].startswith(f"{host}/") for rule in rules)
    assert f"{variable} toward {host}" in plan
    assert "needs a model" not in plan


def test_an_agent_that_cannot_use_a_local_model_says_so(cordon):
    assert "cannot speak to a local" in cordon("gemini", "--local-model", "m", status=125).stderr


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("start: x\ncomfrot: []", "standin.yaml:2:1: "),
        ("title: x", "needs start:"),
        ("version: 2\nstart: x", "upgrade"),
        ("start: x\nhistory: [../.ssh]", "relative to the home folder"),
        ("start: x\nkeys: [{host: a.test}]", "needs a variable"),
        ("start: x\nsettings: {max-request: 1}", "max-requests"),
        ("- a list", "standin.yaml:1:1: "),
    ],
)
def test_a_faulty_profile_gets_one_line(cordon, text, said):
    add_profile(cordon, text)
    [line] = cordon("standin", status=125).stderr.splitlines()
    assert said in line


ECHO = """start: printf '%s\\n' "$MOOD" "$@" """


def test_what_is_not_for_cordon_reaches_the_agent_in_order(cordon):
    add_profile(cordon, ECHO)
    first = ["exec", "-p", "fix it", "--model", "opus", "-c", "--format=json", "-p", "2 bugs"]
    usual = ["--print", "--verbose", "--version", "--yolo", "--message", "--json"]
    usual += ["--allowedTools", "--permission-mode", "--add-dir", "--debug", "--max-turns", "-"]
    last = ["--name", "-p", "80", "--"]
    done = cordon("standin", *first, "-e", "MOOD=calm", *usual, "-p", "--", *last)
    assert done.stdout.splitlines() == ["calm", *first, *usual, "-p", *last]
    assert "cordon claude [OPTIONS]" in cordon("claude", "fix it", "--help").stdout


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--untrustd", "fix it"], "did you mean --untrusted?"),
        (["fix it", "-untrusted"], "did you mean --untrusted?"),
        (["-p", "99999"], "--publish: expected PORT"),
        (["-p8080:0"], "--publish: expected PORT"),
    ],
)
def test_a_slip_in_an_option_of_cordon_is_not_passed_on(cordon, words, said):
    add_profile(cordon, ECHO)
    [line] = cordon("standin", *words, status=125).stderr.splitlines()
    assert said in line


def test_instructions_and_skills_go_in_and_credentials_do_not(cordon):
    add_profile(cordon)
    cordon.env["STAND_IN_KEY"] = "the-real-key"
    files = {
        "dotfiles/notes.md": "be brief",
        "dotfiles/linked/SKILL.md": "linked skill",
        ".tool/skills/own/SKILL.md": "own skill",
        ".tool/skills/own/.env": "private",
        ".tool/skills/own/deploy.sh": "-----BEGIN PRIVATE" + " KEY-----\n" + KEY_LINE,
        ".tool/.credentials.json": "private",
        ".tool/settings.json": "private",
        "diary/today.md": "private",
    }
    for name, text in files.items():
        (cordon.home / name).parent.mkdir(parents=True, exist_ok=True)
        (cordon.home / name).write_text(text + "\n")
    (cordon.home / ".tool/NOTES.md").symlink_to("../dotfiles/notes.md")
    (cordon.home / ".tool/skills/linked").symlink_to("../../dotfiles/linked")
    (cordon.home / ".tool/skills/diary").symlink_to("../../diary")
    (cordon.home / ".tool/skills/own/peek.md").symlink_to(cordon.home / "diary/today.md")

    script = (
        "echo $WAY $MOOD $COLOUR; cd; grep -Rh . .tool | sort; echo x > .tool/NOTES.md; env >&2"
    )
    done = agent(cordon, script, "-e", "COLOUR=blue")
    assert done.stdout.splitlines() == ["key calm blue", "be brief", "linked skill", "own skill"]
    assert "deploy.sh: it holds a private key" in done.stderr
    assert "STAND_IN_KEY=" in done.stderr and "the-real-key" not in done.stderr
    assert all((cordon.home / name).read_text() == text + "\n" for name, text in files.items())
    agent(cordon, "test ! -e ~/.tool", "--untrusted")


def test_continue_brings_back_the_conversation_and_nothing_else(cordon):
    add_profile(cordon)
    cordon.env["STAND_IN_KEY"] = "dummy"
    script = """
        echo work > file; mkdir -p ~/.tool/chats/deep; cd ~/.tool
        echo said > chats/1.log; ln -s /etc/passwd chats/link.log
        touch hooks chats/settings.json chats/deep/2.log
    """
    script += "curl -s http://first.test || :"
    agent(cordon, script, "--name", "talk", "--allow", "once.test")
    agent(cordon, "test ! -e ~/.tool")
    later = "cat file; cd ~/.tool; find . ! -type d; cat chats/*"
    done = agent(cordon, later, "--continue")
    assert done.stdout.split() == ["work", "./chats/1.log", "said"]

    report = cordon.json("report", "talk")
    assert [(run["command"], run["status"]) for run in report["runs"]] == [
        (["cordon", "standin", "--", script], 0),
        (["cordon", "standin", "--continue", "--", later], 0),
    ]
    assert "once.test" in report["granted"]
    assert report["refused"] == sum(host["refused"] for host in report["hosts"]) == 1
    page = cordon("report", "talk").stdout
    assert "<dt>Continued" in page and "/opt/cordon-" not in page


def test_a_login_is_kept_and_no_project_can_swap_it(cordon):
    add_profile(cordon)
    assert "no login was stored" in cordon("login", "standin", "--", "true", status=125).stderr
    cordon("login", "standin", "--", f"test ! -e {cordon.project}; echo mine > ~/.tool/token")
    stored = cordon.data / "logins/standin"
    assert stored.stat().st_mode & 0o077 == 0
    assert "within the agent's reach" in cordon("plan", "standin").stdout
    assert "needs a model" in agent(cordon, "true", "--untrusted", status=125).stderr
    assert "stored login" not in cordon("plan", "standin", env={"STAND_IN_KEY": "dummy"}).stdout

    script = "echo $WAY; cat ~/.tool/*; echo theirs > ~/.tool/token"
    assert agent(cordon, script).stdout == "login\nmine\n"
    os.utime(stored, (1, 1))
    assert agent(cordon, script).stdout == "login\nmine, renewed\n"

    cordon("login", "standin", "--forget")
    assert "cordon login standin" in agent(cordon, "true", status=125).stderr


def test_the_profiles_budget_stops_an_agent_that_loops(cordon):
    add_profile(cordon, PROFILE + "settings: {max-requests: 5}")
    authority = Authority(cordon.root)
    script = """
        echo work > file
        curl -s -d '{"model": "m", "messages": []}' -H "x-api-key: $STAND_IN_KEY" \
            'https://api.test/v1/messages?[1-482]' > /dev/null || true
        sleep 1000
    """
    with HttpServer(provider.answer, authority.context("api.test")) as server:
        flags = [*server.resolve("api.test"), *authority.flags, "--result", cordon.root / "result"]
        agent(cordon, script, *flags, env={"STAND_IN_KEY": "real"}, status=124)
    assert [seen.headers["x-api-key"] for seen in server.seen] == ["real"] * 5
    assert json.loads((cordon.root / "result").read_text())["ended"] == "budget"
    assert "+work" in cordon("diff").stdout


@pytest.mark.slow
def test_exec_finds_the_agent_of_a_running_workspace(cordon):
    cordon.own_templates()
    install = "mkdir -p $PREFIX/bin; cd $PREFIX/bin; echo echo found > tool; chmod +x tool"
    add_profile(cordon, f"start: echo ready; cat\ninstall:\n  run: {install}")
    running = cordon.start("standin", "--name", "w", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert running.stdout.readline() == "ready\n"
    assert cordon("exec", "w", "--", "tool").stdout == "found\n"
    assert cordon("exec", "w", "--root", "--", "sh", "-c", "tool; id -u").stdout == "found\n0\n"
    running.communicate()
    assert running.returncode == 0


@pytest.mark.slow
def test_an_agent_is_installed_once_and_again_on_update(cordon):
    cordon.own_templates()
    install = "mkdir -p $PREFIX/bin; cd $PREFIX/bin; echo echo $RELEASE $(date +%N) > t; chmod +x t"
    add_profile(cordon, f"release: '1.10'\nstart: exec t\ninstall:\n  run: {install}")
    assert "building" in cordon("image", "fetch", "standin").stderr
    first = cordon("standin")
    assert first.stdout.startswith("1.10 ") and "building the layer" not in first.stderr
    cordon("image", "update", "standin")
    second = cordon("standin")
    assert second.stdout != first.stdout and "building the layer" not in second.stderr

    profile = cordon.config / "agents/standin.yaml"
    working = profile.read_text()
    profile.write_text(working.replace("mkdir", "exit 9; mkdir"))
    assert "status 9" in cordon("image", "update", "standin", status=125).stderr
    profile.write_text(working)
    assert cordon("standin").stdout == second.stdout
