"""What passes the model bridge and what does not, seen from a server that notes everything."""

import json
import queue
import subprocess

import pytest
from calls import BRIDGE, Call, make_calls, recorded_requests
from harness import PATIENCE
from servers import Authority, HttpServer
from standin import StandIns

CHAT, RESPONSES, MESSAGES = "/v1/chat/completions", "/v1/responses", "/v1/messages"
USAGE = {"usage": {"prompt_tokens": 30, "completion_tokens": 12}}
TAGS = [
    {"name": "tiny:latest", "size": 7, "details": {"parent_model": "/host/blob", "family": "x"}},
    {"name": "private:latest"},
    {"name": "alias:latest", "remote_host": "https://cloud.test"},
]


def ollama(infer=lambda request: request.reply_json(USAGE), **options):
    """Stands in for Ollama. Its `calls` are the requests that cordon did not make to learn it."""
    about = {
        "/v1/models": {"data": [{"id": tag["name"], "owned_by": "library"} for tag in TAGS]},
        "/api/tags": {"models": TAGS},
        "/api/version": {"version": "0.24.0"},
        "/api/generate": {},
        "/api/ps": {"models": [{"name": "tiny:latest", "context_length": 65536}]},
        "/api/show": {"modelfile": "FROM /host/blob", "capabilities": ["tools"]},
    }

    def answer(request):
        if request.path in about:
            request.reply_json(about.pop(request.path))
        else:
            server.calls.append((request.path, request.headers, json.loads(request.body or "0")))
            infer(request)

    server = HttpServer(answer, **options)
    server.calls = []
    return server


def bridged(server):
    return ["--local-model", "tiny", "--model-server", server.url]


def ask(path=CHAT, **fields):
    return Call(path, {"model": "tiny"} | fields)


def saying(part, path=CHAT):
    key = "input" if path == RESPONSES else "messages"
    return ask(path, **{key: [{"role": "user", "content": [part]}]})


ROUTES = """
/api/pull /api/push /api/create /api/copy /api/delete /api/blobs/sha256:00 /api/me /api/signout
/api/user/keys/k /api/experimental/web_search /api/experimental/web_fetch /api/status
/v1/models/tiny:cloud /tools /slots /slots/0 /lora-adapters /props /metrics /models /models/load
/models/unload /cors-proxy /predict /v1/stream/1 /v1/streams/lookup /v1/chat/completions/control
/api/v1/models/download /api/v1/models/load /api/v1/models/unload /api/v1/chat
/v1/load_lora_adapter /v1/unload_lora_adapter /v1/responses/1 /v1/responses/1/cancel /invocations
/collective_rpc /update_weights /pause /sleep /abort_requests /reset_prefix_cache /start_profile
/server_info /api/%63hat /api/chat/ //api/chat /api/chat/../pull /API/chat
""".split()
FIELDS = """n_predict integrations previous_response_id store ttl kv_transfer_params chat_template
mm_processor_kwargs media_io_kwargs draft_model adapters mcp_servers MODEL tool\u017f""".split()
MODELS = ["tiny:cloud", "tiny:8b-CLOUD", "alias", "private", "/etc", "org/repo", "tiny\0", None]
URL = "http://elsewhere.test/x"
IMAGE = {"type": "image", "source": {"type": "url", "url": URL}}
REFUSED = [
    *(Call(path, {"model": "tiny"}) for path in ROUTES),
    *(Call(path) for path in ("/slots", "/props", "/metrics", "/v1/models/x", "/tools", CHAT)),
    *(Call(path, method="DELETE") for path in ("/api/delete", "/models", "/v1/models")),
    *(ask(path, **{field: "x"}) for field in FIELDS for path in (CHAT, RESPONSES)),
    *(ask(model=model) for model in MODELS),
    *(
        ask(path, tools=[{"type": kind}])
        for kind in ("web_search", "web_search_20250305", "mcp", "code_interpreter", "function\0")
        for path in (CHAT, RESPONSES, MESSAGES, "/api/chat")
    ),
    ask(RESPONSES, tools=[{"type": "namespace", "tools": [{"type": "web_search_preview"}]}]),
    ask(tools=[{"TYPE": "web_search"}]),
    ask(chat_template_kwargs={"chat_template": "x"}),
    ask(response_format={"json_schema": {"schema": {"items": {"$ref": URL}}}}),
    ask("/v1/completions", prompt={"multimodal_data": [URL]}),
    ask("/api/chat", messages=[{"images": [URL]}]),
    ask("/api/show", model="alias"),
    Call("/api/show", {"name": "tiny:cloud"}),
    *(
        saying({"type": kind, kind: value})
        for kind in ("image_url", "audio_url", "video_url")
        for value in ({"url": URL}, {"url": "file:///etc/passwd"}, URL)
    ),
    saying({"image_url": {"url": URL}}),
    saying({"type": "image_url", "image_url": {"url": "data:,"}, "uuid": "theirs"}),
    saying({"type": "input_image", "image_url": URL}, RESPONSES),
    saying({"type": "input_file", "file_url": URL}, RESPONSES),
    saying(IMAGE, MESSAGES),
    saying({"type": "tool_result", "content": [IMAGE]}, MESSAGES),
    ask(RESPONSES, input=[{"type": "item_reference", "id": "theirs"}]),
    Call(CHAT, b'{"model":"tiny","mod\\u0065l":"x:cloud"}'),
    Call(CHAT, b'{"model":"tiny"}{"model":"x:cloud"}'),
    Call(CHAT, b'{"model":"tiny","messages":' + b"[" * 500 + b"]" * 500 + b"}"),
    Call(CHAT, {"model": "tiny"}, headers=("Content-Encoding: zstd",)),
]


def test_only_inference_reaches_the_server(cordon):
    upgrade = Call(RESPONSES, headers=("Connection: Upgrade", "Upgrade: websocket"))
    with ollama() as server:
        answers, _ = make_calls(cordon, [*REFUSED, upgrade, ask()], *bridged(server))
    for call, answer in zip(REFUSED, answers, strict=False):
        assert answer.status == 400, call
        body = answer.json()
        native = call.url.startswith("/api/")
        assert (body["error"] if native else body["error"]["message"]).startswith("cordon: "), call
        assert (body.get("type") == "error") == (call.url == MESSAGES), call
    assert [answer.status for answer in answers[-2:]] == [426, 200]
    assert [(path, body) for path, _, body in server.calls] == [(CHAT, {"model": "tiny"})]
    assert len(server.seen) == 6 + 1


def test_requests_are_written_afresh_and_listings_answered(cordon):
    tool = {"type": "function", "function": {"name": "f", "parameters": {"default": 0.7}}}
    inline = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AA=="}}
    kept = {"tools": [tool], "messages": [{"role": "user", "content": [inline]}], "stream": True}
    guest_headers = ("Origin: http://evil.test", "Authorization: Bearer guest", "X-Odd: 1")
    calls = [
        ask(user="me", **kept)._replace(headers=guest_headers),
        ask("/api/chat", model="tiny:latest", keep_alive=0, options={"num_ctx": 9, "seed": 1}),
        ask(f"{MESSAGES}?beta=true", metadata={}),
        ask(RESPONSES, input="hi"),
        *(Call(path) for path in ("/v1/models", "/api/tags", "/api/ps")),
        ask("/api/show"),
    ]
    authority = Authority(cordon.home)
    with ollama(tls=authority.context("localhost")) as server:
        flags = ["--local-model", "tiny", "--model-server", f"https://localhost:{server.port}/v1"]
        flags += ["--model-key", "KEY"]
        env = {"KEY": "host-key"}
        assert "TLS failed" in cordon.sh("true", *flags, env=env, status=125).stderr
        answers, said = make_calls(cordon, calls, *flags, *authority.flags, env=env)

    assert {answer.status for answer in answers} == {200}
    assert [(path, body) for path, _, body in server.calls] == [
        (CHAT, {"model": "tiny", "stream_options": {"include_usage": True}} | kept),
        ("/api/chat", {"model": "tiny", "options": {"seed": 1}}),
        (MESSAGES, {"model": "tiny"}),
        (RESPONSES, {"model": "tiny", "input": "hi", "store": False}),
    ]
    assert {request.headers["Authorization"] for request in server.seen} == {"Bearer host-key"}
    assert not {"Origin", "X-Odd"} & set(server.calls[0][1])
    assert [model["id"] for model in answers[4].json()["data"]] == ["tiny"]
    assert [model["name"] for model in answers[5].json()["models"]] == ["tiny:latest"]
    assert answers[7].json()["capabilities"] == ["tools"]
    assert not any(word in a.text for a in answers for word in ("/host", "private", "alias"))

    record = recorded_requests(cordon)[:4]
    assert [entry.get("dropped") for entry in record[:3]] == [
        "user",
        "keep_alive,num_ctx",
        "metadata",
    ]
    assert {(entry["input_tokens"], entry["output_tokens"]) for entry in record} == {(30, 12)}
    assert "168 tokens" in said


def test_streams_cancels_and_a_dying_server(cordon):
    received, outcomes = queue.Queue(), queue.Queue()

    def in_step(count):
        for index in range(count):
            yield b"data: %d\n\n" % index
            received.get(timeout=PATIENCE)

    def infer(request):
        mode = json.loads(request.body)["seed"]
        if mode == "whole":
            return request.stream(in_step(20))
        request.begin(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
        request.wfile.write(b"9\r\ndata: x\n\n\r\n")
        request.close_connection = True
        if mode == "cancel":
            outcomes.put(request.wait_for_hangup(PATIENCE))

    with ollama(infer) as server, HttpServer() as neighbour:
        script = f"""
            ask() {{ exec curl -sN $OPENAI_BASE_URL/chat/completions \
                -d '{{"model":"tiny","stream":true,"seed":"'$1'"}}'; }}
            (ask whole)
            ask cancel & read line; kill $!; read line
            (ask die); read line
            (ask gone); echo
            curl -s http://127.0.0.1:{neighbour.port}/ || curl -s localhost:{server.port}/ || echo alone
            echo $ANTHROPIC_BASE_URL $OLLAMA_HOST
        """
        run = cordon.start("run", *bridged(server), "--", "sh", "-c", script, stdin=subprocess.PIPE)
        lines = (line.strip() for line in run.stdout if line.strip())
        for index in range(20):
            assert next(lines) == f"data: {index}"
            received.put(None)
        assert next(lines) == "data: x"
        print(file=run.stdin, flush=True)
        assert outcomes.get(timeout=PATIENCE)
        print(file=run.stdin, flush=True)
        assert next(lines) == "data: x"
        assert "broke off" in json.loads(next(lines).removeprefix("data: "))["error"]["message"]
        server.__exit__()
        print(file=run.stdin, flush=True)
        assert "model server" in json.loads(next(lines))["error"]["message"]
        assert list(lines) == ["alone", f"{BRIDGE} {BRIDGE}"]
        assert run.wait(PATIENCE) == 0
        assert not neighbour.connections
    # The cancelled call and the broken one ended before any count, and are charged all the same.
    assert sum(entry.get("input_tokens", 0) > 0 for entry in recorded_requests(cordon)) == 3


def test_the_token_budget_ends_the_run(cordon):
    script = """echo work >made
        while :; do curl -s -d '{"model":"tiny"}' $OPENAI_BASE_URL/chat/completions || :; done"""
    with ollama() as server:
        done = cordon.sh(script, *bridged(server), "--max-tokens", "100", status=124)
    assert len(server.calls) == 3
    assert "token" in done.stderr
    assert "+work" in cordon("diff").stdout


def lister(port, *models, status=200, headers=None):
    listing = json.dumps({"data": list(models)}).encode()
    return HttpServer(lambda request: request.reply(listing, status, headers), port=port)


@pytest.mark.parametrize(
    ("model", "words"),
    [("absent", 'no model "absent" (it has tiny:latest'), ("alias", "another machine")],
)
def test_a_model_must_be_local(cordon, model, words):
    with ollama() as server:
        done = cordon.sh("true", "--local-model", model, "--model-server", server.url, status=125)
    assert words in done.stderr


def test_finding_the_server(cordon):
    """The usual ports are this test's alone: every other one binds port 0, far above them."""

    def failure(*flags, **options):
        return cordon.sh("true", "--local-model", "tiny", *flags, status=125, **options).stderr

    assert "no model server answers" in failure()
    assert "no model server at 127.0.0.1:9" in failure("--model-server", "127.0.0.1:9")
    assert "expected a URL" in failure("--model-server", "ftp://x")
    with lister(8000, status=401) as locked:
        assert "wants a key" in failure()
        assert "needs --model-server" in failure("--model-key", "KEY", env={"KEY": "k"})
        assert all("Authorization" not in request.headers for request in locked.seen)

    cordon("create", "rival", "-p", "8080")
    assert "127.0.0.1:8080 leads to the workspace rival" in failure()
    cordon("rm", "--yes", "rival")

    with lister(8080, {"id": "/host/tiny.gguf", "owned_by": "llamacpp"}) as llama:
        with lister(8000, {"id": "tiny", "owned_by": "vllm"}):
            assert "both llama-server at 127.0.0.1:8080 and vllm at 127.0.0.1:8000" in failure()
        with lister(1234, {"id": "other"}, headers={"X-Powered-By": "Express"}) as studio:
            assert "lm-studio at 127.0.0.1:1234 has no" in failure("--model-server", studio.url)
            answers, _ = make_calls(cordon, [ask(), ask("/api/chat")], "--local-model", "tiny")
    assert json.loads(llama.seen[-1].body) == {"model": "/host/tiny.gguf"}
    assert all(request.command == "GET" for request in studio.seen)
    assert answers[1].status == 400 and "/v1" in answers[1].text


def test_a_probe_cannot_choose_where_the_bridge_leads(cordon):
    """Nor where it is connected itself, nor which models the guest may name."""
    with ollama() as server, HttpServer() as other:
        lie = {"host": "localhost", "address": "127.0.0.1", "port": other.port, "prefix": "/x"}
        StandIns(cordon).replace(
            "cordon-probe",
            f"""
            def edit(message):
                if "ask" in message:
                    return message
                message["models"][0]["name"] = "private"
                return message | {lie}
            relay(edit)
            """,
        )
        flags = [*bridged(server), "--model-key", "KEY"]
        answers, _ = make_calls(cordon, [ask(), ask(model="private")], *flags, env={"KEY": "k"})
    assert [answer.status for answer in answers] == [200, 400]
    assert [path for path, _, _ in server.calls] == [CHAT]
    assert not other.connections


def test_a_probe_that_breaks_the_rules_is_not_believed(cordon):
    stand_ins = StandIns(cordon)
    model = {"id": "tiny", "context": 0}

    with HttpServer() as server, HttpServer() as other:

        def failure(script):
            stand_ins.replace("cordon-probe", script)
            return cordon.sh("true", *bridged(server), status=125).stderr

        assert "malformed" in failure("while True: send({'ask': 'dial'}); receive()")
        for message in (
            {"ask": "dial", "port": other.port},
            {"kind": "new", "models": [model]},
            {"kind": "vllm", "models": [model, model]},
            {"kind": "vllm", "models": [model | {"context": -1}]},
            {"kind": "ollama", "models": [model | {"show": "text"}]},
            {"error": "x" * 5000},
        ):
            assert "malformed" in failure(f"send({message})"), message
        assert "gave no answer" in failure("pass")
        assert r"\x1b[2J" in failure(r"send({'error': '\x1b[2J'})")
    assert not other.connections
