"""A scripted model, in Anthropic's, OpenAI's and Google's formats.

It has the agent run one shell command and then says that it is done.
"""

import json
from collections.abc import Iterator
from typing import Any

from servers import Request

# The sum shows that a shell ran it: the command itself, which is sent back too, lacks the result.
COMMAND = "echo edited >> README.md; echo RAN-$((6*7))"
RAN = b"RAN-42"
DONE = "The task is complete."
MODEL = "scripted"

PATIENT = '// @exec: {"yield_time_ms": 300000}'
CODEX = {"cmd": COMMAND, "login": False, "yield_time_ms": 30000}
CALLS: dict[str, dict[str, Any]] = {
    "Bash": {"command": COMMAND},
    "bash": {"command": COMMAND, "description": "Edit"},
    "exec": {"script": f"{PATIENT}\ntext(await tools.exec_command({json.dumps(CODEX)}))"},
    "exec_command": CODEX,
    "run_commands": {"commands": [COMMAND]},
    "run_shell_command": {"command": COMMAND},
}
EMPTY: dict[str, dict[str, Any]] = {
    "message": {"content": []},
    "function_call": {"arguments": ""},
    "custom_tool_call": {"input": ""},
}
Call = tuple[str, dict[str, Any]]


def next_call(request: Request) -> Call | None:
    def offered(name: str) -> bool:
        return f'"name": "{name}"' in json.dumps(json.loads(request.body))

    if RAN not in request.body:
        return next((call for call in CALLS.items() if offered(call[0])), None)
    if offered("submit_and_exit"):
        return "submit_and_exit", {"summary": DONE, "verified": True}
    return None


def event(kind: str, **fields: Any) -> bytes:
    return f"event: {kind}\ndata: {json.dumps({'type': kind} | fields)}\n\n".encode()


def messages(call: Call | None) -> Iterator[bytes]:
    usage = {"input_tokens": 10, "output_tokens": 5}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": MODEL}
    block: dict[str, Any] = {"type": "text", "text": ""}
    delta = {"type": "text_delta", "text": DONE}
    if call:
        block = {"type": "tool_use", "id": f"toolu_{call[0]}", "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    yield event("message_start", message=message | {"content": [], "usage": usage})
    yield event("content_block_start", index=0, content_block=block)
    yield event("content_block_delta", index=0, delta=delta)
    yield event("content_block_stop", index=0)
    stop = {"stop_reason": "tool_use" if call else "end_turn"}
    yield event("message_delta", delta=stop, usage=usage)
    yield event("message_stop")


def responses(call: Call | None) -> Iterator[bytes]:
    item: dict[str, Any] = {"type": "message", "role": "assistant"}
    item["content"] = [{"type": "output_text", "text": DONE}]
    if call and call[0] == "exec":
        item = {"type": "custom_tool_call", "call_id": "call_1", "name": "exec"}
        item["input"] = call[1]["script"]
    elif call:
        namespace, _, name = call[0].rpartition(".")
        item = {"type": "function_call", "call_id": "call_1", "name": name}
        item |= {"namespace": namespace} if namespace else {}
        item["arguments"] = json.dumps(call[1])
    usage = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
    item |= {"id": "item_1", "status": "completed"}
    yield event("response.created", response={"id": "resp_1", "created_at": 1, "model": MODEL})
    # Codex goes by the whole item, and other clients by its pieces.
    yield event("response.output_item.added", output_index=0, item=item | EMPTY[item["type"]])
    if not call:
        piece = {"item_id": item["id"], "output_index": 0, "content_index": 0, "delta": DONE}
        yield event("response.output_text.delta", **piece)
    yield event("response.output_item.done", output_index=0, item=item)
    yield event("response.completed", response={"id": "resp_1", "usage": usage})


def chat(call: Call | None) -> Iterator[bytes]:
    delta: dict[str, Any] = {"role": "assistant", "content": DONE}
    if call:
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        tool = {"index": 0, "id": f"call_{call[0]}", "type": "function", "function": function}
        delta = {"role": "assistant", "tool_calls": [tool]}
    choice = {"index": 0, "delta": delta, "finish_reason": "tool_calls" if call else "stop"}
    yield f"data: {json.dumps({'id': 'chat_1', 'model': MODEL, 'choices': [choice]})}\n\n".encode()
    yield b"data: [DONE]\n\n"


def candidates(part: dict[str, Any]) -> dict[str, Any]:
    usage = {"promptTokenCount": 10, "candidatesTokenCount": 5, "totalTokenCount": 15}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    reply = {"candidates": [candidate], "usageMetadata": usage}
    return reply | {"response": reply}  # where a subscription's client looks


def answer(request: Request) -> None:
    path = request.path.partition("?")[0]
    if path == "/v1/models":
        request.reply_json({"object": "list", "data": [{"id": MODEL, "object": "model"}]})
    elif path.endswith("/v1/messages"):
        request.stream(messages(next_call(request)))
    elif path.endswith("/chat/completions"):
        request.stream(chat(next_call(request)))
    elif path.endswith("/responses"):
        request.stream(responses(next_call(request)))
    elif path.endswith(":streamGenerateContent"):
        call = next_call(request)
        part = {"functionCall": {"name": call[0], "args": call[1]}} if call else {"text": DONE}
        request.stream([f"data: {json.dumps(candidates(part))}\n\n".encode()])
    elif path.endswith(":generateContent"):
        verdict = {"complexity_reasoning": "easy", "complexity_score": 1}
        request.reply_json(candidates({"text": json.dumps(verdict)}))
    else:
        request.reply_json({}, 404)
