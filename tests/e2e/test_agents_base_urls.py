"""A provider that the user names by its URL: which is chosen, and what its key may do."""

import json

import provider
import pytest
from calls import Call, recorded_requests, write_calls
from servers import Authority, HttpServer

KEY = "sk-dummy-key-for-the-proxy"
URL = "https://llm.test:8443/team/a"
CLAUDE, CODEX = ".claude/settings.json", ".codex/config.toml"
OPENCODE = ".config/opencode/opencode.json"
AIDER, QWEN, PI = ".aider.conf.yml", ".qwen/settings.json", ".pi/agent/settings.json"
TOKEN = {"ANTHROPIC_BASE_URL": URL, "ANTHROPIC_AUTH_TOKEN": KEY}
CORP = f'model_provider = "corp"\n[model_providers.corp]\nbase_url = "{URL}"\n'


def save(cordon, files):
    for name, content in files.items():
        path = cordon.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))


def granted(cordon, agent, *flags, **env):
    """Returns the run's secrets, as NAME@HOST, and its rules."""
    said = cordon("plan", agent, "--json", *flags, env=env).stdout
    assert KEY not in said
    plan = json.loads(said)
    secrets = [f"{each['name']}@{each['host']}" for each in plan["secrets"]]
    return secrets, [each["rule"] for each in plan["hosts"]]


def custom(name, model=None, **options):
    chosen = {"model": f"{model or name}/big"} if model != "" else {}
    return {OPENCODE: chosen | {"provider": {name: {"options": {"baseURL": URL} | options}}}}


def qwen(api="openai", **settings):
    other = {"id": "maker", "baseUrl": "https://other.test", "envKey": "OTHER"}
    models = [other, {"id": "maker/big", "baseUrl": URL, "envKey": "PLAN_KEY"}]
    return {QWEN: {"model": {"name": "maker/big"}, "modelProviders": {api: models}} | settings}


def cline(name, **fields):
    other = {"settings": {"baseUrl": "http://localhost:11434", "model": "other"}}
    providers = {"ollama": other, name: {"settings": {"model": "big/one", "apiKey": KEY} | fields}}
    return {
        ".cline/data/settings/providers.json": {"lastUsedProvider": name, "providers": providers}
    }


def pi(**fields):
    providers = {"other": {"baseUrl": "https://other.test"}, "corp": {"baseUrl": URL} | fields}
    return {PI: {"defaultProvider": "corp"}, ".pi/agent/models.json": {"providers": providers}}


@pytest.mark.parametrize(
    ("agent", "env", "files", "name", "path"),
    [
        ("claude", TOKEN | {"ANTHROPIC_API_KEY": "x"}, {}, "ANTHROPIC_AUTH_TOKEN", "/v1/messages"),
        ("claude", TOKEN | {"ANTHROPIC_BASE_URL": f" {URL}/v1/\r"}, {}, "ANTHROPIC_AUTH_TOKEN", "/v1/messages"),
        ("claude", {"ANTHROPIC_API_KEY": KEY}, {CLAUDE: {"env": {"ANTHROPIC_BASE_URL": URL}}}, "ANTHROPIC_API_KEY", "/v1/messages"),
        ("claude", {"ANTHROPIC_BASE_URL": "https://other.test"}, {CLAUDE: f"\ufeff// mine\r\n{json.dumps({'env': TOKEN})}"}, "ANTHROPIC_AUTH_TOKEN", "/v1/messages"),
        ("claude", {"ANTHROPIC_BASE_URL": URL}, {CLAUDE: {"apiKeyHelper": "pass llm"}}, "CORDON_API_KEY", "/v1/messages"),
        ("codex", {"OPENAI_BASE_URL": URL, "OPENAI_API_KEY": KEY}, {CODEX: ""}, "OPENAI_API_KEY", "/responses"),
        ("codex", {"CORP_KEY": KEY, "OPENAI_API_KEY": "x"}, {CODEX: CORP + 'env_key = "CORP_KEY"'}, "CORP_KEY", "/responses"),
        ("codex", {"OPENAI_API_KEY": "x"}, {CODEX: CORP}, "CORDON_API_KEY", "/responses"),
        ("codex", {"OPENAI_API_KEY": KEY}, {CODEX: f'openai_base_url = "{URL}"'}, "OPENAI_API_KEY", "/responses"),
        ("cline", {"OPENAI_API_BASE": URL, "OPENAI_API_KEY": KEY}, {}, "OPENAI_API_KEY", "/chat/completions"),
        ("cline", {"ANTHROPIC_API_KEY": "x"}, cline("openai-compatible", baseUrl=URL), "CORDON_API_KEY", "/chat/completions"),
        ("gemini", {"GOOGLE_GEMINI_BASE_URL": URL, "GEMINI_API_KEY": KEY}, {}, "GEMINI_API_KEY", "/v1beta/models/*"),
        ("opencode", {"MINE": KEY, "OPENAI_API_KEY": "x"}, custom("corp", apiKey="{env:MINE}"), "MINE", "/chat/completions"),
        ("opencode", {"MY_CORP_API_KEY": KEY}, custom("my-corp"), "MY_CORP_API_KEY", "/chat/completions"),
        ("opencode", {}, custom("corp", "", apiKey=KEY), "CORDON_API_KEY", "/chat/completions"),
        ("opencode", {"ANTHROPIC_API_KEY": KEY}, custom("anthropic", ""), "ANTHROPIC_API_KEY", "/v1/messages"),
        ("aider", {}, {AIDER: f"openai-api-base: {URL}\nopenai-api-key: {KEY}"}, "CORDON_API_KEY", "/chat/completions"),
        ("copilot", {"COPILOT_PROVIDER_BASE_URL": URL, "COPILOT_PROVIDER_API_KEY": KEY}, {}, "COPILOT_PROVIDER_API_KEY", "/chat/completions"),
        ("qwen", {"OPENAI_BASE_URL": URL, "OPENAI_API_KEY": KEY}, {}, "OPENAI_API_KEY", "/chat/completions"),
        ("qwen", {"OPENAI_API_KEY": "x"}, qwen(env={"PLAN_KEY": KEY}), "PLAN_KEY", "/chat/completions"),
        ("qwen", {"PLAN_KEY": KEY}, qwen("anthropic"), "PLAN_KEY", "/v1/messages"),
        ("pi", {"MINE": KEY, "ANTHROPIC_API_KEY": "x"}, pi(apiKey="$MINE"), "MINE", "/chat/completions"),
        ("pi", {}, pi() | {".pi/agent/auth.json": {"corp": {"key": KEY}}}, "CORDON_API_KEY", "/chat/completions"),
    ],
)  # fmt: skip
def test_a_url_gets_its_own_key_and_the_usual_provider_gets_nothing(
    cordon, agent, env, files, name, path
):
    save(cordon, files)
    secrets, rules = granted(cordon, agent, **env)
    assert secrets == [f"{name}@llm.test:8443"]
    assert f"POST llm.test:8443/team/a{path}" in rules
    assert all(rule.startswith("POST llm.test:8443/team/a/") for rule in rules)


@pytest.mark.parametrize(
    ("agent", "env", "files"),
    [
        ("claude", {"ANTHROPIC_BASE_URL": ""}, {}),
        ("claude", {"ANTHROPIC_BASE_URL": "https://api.anthropic.com/"}, {}),
        ("claude", {"OPENAI_BASE_URL": URL, "OPENROUTER_API_KEY": "x"}, {}),
        ("opencode", {"OPENAI_BASE_URL": "http://localhost:11434/v1"}, {}),
        ("opencode", {}, custom("corp", "anthropic")),
        ("cline", {}, cline("anthropic")),
        ("opencode", {}, custom("corp", "")),
    ],
)
def test_a_url_that_is_not_chosen_changes_nothing(cordon, agent, env, files):
    save(cordon, files)
    secrets, _ = granted(cordon, agent, ANTHROPIC_API_KEY=KEY, **env)
    assert secrets == ["ANTHROPIC_API_KEY@api.anthropic.com"]


@pytest.mark.parametrize("flags", [(), ("--untrusted",)])
def test_cordons_own_settings_come_first_and_may_keep_the_key(cordon, flags):
    save(cordon, {CLAUDE: {"env": TOKEN | {"ANTHROPIC_BASE_URL": "https://other.test"}}})
    key = {"name": "ANTHROPIC_API_KEY", "host": "llm.test", "command": "echo key"}
    cordon.configure(json.dumps({"anthropic-base-url": URL, "secret": [key]}))
    secrets, rules = granted(cordon, "claude", *flags)
    assert secrets == ["ANTHROPIC_API_KEY@llm.test:8443"]
    assert all(rule.startswith("POST llm.test:8443/team/a/") for rule in rules)


def test_a_project_cannot_choose_the_url(cordon):
    settings = {"anthropic-base-url": URL, "openai-base-url": URL, "env": TOKEN}
    files = {"cordon.yaml": json.dumps(settings), CLAUDE: json.dumps({"env": TOKEN}), CODEX: CORP}
    cordon.commit(files | {".claude/settings.local.json": files[CLAUDE]})
    cordon("trust", "--yes")
    keys = {"ANTHROPIC_API_KEY": "x", "OPENAI_API_KEY": "x"}
    assert "may never set anthropic-base-url" in cordon("plan", "claude", env=keys).stderr
    for agent in ("claude", "codex"):
        plan = cordon.json("plan", agent, env=keys)
        assert "llm.test" not in json.dumps([plan["secrets"], plan["hosts"], plan["agent"]])


def link_into_project(cordon, files):
    for name, content in files.items():
        cordon.commit({"dotfile": content if isinstance(content, str) else json.dumps(content)})
        (cordon.home / name).parent.mkdir(parents=True, exist_ok=True)
        (cordon.home / name).symlink_to(cordon.project / "dotfile")


@pytest.mark.parametrize(
    ("agent", "files"),
    [
        ("claude", {CLAUDE: {"env": {"ANTHROPIC_BASE_URL": URL}}}),
        ("codex", {CODEX: CORP + 'env_key = "ANTHROPIC_API_KEY"'}),
        ("opencode", custom("corp", apiKey="{file:~/.netrc}")),
    ],
)
def test_settings_that_are_kept_in_the_project_choose_no_url(cordon, agent, files):
    link_into_project(cordon, files)
    [line] = cordon(agent, env={"ANTHROPIC_API_KEY": KEY}, status=125).stderr.splitlines()
    assert "a guest could have written" in line and "-base-url in your config.yaml" in line
    (cordon.root / "another").mkdir()
    plan = cordon("plan", agent, cwd=cordon.root / "another", env={"ANTHROPIC_API_KEY": KEY})
    assert f"Its model is at {URL}" in plan.stdout


def test_settings_that_are_kept_in_the_project_run_no_command(cordon):
    link_into_project(cordon, {CLAUDE: {"apiKeyHelper": f"touch {cordon.root}/ran"}})
    said = cordon("claude", "--anthropic-base-url", URL, status=125).stderr
    assert "there is no key for it" in said and not (cordon.root / "ran").exists()
    assert granted(cordon, "claude", ANTHROPIC_API_KEY=KEY)[0] == [
        "ANTHROPIC_API_KEY@api.anthropic.com"
    ]


@pytest.mark.slow
def test_cline_keeps_the_model_that_goes_with_its_url(cordon):
    save(cordon, cline("openai-compatible", baseUrl=URL))
    cordon.commit({"bin/cline": '#!/bin/sh\necho "$@" >&2\n'})
    (cordon.project / "bin/cline").chmod(0o755)
    (cordon.config / "agents").mkdir()
    (cordon.config / "agents/cline.yaml").write_text("install:\nstart: grep -r . ~/.cline\n")
    done = cordon("cline", "-e", f"PATH={cordon.project}/bin:/usr/bin:/bin")
    assert f"-b {URL} " in done.stderr and " -m big/one\n" in done.stderr
    assert KEY not in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("url", "said"),
    [
        ("http://localhost:4000", "--local-model MODEL --model-server http://localhost:4000"),
        ("http://[::1]:4000/v1", "--model-server http://[::1]:4000"),
        ("https://192.0.2.1", "--model-server https://192.0.2.1:443"),
        (f"https://me:{KEY}@llm.test", "put the key in a variable"),
        (f"https://llm.test/v1?key={KEY}", "put the key in a variable"),
        ("llm.test/v1", "expected a URL"),
        ("https://*.test", "not a host name"),
        ("https://llm.test/*", "percent-encoded"),
        ("https://llm.test/$(id)'", "percent-encoded"),
    ],
)
def test_a_url_that_cannot_be_used_ends_the_run_with_the_fix(cordon, url, said):
    env = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": KEY}
    [line] = cordon("claude", env=env, status=125).stderr.splitlines()
    assert "ANTHROPIC_BASE_URL: " in line and said in line and KEY not in line
    assert granted(cordon, "claude", "--local-model", "m", **env) == ([], [])


def test_a_missing_key_is_named_and_no_other_stands_in(cordon):
    save(cordon, {CODEX: CORP + 'env_key = "CORP_KEY"'})
    said = cordon("codex", env={"OPENAI_API_KEY": KEY}, status=125).stderr
    assert "config.toml names https://llm.test:8443/team/a" in said and "set CORP_KEY" in said
    save(cordon, {CODEX: CORP + "env_key ="})
    assert "config.toml:4" in cordon("codex", env={"OPENAI_API_KEY": KEY}, status=125).stderr


@pytest.mark.parametrize("agent", ["aider", "copilot", "pi", "qwen"])
def test_openrouter_is_used_by_an_agent_with_no_other_key(cordon, agent):
    secrets, rules = granted(cordon, agent, OPENROUTER_API_KEY=KEY)
    assert secrets == ["OPENROUTER_API_KEY@openrouter.ai"]
    assert rules and all(" openrouter.ai/api/v1/" in rule for rule in rules)


@pytest.mark.parametrize("agent", ["claude", "codex", "cline", "opencode"])
def test_openrouter_is_used_unless_there_is_a_login(cordon, agent):
    secrets, rules = granted(cordon, agent, OPENROUTER_API_KEY=KEY)
    assert secrets == ["OPENROUTER_API_KEY@openrouter.ai"]
    assert all(rule.startswith("POST openrouter.ai/api/v1/") for rule in rules)
    (cordon.data / "logins").mkdir(exist_ok=True)
    (cordon.data / "logins" / agent).touch()
    assert granted(cordon, agent, OPENROUTER_API_KEY=KEY)[0] == []


PROFILE = """
compatible:
  - api: openai
    from: [{file: .tool.json, url: url, key: key}]
start: |
  ! grep -qs for-the-proxy /proc/self/environ || exit 9
  sed -i "s/PLACEHOLDER/$CORDON_API_KEY/" calls
  # Apart from the rest, since curl would keep the connection whatever the scheme.
  curl -s -d {} -H "Authorization: Bearer $CORDON_API_KEY" "$1" || true
  shift
  exec "$@"
"""
FETCHING = [
    {"tools": [{"type": "web_search"}]},
    {"messages": [{"content": [{"type": "image_url", "image_url": {"url": "http://x.test"}}]}]},
    {"messages": [{"content": [{"type": "file", "file": {"file_data": "http://x.test"}}]}]},
    {"plugins": [{"id": "web"}]},
    {"model": "big:online"},
    {"models": ["big", "@preset/mine"]},
]


@pytest.mark.slow
@pytest.mark.parametrize("scheme", ["https", "http"])
def test_the_key_goes_to_the_models_paths_only_and_calls_are_judged_and_counted(cordon, scheme):
    base = f"{scheme}://llm.test:8443"
    (cordon.config / "agents").mkdir()
    (cordon.config / "agents/tool.yaml").write_text(PROFILE)
    save(cordon, {".tool.json": {"url": f"{base}/team/a", "key": KEY}})

    def ask(path="/team/a/responses", key="PLACEHOLDER", **body):
        return Call(base + path, body, headers=(f"Authorization: Bearer {key}",))

    other_scheme = f"{'http' if scheme == 'https' else 'https'}://llm.test:8443/team/a/responses"
    calls = [ask(), ask("/team/b/responses"), ask("/team/a/files"), ask(key="someone-elses")]
    calls += [ask("/team/a/chat/completions", **body) for body in FETCHING]
    calls += [ask("/team//A/./responses", **FETCHING[0]), ask(), ask()]
    authority = Authority(cordon.root)
    tls = authority.context("llm.test") if scheme == "https" else None
    with HttpServer(provider.answer, tls) as server:
        flags = [*server.resolve("llm.test", 8443), *authority.flags, "--allow", "llm.test:8443"]
        command = write_calls(cordon.project, calls)
        done = cordon(
            "tool", *flags, "--max-tokens", "25", "--", other_scheme, *command, status=124
        )
    crossed, *record = recorded_requests(cordon)
    assert [entry["status"] for entry in record[:11]] == [200, 200, 404, 403] + [400] * 7
    assert "--max-tokens" in done.stderr
    assert [(seen.path, KEY in seen.headers["Authorization"]) for seen in server.seen] == [
        ("/team/a/responses", True),
        ("/team/b/responses", False),
        ("/team/a/files", False),
        ("/team/a/responses", True),
    ]
    assert (record[0]["input_tokens"], record[0]["output_tokens"]) == (10, 5)
    assert crossed["tls"] == (scheme == "http") and "secrets" not in crossed
    stored = (path for path in cordon.workspaces.rglob("*.json*") if path.is_file())
    assert not any(KEY.encode() in path.read_bytes() for path in stored)


@pytest.mark.parametrize(
    ("agent", "files", "host"),
    [
        ("aider", {}, "api.anthropic.com"),
        ("aider", {AIDER: "\ufeffmodel: gpt-5  # mine\r\n"}, "api.openai.com"),
        ("aider", {AIDER: "model: o3-mini"}, "api.openai.com"),
        ("aider", {AIDER: "model: opus"}, "api.anthropic.com"),
        ("aider", {AIDER: "model: openrouter/openai/gpt-5"}, "openrouter.ai"),
        ("pi", {PI: {"defaultProvider": "openai"}}, "api.openai.com"),
        ("pi", {PI: {"defaultProvider": "google"}}, "api.anthropic.com"),
    ],
)
def test_of_several_keys_the_one_for_the_users_model_is_used(cordon, agent, files, host):
    save(cordon, files)
    keys = dict.fromkeys(("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "OPENROUTER_API_KEY"), KEY)
    [secret], _ = granted(cordon, agent, **keys)
    assert secret.endswith(f"@{host}")


def test_copilot_takes_only_its_own_token_and_only_to_its_own_paths(cordon):
    assert "needs a model" in cordon("copilot", env={"GH_TOKEN": KEY}, status=125).stderr
    secrets, rules = granted(cordon, "copilot", COPILOT_GITHUB_TOKEN=KEY, OPENAI_BASE_URL=URL)
    assert "COPILOT_GITHUB_TOKEN@api.business.githubcopilot.com" in secrets
    assert all(
        rule.startswith("GET api.github.com/copilot") or " *.githubcopilot.com/" in rule
        for rule in rules
    )
