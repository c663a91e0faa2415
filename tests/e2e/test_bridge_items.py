"""Kinds of input that agents send and no local server knows."""

import json

from calls import Call, make_calls, recorded_requests
from servers import HttpServer

TOOL = {"type": "function", "name": "f", "parameters": {}}
HEADING = {"type": "input_text", "text": "Sender: /root\n"}


def test_they_are_put_in_plain_terms_or_left_out(cordon):
    def respond(*items):
        return Call("/v1/responses", {"model": "tiny", "input": items})

    def answer(request):
        request.reply_json({"data": [{"id": "tiny"}]} if request.path == "/v1/models" else {})

    task = {"type": "encrypted_content", "encrypted_content": "Fix it"}
    told = {"type": "agent_message", "author": "/root", "content": [HEADING, task]}
    traces = [{"type": kind} for kind in ("web_search_call", "compaction", "tool_search_call")]
    text = {"type": "text", "text": "Found it"}
    searched = [{"type": "server_tool_use"}, {"type": "web_search_tool_result"}, text]
    calls = [
        respond({"type": "additional_tools", "tools": [TOOL]}, *traces, told),
        Call("/v1/messages", {"model": "tiny", "messages": [{"content": searched}]}),
        respond({"type": "additional_tools", "tools": [{"type": "web_search"}]}),
        respond({"type": "tool_search_output", "tools": [{"type": "mcp"}]}),
        respond(told | {"content": [{"type": "input_image", "image_url": "http://x.test"}]}),
    ]
    with HttpServer(answer) as server:
        answers, _ = make_calls(
            cordon, calls, "--local-model", "tiny", "--model-server", server.url
        )
    assert [each.status for each in answers] == [200, 200, 400, 400, 400]
    first, second = (json.loads(seen.body) for seen in server.seen[-2:])
    content = [HEADING, {"type": "input_text", "text": "Fix it"}]
    assert first["input"] == [{"type": "message", "role": "user", "content": content}]
    assert first["tools"] == [TOOL]
    assert second["messages"] == [{"content": [text]}]
    assert "web_search_call" in recorded_requests(cordon)[0]["dropped"]
