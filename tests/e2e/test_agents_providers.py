"""The real agents with OpenRouter and base URLs, and in the corners of their logins."""

import json
import os
import shutil
import threading
import time

import provider
import pytest
from harness import SOURCE
from servers import Authority, HttpServer
from test_agents_base_urls import CLAUDE, CODEX, CORP, KEY, OPENCODE, TOKEN, URL, save
from test_agents_real import LIMIT, LOGINS, TASK, assert_edit_is_pending, do_task, jwt, subscription

MODELS = {"npm": "@ai-sdk/openai-compatible", "models": {"big": {}}}
MODELS |= {"options": {"baseURL": URL, "apiKey": KEY}}
OTHERS = {"ANTHROPIC_API_KEY": "for-anthropic-only", "OPENAI_API_KEY": "for-openai-only"}
ROUTER = {"OPENROUTER_API_KEY": KEY}


@pytest.fixture(autouse=True)
def pinned(cordon):
    shutil.copytree(SOURCE / "tests/agents", cordon.config / "agents")


def case(name, env, files, path, model=None, marks=pytest.mark.long):
    return pytest.param(name.split("-")[0], env, files, path, model, id=name, marks=marks)


@pytest.mark.parametrize(
    ("agent", "env", "files", "path", "model"),
    [
        case("claude-settings", {}, {CLAUDE: {"env": TOKEN}}, "/team/a/v1/messages", marks=pytest.mark.slow),
        case("claude-openrouter", ROUTER, {}, "/api/v1/messages"),
        case("codex-settings", OTHERS | {"CORP": KEY}, {CODEX: CORP + 'env_key = "CORP"'}, "/team/a/responses"),
        case("codex-openrouter", ROUTER, {}, "/api/v1/responses"),
        case("cline-environment", TOKEN, {}, "/team/a/v1/messages"),
        case("cline-openrouter", ROUTER, {}, "/api/v1/chat/completions"),
        case("gemini-environment", {"GOOGLE_GEMINI_BASE_URL": URL, "GEMINI_API_KEY": KEY}, {}, "/team/a/v1beta/models/"),
        case("opencode-settings", OTHERS, {OPENCODE: {"model": "corp/big", "provider": {"corp": MODELS}}}, "/team/a/chat/completions", "big"),
        case("opencode-openrouter", ROUTER, {}, "/api/v1/chat/completions"),
    ],
)  # fmt: skip
def test_a_task_goes_to_the_users_provider(cordon, monkeypatch, agent, env, files, path, model):
    monkeypatch.setitem(
        provider.CALLS, "Bash", {"command": f"env; cat ~/{CLAUDE}; {provider.COMMAND}"}
    )
    cordon.env |= env
    save(cordon, files)
    authority = Authority(cordon.root)
    with HttpServer(provider.answer, authority.context("llm.test", "openrouter.ai")) as server:
        routes = [*server.resolve("llm.test", 8443), *server.resolve("openrouter.ai")]
        output, refused = do_task(cordon, agent, *routes, *authority.flags)
    assert provider.DONE in output
    assert refused <= {"data.cline.bot"}
    assert_edit_is_pending(cordon)
    for seen in server.seen:
        assert seen.path.startswith(path)
        assert KEY in (seen.headers["x-goog-api-key"] or seen.headers["Authorization"])
        assert KEY.encode() not in seen.body
        assert model in (None, json.loads(seen.body).get("model"))
    assert any(TASK.encode() in seen.body and provider.RAN in seen.body for seen in server.seen)
    assert json.loads((cordon.root / "result.json").read_text())["network"]["tokens"] > 0


@pytest.mark.long
def test_a_subagent_of_codex_gets_its_task_through_the_bridge(cordon):
    arguments = {"task_name": "sub", "message": "Count the files", "fork_turns": "none"}
    told = threading.Event()

    def answer(request):
        if request.command == "GET":
            return provider.answer(request)
        if TASK.encode() not in request.body:
            told.set()
        elif b"call_1" not in request.body:
            return request.stream(provider.responses(("collaboration.spawn_agent", arguments)))
        told.wait(LIMIT)
        return request.stream(provider.responses(None))

    save(cordon, {CODEX: "features.multi_agent_v2 = true"})
    with HttpServer(answer) as server:
        flags = ["--local-model", provider.MODEL, "--model-server", server.url]
        assert provider.DONE in do_task(cordon, "codex", *flags)[0]
    last = [json.loads(seen.body)["input"][-1] for seen in server.seen if seen.body]
    task = {"type": "input_text", "text": arguments["message"]}
    assert any(item.get("role") == "user" and task in item["content"] for item in last)


def sign_in(cordon, agent, login):
    file = LOGINS[agent][0]
    profile = cordon.config / f"agents/{agent}.yaml"
    usual = profile.read_text()
    command = f"mkdir -p ~/{os.path.dirname(file)}; cat > ~/{file}"
    profile.write_text(f"{usual}login: {json.dumps({'sign-in': command, 'files': file})}")
    cordon("login", agent, input=json.dumps(login))
    profile.write_text(usual)


def age_login(cordon, agent, seconds):
    os.utime(cordon.data / "logins" / agent, (time.time() - seconds,) * 2)


def do_task_signed_in(cordon, agent, answer):
    """Returns the requests that the provider saw."""
    hosts = LOGINS[agent][2]
    authority = Authority(cordon.root)
    with HttpServer(answer, authority.context(*hosts)) as server:
        routes = [flag for host in hosts for flag in server.resolve(host)]
        assert provider.DONE in do_task(cordon, agent, *routes, *authority.flags)[0]
    return server.seen


@pytest.mark.long
def test_codex_is_not_renewed_while_its_token_has_days_left(cordon):
    sign_in(cordon, "codex", LOGINS["codex"][1])
    age_login(cordon, "codex", 86400)
    seen = do_task_signed_in(cordon, "codex", subscription)
    assert {each.headers["Host"] for each in seen} == {"chatgpt.com"}
    assert all(jwt("stored") in each.headers["Authorization"] for each in seen)


@pytest.mark.long
def test_gemini_sets_up_a_new_account(cordon):
    def answer(request):
        if request.path.endswith(":loadCodeAssist"):
            request.reply_json({"allowedTiers": [{"id": "free-tier", "isDefault": True}]})
        elif request.path.endswith(":onboardUser"):
            request.reply_json({"name": "operations/new-1", "done": False})
        elif (request.command, request.path) == ("GET", "/v1internal/operations/new-1"):
            project = {"cloudaicompanionProject": {"id": "fresh-project"}}
            request.reply_json({"done": True, "response": project})
        else:
            subscription(request)

    sign_in(cordon, "gemini", LOGINS["gemini"][1])
    seen = do_task_signed_in(cordon, "gemini", answer)
    assert any(TASK.encode() in each.body and b"fresh-project" in each.body for each in seen)


@pytest.mark.long
def test_cline_keeps_up_with_tokens_that_last_an_hour_and_are_renewed_once(cordon):
    login = LOGINS["cline"][1]
    issued = [login["providers"]["cline"]["settings"]["auth"]]

    def answer(request):
        if not request.path.endswith("/auth/refresh"):
            return subscription(request)
        if json.loads(request.body)["refreshToken"] != issued[-1]["refreshToken"]:
            return request.reply_json({"error": "invalid_grant"}, 400)
        name = f"number-{len(issued)}"
        issued.append({"accessToken": jwt(name), "refreshToken": f"refresh-token-{name}"})
        expiry = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + 3600))
        user = {"email": "me@example.test", "clineUserId": "me", "subject": "me", "name": "Me"}
        data = issued[-1] | {"expiresAt": expiry, "userInfo": user, "tokenType": "Bearer"}
        return request.reply_json({"success": True, "data": data})

    sign_in(cordon, "cline", login)
    for count, age in enumerate((30 * 86400, 1800), start=2):
        age_login(cordon, "cline", age)
        seen = do_task_signed_in(cordon, "cline", answer)
        assert len(issued) == count
        used = {each.headers["Authorization"] for each in seen if TASK.encode() in each.body}
        assert used == {f"Bearer workos:{issued[-1]['accessToken']}"}
