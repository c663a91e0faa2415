"""The real agents that tests/needs/agents.long.sh installs, against a scripted provider."""

import json
import shutil
from dataclasses import dataclass

import provider
import pytest
from harness import SOURCE
from screen import Screen
from servers import Authority, HttpServer

pytestmark = pytest.mark.long

KEY = "github_pat_dummy-key-of-the-host"
TASK, NEXT_TASK = "Edit the README", "Once more"
LIMIT = 1800  # seconds; these programs are large, and may be emulated on a busy machine
# Shows every dummy word that the guest holds. It is reversed, or an agent might blank a key.
SEARCH = "grep -rhosa 'dummy-[a-z-]*' ~/.[a-z]* ~/*.md /proc/[0-9]*/environ | sort -u | rev"
INSTRUCTION, SKILL = "dummy-instruction", "dummy-skill"
COPILOT_API = "api.individual.githubcopilot.com"
STORED = "dummy-key-in-a-file"
MCP = {"mcpServers": {"mine": {"url": "https://mcp.test/", "headers": {"X-Api-Key": STORED}}}}


@dataclass
class Agent:
    variable: str
    hosts: tuple[str, ...]
    task_flag: str
    prompt: str
    model: str  # the user's choice, which is not the agent's default
    home: dict[str, object]


AGENTS = {
    "copilot": Agent(
        "COPILOT_GITHUB_TOKEN",
        ("api.github.com", COPILOT_API),
        "-p",
        "Allow All",
        "claude-haiku-4.5",
        {
            ".copilot/copilot-instructions.md": INSTRUCTION,
            ".copilot/settings.json": {"model": "claude-haiku-4.5"},
            ".copilot/config.json": {"copilotTokens": {"https://github.com:me": STORED}},
            ".copilot/mcp-config.json": MCP,
        },
    ),
    "qwen": Agent(
        "DASHSCOPE_API_KEY",
        ("dashscope.aliyuncs.com",),
        "-p",
        "Type your message",
        "qwen3-coder-flash",
        {
            ".qwen/QWEN.md": INSTRUCTION,
            ".qwen/settings.json": MCP
            | {"model": {"name": "qwen3-coder-flash"}, "env": {"DEEPSEEK_API_KEY": STORED}},
            ".qwen/.env": f"OPENAI_API_KEY={STORED}",
        },
    ),
    "pi": Agent(
        "ANTHROPIC_API_KEY",
        ("api.anthropic.com",),
        "-p",
        "(auto)",
        "claude-haiku-4-5",
        {
            ".pi/agent/AGENTS.md": INSTRUCTION,
            ".pi/agent/settings.json": {
                "defaultProvider": "anthropic",
                "defaultModel": "claude-haiku-4-5",
            },
            ".pi/agent/auth.json": {"openai": {"type": "api_key", "key": STORED}},
            ".pi/agent/models.json": {
                "providers": {"groq": {"apiKey": STORED, "baseUrl": "https://a.test"}}
            },
            ".pi/agent/mcp.json": MCP,
        },
    ),
    "aider": Agent(
        "ANTHROPIC_API_KEY",
        ("api.anthropic.com",),
        "--message",
        "\n>",
        "claude-opus-4-6",
        {
            "style.md": INSTRUCTION,
            ".aider.conf.yml": "model: opus\nread: [~/style.md]\n"
            f"openai-api-key: {STORED}\napi-key: [groq={STORED}]\nset-env: [X={STORED}]\n",
        },
    ),
}


@pytest.fixture(autouse=True)
def pinned(cordon):
    shutil.copytree(SOURCE / "tests/agents", cordon.config / "agents")


def copilot_model(name):
    limits = {"max_prompt_tokens": 100000, "max_context_window_tokens": 128000}
    limits["max_output_tokens"] = 16000
    supports = {"tool_calls": True, "streaming": True}
    return {
        "id": name,
        "name": name,
        "model_picker_enabled": True,
        "policy": {"state": "enabled"},
        "supported_endpoints": ["/v1/messages"],
        "capabilities": {"type": "chat", "family": name, "supports": supports, "limits": limits},
    }


def answer_with_tools(request):
    if request.path == "/copilot_internal/user":
        plan = {"login": "me", "copilot_plan": "individual", "chat_enabled": True}
        request.reply_json(plan | {"endpoints": {"api": f"https://{COPILOT_API}"}})
    elif request.path == "/models":
        names = ("claude-sonnet-5.5", "claude-haiku-4.5")
        request.reply_json({"data": [copilot_model(name) for name in names]})
    else:
        provider.answer(request)


def answer_aider(request):
    """Aider has no tools: it takes edits from a reply's text, and asks for a commit's subject."""
    if request.command == "GET":
        return provider.answer(request)
    if b"commit messages" in request.body:
        text = "Say more"
    elif NEXT_TASK.encode() in request.body:
        text = f"{provider.DONE}\n\nREADME.md\n```\nhello\nedited\nagain\n```\n"
    else:
        edit = "<<<<<<< SEARCH\nhello\n=======\nhello\nedited\n>>>>>>> REPLACE"
        text = f"{provider.DONE}\n\nREADME.md\n```\n{edit}\n```\n"

    anthropic = request.path.endswith("/messages")
    if json.loads(request.body).get("stream"):
        pieces = provider.messages(None) if anthropic else provider.chat(None)
        done, said = (json.dumps(words).encode() for words in (provider.DONE, text))
        return request.stream(piece.replace(done, said) for piece in pieces)
    if anthropic:
        reply = {"content": [{"type": "text", "text": text}], "stop_reason": "end_turn"}
        reply["usage"] = {"input_tokens": 10, "output_tokens": 5}
    else:
        message = {"role": "assistant", "content": text}
        reply = {"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]}
    return request.reply_json(reply | {"id": "reply_1", "model": provider.MODEL})


def answer_for(name):
    return answer_aider if name == "aider" else answer_with_tools


class Provider(HttpServer):
    def __init__(self, cordon, name):
        agent, authority = AGENTS[name], Authority(cordon.root)
        super().__init__(answer_for(name), authority.context(*agent.hosts))
        self.flags = [flag for host in agent.hosts for flag in self.resolve(host)]
        self.flags += authority.flags
        cordon.env[agent.variable] = KEY

    def assert_only_the_key_came(self):
        shown = {seen.headers["x-api-key"] or seen.headers["authorization"] for seen in self.seen}
        assert {value.split()[-1] for value in shown} == {KEY}


def do_task(cordon, name, task, *flags):
    """Returns what the agent printed. None of its requests may be refused."""
    path = cordon.root / "result.json"
    flags += ("--result", path, "--max-requests", "100")
    done = cordon(name, *flags, AGENTS[name].task_flag, task, timeout=LIMIT)
    print(done.stdout, done.stderr)
    result = json.loads(path.read_text())
    assert result["network"]["refusals"] == []
    assert result["changes"]["left_behind"] == []
    assert provider.DONE in done.stdout
    return done.stdout


def bridge_flags(server):
    return ["--local-model", provider.MODEL, "--model-server", server.url]


def call_with(server, *words):
    """The last model call that holds all of the words."""
    calls = [seen.body for seen in server.seen if all(w.encode() in seen.body for w in words)]
    assert calls, words
    return json.loads(calls[-1])


def write_home(cordon, files):
    for name, content in files.items():
        text = content if isinstance(content, str) else json.dumps(content)
        (cordon.home / name).parent.mkdir(parents=True, exist_ok=True)
        (cordon.home / name).write_text(text)


def script(monkeypatch, command, mark):
    monkeypatch.setattr(provider, "RAN", f"RAN-{mark}".encode())
    for tool in ("bash", "run_shell_command"):
        call = provider.CALLS[tool] | {"command": f"{command}; echo RAN-$(({mark}))"}
        monkeypatch.setitem(provider.CALLS, tool, call)


def assert_no_key_was_found(text):
    assert INSTRUCTION[::-1] in text
    assert "dummy-key"[::-1] not in text


def assert_only_the_edit_is_pending(cordon, lines):
    assert cordon.read("README.md") == "hello\n"
    patch = cordon("diff").stdout
    assert patch.count("diff --git") == 1
    assert patch.endswith(f" hello\n{lines}")


@pytest.mark.parametrize("name", ["copilot", "qwen", "pi"])
def test_a_task_with_a_key_is_continued_through_the_bridge(cordon, name, monkeypatch):
    skill = f"---\nname: mine\ndescription: {SKILL}\n---\nDo it my way.\n"
    write_home(cordon, AGENTS[name].home | {".agents/skills/mine/SKILL.md": skill})
    script(monkeypatch, f"echo edited >> README.md; {SEARCH}", 1)
    with Provider(cordon, name) as server:
        do_task(cordon, name, TASK, *server.flags)
    server.assert_only_the_key_came()
    call = call_with(server, TASK, INSTRUCTION, SKILL, "RAN-1")
    assert call["model"] == AGENTS[name].model
    assert_no_key_was_found(json.dumps(call))
    assert_only_the_edit_is_pending(cordon, "+edited\n")

    script(monkeypatch, "echo again >> README.md", 2)
    with HttpServer(provider.answer) as server:
        do_task(cordon, name, NEXT_TASK, "--continue", *bridge_flags(server))
    assert call_with(server, TASK, "RAN-1", NEXT_TASK, "RAN-2")["model"] == provider.MODEL
    assert_only_the_edit_is_pending(cordon, "+edited\n+again\n")


@pytest.mark.parametrize("name", ["copilot", "qwen", "pi"])
def test_the_users_own_provider_gets_the_key_that_is_stored_for_it(cordon, name, monkeypatch):
    url, model = "https://llm.test/v1", "maker/big"
    files = {
        ".qwen/settings.json": {
            "model": {"name": model},
            "modelProviders": {"openai": [{"id": model, "baseUrl": url, "envKey": "PLAN_KEY"}]},
            "env": {"PLAN_KEY": KEY},
        },
        ".pi/agent/settings.json": {"defaultProvider": "corp", "defaultModel": model},
        ".pi/agent/models.json": {
            "providers": {
                "corp": {
                    "baseUrl": url,
                    "api": "openai-completions",
                    "apiKey": KEY,
                    "models": [{"id": model}],
                }
            }
        },
    }
    write_home(cordon, AGENTS[name].home | files)
    cordon.env |= {"COPILOT_PROVIDER_BASE_URL": url, "COPILOT_PROVIDER_API_KEY": KEY}
    cordon.env["COPILOT_MODEL"] = model
    script(monkeypatch, SEARCH, 1)
    authority = Authority(cordon.root)
    with HttpServer(provider.answer, authority.context("llm.test")) as server:
        do_task(cordon, name, TASK, *server.resolve("llm.test"), *authority.flags)
    assert {seen.headers["authorization"] for seen in server.seen} == {f"Bearer {KEY}"}
    call = call_with(server, TASK, "RAN-1")
    assert call["model"] == model
    assert_no_key_was_found(json.dumps(call))


def test_aider_commits_with_a_key_and_again_through_the_bridge(cordon):
    cordon.commit({"tool.py": "def only_in_the_map():\n    pass\n"})
    write_home(cordon, AGENTS["aider"].home)
    search = ["--auto-test", "--test-cmd", SEARCH]
    with Provider(cordon, "aider") as server:
        output = do_task(cordon, "aider", TASK, "README.md", *search, *server.flags)
    server.assert_only_the_key_came()
    assert call_with(server, TASK, INSTRUCTION, "only_in_the_map")["model"] == AGENTS["aider"].model
    assert_no_key_was_found(output)
    assert_only_the_edit_is_pending(cordon, "+edited\n")

    with HttpServer(answer_aider) as server:
        do_task(cordon, "aider", NEXT_TASK, "README.md", "--continue", *bridge_flags(server))
    assert call_with(server, TASK, NEXT_TASK)["model"] == provider.MODEL
    assert_only_the_edit_is_pending(cordon, "+edited\n+again\n")

    cordon("apply", "--merge")
    assert cordon.git("log", "-2", "--format=%s") == "Say more\nSay more\n"
    assert cordon.read("README.md") == "hello\nedited\nagain\n"
    assert cordon.git("status", "--porcelain", "--ignored") == ""


@pytest.mark.parametrize("name", AGENTS)
def test_the_interactive_prompt_comes_with_no_question_and_no_refusal(cordon, name):
    with (
        Provider(cordon, name) as server,
        Screen(cordon, [cordon.program, name, *server.flags], LIMIT) as screen,
    ):
        screen.converse(AGENTS[name].prompt, TASK, provider.DONE)
    assert AGENTS[name].hosts[-1] in cordon("log").stdout
    assert cordon("log", "--refused").stdout == ""
