"""A real chat model, installed by tests/needs/chat-model.long.sh, on llama-server."""

import subprocess

import pytest
from calls import Call, make_calls, read_answers, recorded_requests, write_calls
from harness import TOOLS
from model_servers import LLAMA, llama_server

MODEL = TOOLS / "chat-model.gguf"

pytestmark = [
    pytest.mark.long,
    pytest.mark.skipif(
        not (MODEL.exists() and LLAMA.exists()),
        reason="SmolLM2 could not be downloaded, or micromamba is missing for the model servers",
    ),
]

QUESTION = "What is the capital of France?"
ASKED = {"model": "tiny", "temperature": 0}
USER = [{"role": "user", "content": QUESTION}]


def text_of(answer):
    assert answer.status == 200, answer.text
    body = answer.json()
    if "choices" in body:
        return body["choices"][0]["message"]["content"]
    return body.get("output", [body])[0]["content"][0]["text"]


def test_it_answers_through_the_bridge_in_each_api(cordon):
    task = {"type": "encrypted_content", "encrypted_content": QUESTION}
    from_agent = [{"type": "agent_message", "author": "/root", "content": [task]}]
    calls = [
        Call("/v1/chat/completions", ASKED | {"messages": USER, "max_tokens": 16}),
        Call("/v1/messages", ASKED | {"messages": USER, "max_tokens": 16}),
        Call("/v1/responses", ASKED | {"input": QUESTION, "max_output_tokens": 16}),
        Call("/v1/responses", ASKED | {"input": from_agent, "max_output_tokens": 16}),
    ]
    (cordon.home / "tiny.gguf").symlink_to(MODEL)
    with llama_server(cordon.home) as url:
        inside, _ = make_calls(cordon, calls, "--local-model", "tiny", "--model-server", url)
        command = write_calls(cordon.home, calls, url)
        outside = read_answers(subprocess.check_output(command, cwd=cordon.home, text=True))
    assert all("Paris" in text_of(answer) for answer in inside)
    assert text_of(inside[0]) == text_of(outside[0])
    # The server itself does not know Codex's item.
    assert outside[3].status == 400
    usage, counted = inside[0].json()["usage"], recorded_requests(cordon)[0]
    assert counted["input_tokens"] == usage["prompt_tokens"]
    assert counted["output_tokens"] == usage["completion_tokens"]
