"""A hosted provider must not fetch for the guest, unless the user says so."""

import gzip
import json
import random

from calls import Call, make_calls, recorded_requests
from servers import Authority, HttpServer

HOSTS = ("api.anthropic.com", "api.openai.com", "generativelanguage.googleapis.com")
HOSTS += ("dashscope.aliyuncs.com", "api.business.githubcopilot.com")
ANTHROPIC = f"https://{HOSTS[0]}/v1/messages"
OPENAI = f"https://{HOSTS[1]}/v1/responses"
CHAT = f"https://{HOSTS[1]}/v1/chat/completions"
GEMINI = f"https://{HOSTS[2]}/v1beta/models/m:generateContent"
URL = "https://elsewhere.test/?stolen"
IMAGE = {"type": "image", "source": {"type": "url", "url": URL}}
MCP = {"mcp_servers": [{"url": URL}]}


def zipped(body):
    return Call(
        ANTHROPIC, gzip.compress(json.dumps(body).encode()), "", ("Content-Encoding: gzip",)
    )


FETCHING = [
    zipped(MCP),
    Call(ANTHROPIC, MCP),
    Call(ANTHROPIC.replace("messages", "%6dessages"), MCP),
    Call(f"{ANTHROPIC}/batches", {"requests": [{"params": MCP}]}),
    Call(ANTHROPIC, {"tools": [{"type": "web_fetch_20250910", "name": "web_fetch"}]}),
    Call(ANTHROPIC, {"messages": [{"content": [{"type": "tool_result", "content": [IMAGE]}]}]}),
    Call(ANTHROPIC, b'{"tools":[{"type":"web_fetch_20250910"}],"tools":[]}'),
    Call(OPENAI, {"tools": [{"type": "web_search"}]}),
    Call(OPENAI, {"tools": [{"type": "namespace", "tools": [{"type": "mcp", "server_url": URL}]}]}),
    Call(OPENAI, {"input": [{"content": [{"type": "input_file", "file_url": URL}]}]}),
    Call(CHAT, {"messages": [{"content": [{"image_url": {"url": URL}}]}]}),
    Call(CHAT, {"web_search_options": {}}),
    Call(f"https://{HOSTS[3]}/compatible-mode/v1/chat/completions", {"enable_search": True}),
    Call(f"https://{HOSTS[4]}/v1/messages", MCP),
    Call(GEMINI, {"tools": [{"functionDeclarations": [], "url_context": {}}]}),
    Call(GEMINI, {"tools": {"googleSearch": {}}}),
    Call(GEMINI, {"contents": [{"parts": [{"file_data": {"file_uri": URL}}]}]}),
]
FETCHING += [call._replace(http1=True) for call in FETCHING]
USE = {"type": "tool_use", "input": {"image_url": URL, "tools": ["hammer"]}}
ORDINARY = [
    zipped({"model": "m", "new_field": 1}),
    Call(ANTHROPIC, {"tools": [{"name": "WebFetch"}], "messages": [{"content": [USE]}]}),
    Call(
        OPENAI, {"tools": [{"type": "function", "parameters": {"maximum": 2**64, "file_url": 1}}]}
    ),
    Call(CHAT, {"messages": [{"content": [{"image_url": {"url": "data:,"}}]}]}),
    Call(
        GEMINI,
        {"tools": [{"functionDeclarations": [{"name": "web_fetch"}]}]},
        headers=("Content-Type: application/x-protobuf",),
    ),
]


ORDINARY.append(ORDINARY[-1]._replace(http1=True))


def answer(request):
    if "generateContent" in request.path:
        request.reply_json({"usageMetadata": {"promptTokenCount": 9, "candidatesTokenCount": 2}})
    else:
        request.reply_json({"usage": {"input_tokens": 9, "output_tokens": 2}})


def test_providers_fetch_only_when_granted(cordon):
    authority = Authority(cordon.home)
    with HttpServer(answer, tls=authority.context(*HOSTS)) as server:
        flags = [word for host in HOSTS for word in ("--allow", host, *server.resolve(host))]
        answers, _ = make_calls(cordon, FETCHING + ORDINARY, *flags, *authority.flags)
        for call, refusal in zip(FETCHING, answers, strict=False):
            assert refusal.status == 400, call
            assert "--provider-tools" in refusal.json()["error"]["message"]
        assert [json.loads(request.body) for request in server.seen] == [
            {"model": "m", "new_field": 1},
            *(call.body for call in ORDINARY[1:]),
        ]
        assert server.seen[-1].headers.get_all("Content-Type") == ["application/json"]
        counted = [entry for entry in recorded_requests(cordon) if entry["status"] == 200]
        assert [(e["input_tokens"], e["output_tokens"]) for e in counted] == [(9, 2)] * 6

        answers, _ = make_calls(cordon, FETCHING, *flags, *authority.flags, "--provider-tools")
        assert {granted.status for granted in answers} == {200}
        assert len(server.seen) == len(ORDINARY) + len(FETCHING)


def test_half_a_surrogate_pair_is_mended_before_it_is_checked_and_sent(cordon):
    chance = random.Random(1)
    pieces = ["\ud83d", "\ude00", "\udbff", "\udc00", "\ud7ff", "\ue000", "\\", "ud83d", '"', "a"]
    texts = ["".join(chance.choices(pieces, k=chance.randrange(6))) for _ in range(500)]
    whole = [t.encode("utf-16", "surrogatepass").decode("utf-16", "replace") for t in texts]
    calls = [
        Call(ANTHROPIC, json.dumps({"system": texts}).encode()),
        Call(ANTHROPIC, rb'{"mcp_\uD83Dservers":"\uD83D\uDE00"}'),
        Call(ANTHROPIC, json.dumps({"system": "\ud83d", **MCP}).encode()),
        Call(ANTHROPIC, rb'{"system":"\ud83'),
    ]
    authority = Authority(cordon.home)
    with HttpServer(answer, tls=authority.context(HOSTS[0])) as server:
        flags = ["--allow", HOSTS[0], *server.resolve(HOSTS[0]), *authority.flags]
        answers, _ = make_calls(cordon, calls, *flags)
    assert [reply.status for reply in answers] == [200, 200, 400, 400]
    assert [json.loads(request.body) for request in server.seen] == [
        {"system": whole},
        {"mcp_\ufffdservers": "\U0001f600"},
    ]
