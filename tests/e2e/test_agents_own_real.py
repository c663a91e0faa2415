"""The real agents with a user's own set-up, judged by what the scripted model is sent."""

import json
import re
import shutil

import provider
import pytest
from harness import SOURCE, wait_for
from own_setup import GITHUB_TOKEN, LOCAL_SERVER, REMOTE_TOKEN, furnish, remote_server
from servers import Authority, HttpServer
from terminal import Terminal

LIMIT = 1200  # seconds; these programs are large, and may be emulated on a busy machine
SKILL = "---\nname: juggle\ndescription: WORD-SKILL\n---\nJuggle.\n"
ENV = {"MOOD": "calm", "GH_TOKEN": GITHUB_TOKEN}
URL = "https://mcp.test/mcp"
HEADERS = {"Authorization": f"Bearer {REMOTE_TOKEN}"}
ANTHROPIC = ("ANTHROPIC_API_KEY", "api.anthropic.com")


@pytest.fixture
def local(cordon):
    shutil.copytree(SOURCE / "tests/agents", cordon.config / "agents")
    furnish(cordon.home, {"bin/server.py": LOCAL_SERVER})
    return {"command": "python3", "args": [str(cordon.home / "bin/server.py")], "env": ENV}


def run_task(cordon, agent, key, *words, answer=provider.answer):
    """Returns the model calls, and all their text."""
    variable, host = key
    cordon.env[variable] = "dummy-key"
    authority = Authority(cordon.root)
    with (
        HttpServer(answer, authority.context(host)) as model,
        HttpServer(remote_server, authority.context("mcp.test")) as remote,
    ):
        flags = [*model.resolve(host), *remote.resolve("mcp.test"), *authority.flags]
        flags += ["--allow", "mcp.test", "--max-requests", "60"]
        done = cordon(agent, *flags, "--", *words, timeout=LIMIT)
    calls = [seen for seen in model.seen if seen.command == "POST"]
    sent = "".join(seen.body.decode() for seen in calls)
    assert provider.DONE in done.stdout
    assert REMOTE_TOKEN not in sent and GITHUB_TOKEN not in sent
    assert any(b"tools/list" in seen.body for seen in remote.seen)
    return calls, sent


def calling(*calls):
    """Has a model in Anthropic's format make these calls, one in each turn."""

    def answer(request):
        if not request.path.startswith("/v1/messages"):
            return request.reply_json({}, 404)
        offered = [tool["name"] for tool in json.loads(request.body).get("tools", [])]
        left = (
            c for c in calls if c[0] in offered and f"toolu_{c[0]}".encode() not in request.body
        )
        return request.stream(provider.messages(next(left, None)))

    return answer


def words_in(text):
    return set(re.findall("WORD-([A-Z]+)", text))


def models_of(calls):
    return {json.loads(seen.body)["model"] for seen in calls}


@pytest.mark.slow
def test_claude(cordon, local):
    cordon.project = cordon.project.rename(cordon.home / "project")
    memory = f".claude/projects/{re.sub('[^a-zA-Z0-9]', '-', str(cordon.project))}/memory"
    hook = {"type": "command", "command": f"{cordon.home}/bin/greet"}
    settings = {"model": "claude-mine", "hooks": {"SessionStart": [{"hooks": [hook]}]}}
    settings["permissions"] = {"deny": ["Bash(echo edited:*)", "Read(~/project/a.txt)"]}
    here = {"mcpServers": {"far": {"type": "http", "url": URL, "headers": HEADERS}}}
    furnish(cordon.home, {
        ".claude/settings.json": settings,
        ".claude.json": {"mcpServers": {"near": local}, "projects": {str(cordon.project): here}},
        ".claude/CLAUDE.md": "WORD-OWN @~/notes/style.md",
        ".claude/commands/tidy.md": "WORD-COMMAND",
        ".claude/skills/juggle/SKILL.md": SKILL,
        f"{memory}/MEMORY.md": "WORD-MEMORY",
        "notes/style.md": "WORD-STYLE @tone.md",
        "notes/tone.md": "WORD-NESTED",
        "bin/greet": "#!/bin/sh\necho WORD-HOOK\n",
        "diary.md": "WORD-DIARY",
    })  # fmt: skip
    cordon.commit({".gitignore": "*.local.*\n", "CLAUDE.md": "@~/diary.md", "a.txt": "WORD-DENIED"})
    own = {"permissions": {"deny": ["NotebookEdit"]}}
    furnish(cordon.project, {"CLAUDE.local.md": "WORD-LOCAL", ".claude/settings.local.json": own})

    read = ("Read", {"file_path": str(cordon.project / "a.txt")})
    answer = calling(("Bash", provider.CALLS["Bash"]), read)
    calls, sent = run_task(cordon, "claude", ANTHROPIC, "-p", "/tidy", answer=answer)
    assert models_of(calls) == {"claude-mine"}
    assert words_in(sent) == set("OWN STYLE NESTED COMMAND SKILL MEMORY HOOK LOCAL".split())
    assert sent.count("WORD-HOOK") == len(calls)
    assert "local tool in calm mood, no token" in sent and "mcp__far__consult" in sent
    assert "toolu_Bash" in sent and "toolu_Read" in sent and provider.RAN.decode() not in sent
    assert '"name":"NotebookEdit"' not in sent and '"name":"Edit"' in sent


@pytest.mark.long
def test_claude_shows_the_status_line_with_no_question(cordon):
    shutil.copytree(SOURCE / "tests/agents", cordon.config / "agents")
    line = {"type": "command", "command": f"{cordon.home}/bin/line"}
    files = {
        ".claude/settings.json": {"statusLine": line},
        "bin/line": "#!/bin/sh\necho S$((6*7))S",
    }
    furnish(cordon.home, files | {".claude/CLAUDE.md": "@~/style.md", "style.md": "Be brief"})
    cordon.commit({"CLAUDE.md": "@~/style.md"})
    cordon.env[ANTHROPIC[0]] = "dummy-key"
    terminal = Terminal(cordon, "claude", "--deny", ANTHROPIC[1])

    def shown():
        terminal.read()
        assert terminal.process.poll() is None, terminal.output
        return b"S42S" in terminal.output

    try:
        wait_for(shown, "the status line", LIMIT)
    finally:
        print(terminal.output)
        terminal.hang_up()


@pytest.mark.long
def test_codex(cordon, local):
    config = f"""
        model = "gpt-mine"
        developer_instructions = "WORD-SETTING"
        [mcp_servers.near]
        command = "python3"
        args = {json.dumps(local["args"])}
        env = {{ MOOD = "calm", GH_TOKEN = "{GITHUB_TOKEN}" }}
        required = true
        [mcp_servers.far]
        url = "{URL}"
        bearer_token_env_var = "FAR"
        required = true
    """
    hook = {"type": "command", "command": "echo WORD-HOOK"}
    furnish(cordon.home, {
        ".codex/config.toml": config,
        ".codex/AGENTS.md": "WORD-OWN",
        ".codex/hooks.json": {"hooks": {"SessionStart": [{"hooks": [hook]}]}},
        ".codex/rules/own.rules": 'prefix_rule(pattern=["touch"], decision="forbidden", justification="WORD-RULE")',
        ".agents/skills/juggle/SKILL.md": SKILL,
    })  # fmt: skip
    cordon.env["FAR"] = REMOTE_TOKEN

    def answer(request):
        call = ("exec_command", {"cmd": "touch made"})
        request.stream(provider.responses(None if b"call_1" in request.body else call))

    key = ("OPENAI_API_KEY", "api.openai.com")
    calls, sent = run_task(cordon, "codex", key, "exec", "Do it", answer=answer)
    assert models_of(calls) == {"gpt-mine"}
    assert words_in(sent) == {"SETTING", "OWN", "RULE", "HOOK"} and "juggle/SKILL.md" in sent
    assert "local tool in calm mood, no token" in sent and "remote tool" in sent


@pytest.mark.long
def test_gemini(cordon, local):
    servers = {"near": local, "far": {"httpUrl": URL, "headers": {"Authorization": "Bearer $FAR"}}}
    furnish(cordon.home, {
        ".gemini/settings.json": {"model": {"name": "gemini-mine"}, "mcpServers": servers},
        ".gemini/GEMINI.md": "WORD-OWN\n@./style.md\n",
        ".gemini/style.md": "WORD-STYLE",
        ".gemini/commands/tidy.toml": 'prompt = "WORD-COMMAND"',
        ".gemini/policies/own.toml": '[[rule]]\ntoolName = "run_shell_command"\ndecision = "deny"\npriority = 1\n',
        ".gemini/skills/juggle/SKILL.md": SKILL,
        ".gemini/tmp/project-1/.project_root": str(cordon.project),
        ".gemini/tmp/project-1/memory/MEMORY.md": "WORD-MEMORY",
    })  # fmt: skip
    cordon.env["FAR"] = REMOTE_TOKEN
    key = ("GEMINI_API_KEY", "generativelanguage.googleapis.com")
    calls, sent = run_task(cordon, "gemini", key, "-p", "/tidy")
    assert all("/gemini-mine:" in seen.path for seen in calls)
    assert words_in(sent) == {"OWN", "STYLE", "COMMAND", "SKILL", "MEMORY"}
    assert "local tool in calm mood, no token" in sent and "remote tool" in sent
    assert '"name":"run_shell_command"' not in sent and '"name":"write_file"' in sent


@pytest.mark.long
def test_cline(cordon, local):
    local["timeout"] = 300  # seconds; under emulation Python starts too slowly for the default
    far = {"transport": {"type": "streamableHttp", "url": URL, "headers": HEADERS}}
    own = {"provider": "anthropic", "model": "claude-mine", "apiKey": GITHUB_TOKEN}
    own = {"anthropic": {"settings": own, "updatedAt": "2026-01-01T00:00:00Z"}}
    furnish(cordon.home / ".cline", {
        "data/settings/providers.json": {"version": 1, "providers": own},
        "data/settings/global-settings.json": {"disabledTools": ["run_commands"]},
        "data/settings/cline_mcp_settings.json": {"mcpServers": {"near": local, "far": far}},
        "rules/own.md": "WORD-OWN",
    })  # fmt: skip
    answer = calling(("submit_and_exit", {"summary": provider.DONE, "verified": True}))
    calls, sent = run_task(cordon, "cline", ANTHROPIC, "--yolo", "Do the task", answer=answer)
    assert models_of(calls) == {"claude-mine"}
    assert words_in(sent) == {"OWN"}
    assert "local tool in calm mood, no token" in sent and "remote tool" in sent
    assert '"name":"run_commands"' not in sent and '"name":"read_files"' in sent


@pytest.mark.long
def test_opencode(cordon, local):
    near = {"type": "local", "command": ["python3", *local["args"]], "environment": ENV}
    far = {"type": "remote", "url": URL, "headers": {"Authorization": "Bearer {file:~/far}"}}
    config = {"model": "anthropic/claude-haiku-4-5", "instructions": ["~/notes/style.md"]}
    config["mcp"] = {"near": near | {"timeout": 300000}, "far": far | {"timeout": 300000}}
    config["small_model"] = config["model"]
    config["permission"] = {"bash": {"echo edited*": "deny"}}
    furnish(cordon.home, {
        ".config/opencode/opencode.jsonc": "// mine\n" + json.dumps(config),
        ".config/opencode/AGENTS.md": "WORD-OWN",
        ".config/opencode/skills/juggle/SKILL.md": SKILL,
        "notes/style.md": "WORD-STYLE",
        "far": REMOTE_TOKEN + "\n",
    })  # fmt: skip
    answer = calling(("bash", provider.CALLS["bash"]))
    calls, sent = run_task(cordon, "opencode", ANTHROPIC, "run", "Do it", answer=answer)
    assert all(model.startswith("claude-haiku-4-5") for model in models_of(calls))
    assert words_in(sent) == {"OWN", "STYLE", "SKILL"}
    assert "local tool in calm mood, no token" in sent and "remote tool" in sent
    assert "toolu_bash" in sent and provider.RAN.decode() not in sent
