"""Real llama-server and real Ollama say the same through the bridge as without it."""

import json
import shutil
import subprocess

import pytest
from calls import Call, make_calls, read_answers, recorded_requests, write_calls
from model_servers import LLAMA, MISSING, OLLAMA, llama_server, make_model, ollama_server

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not (shutil.which("micromamba") or LLAMA.exists() and OLLAMA.exists()), reason=MISSING
    ),
]

HI = [{"role": "user", "content": "hi"}]
STREAM = {"model": "tiny", "stream": True, "temperature": 0}
SHARED = [
    Call("/v1/chat/completions", STREAM | {"messages": HI, "max_tokens": 12}),
    Call("/v1/completions", STREAM | {"prompt": "0", "max_tokens": 12}),
    Call("/v1/responses", STREAM | {"input": "hi", "max_output_tokens": 12}),
    Call("/v1/messages", STREAM | {"messages": HI, "max_tokens": 12}),
]
OPTIONS = {"model": "tiny", "options": {"num_predict": 12, "temperature": 0}}
NATIVE = [
    Call("/api/chat", OPTIONS | {"messages": HI}),
    Call("/api/generate", OPTIONS | {"prompt": "hi"}),
]
EMBED = {"model": "tiny", "input": "hi"}


def pieces(answer):
    """The text of each event of a stream, in any of the APIs."""
    assert answer.status == 200, answer.text
    found = []
    for line in answer.text.splitlines():
        if line.startswith(("{", "data: {")):
            event = json.loads(line.removeprefix("data: "))
            if event.get("type", "").startswith("response."):
                found += [event["delta"]] if "delta" in event else []
                continue
            part = (event.get("choices") or [event])[0]
            part = part.get("delta") or part.get("message") or part
            if isinstance(part, dict):
                part = part.get("content") or part.get("text") or part.get("response")
            if part and isinstance(part, str):
                found.append(part)
    return found


def both_ways(cordon, url, streams, others):
    calls = streams + others
    command = write_calls(cordon.home, calls, url)
    outside = read_answers(subprocess.check_output(command, cwd=cordon.home, text=True))
    inside, said = make_calls(cordon, calls, "--local-model", "tiny", "--model-server", url)
    record = recorded_requests(cordon)
    for call, ours, theirs, entry in zip(streams, inside, outside, record, strict=False):
        assert pieces(ours) == pieces(theirs), call
        assert "".join(pieces(ours)) == "abcdefghijkl", call
        assert entry["output_tokens"] == 12 and entry["input_tokens"] > 0, call
    return inside[len(streams) :], outside[len(streams) :], said


def test_llama_server(cordon):
    make_model(cordon.home)
    with llama_server(cordon.home) as url:
        count = Call("/v1/messages/count_tokens", {"model": "tiny", "messages": HI})
        inside, outside, said = both_ways(cordon, url, SHARED, [count, Call("/props")])
    assert inside[0] == outside[0] and inside[0].status == 200
    assert (inside[1].status, outside[1].status) == (400, 200)
    assert "context of 8192" in said

    with llama_server(cordon.home, "--embeddings", "--pooling", "mean") as url:
        inside, outside, _ = both_ways(cordon, url, [], [Call("/v1/embeddings", EMBED)])
    vectors = [answers[0].json()["data"][0]["embedding"] for answers in (inside, outside)]
    assert vectors[0] == pytest.approx(vectors[1], abs=1e-3)


def test_ollama(cordon):
    make_model(cordon.home)
    long = Call("/api/chat", OPTIONS | {"messages": [{"role": "user", "content": "x" * 3000}]})
    others = [long, Call("/api/show", {"model": "tiny"}), Call("/api/tags")]
    others += [Call("/v1/embeddings", EMBED), Call("/api/embed", EMBED)]
    with ollama_server(cordon.home) as url:
        inside, outside, said = both_ways(cordon, url, SHARED + NATIVE, others)
    assert "context of 2048" in said and "Ollama cut a prompt" in said
    assert [answer.status for answer in inside] == [answer.status for answer in outside]
    assert str(cordon.home) in outside[1].text and str(cordon.home) not in inside[1].text
    assert inside[1].json()["template"] == outside[1].json()["template"]
    assert inside[2].json()["models"][0]["digest"] == outside[2].json()["models"][0]["digest"]
