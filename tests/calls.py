"""Many HTTP requests from one curl, because each program started in a guest is slow."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from harness import Cordon, Word

BRIDGE = "http://127.0.0.1:11434"


class Call(NamedTuple):
    url: str
    body: object = None  # bytes as they are, anything else as JSON
    method: str = ""
    headers: tuple[str, ...] = ()
    http1: bool = False  # over TLS, curl otherwise speaks HTTP/2


class Answer(NamedTuple):
    status: int
    text: str

    def json(self) -> Any:
        return json.loads(self.text)


def write_calls(folder: Path, calls: list[Call], base: str = BRIDGE) -> list[str]:
    """Returns the command that makes the calls, to be run in `folder`."""
    blocks = []
    for index, call in enumerate(calls):
        lines = [f"url = {base if call.url.startswith('/') else ''}{call.url}", "path-as-is"]
        lines += ["silent", "globoff", r'write-out = "\n--status %{http_code}\n"']
        lines += [f'header = "{header}"' for header in call.headers]
        lines += ["http1.1"] * call.http1
        if call.method:
            lines.append(f"request = {call.method}")
        if call.body is not None:
            body = call.body if isinstance(call.body, bytes) else json.dumps(call.body).encode()
            (folder / f"body-{index}").write_bytes(body)
            lines += [f"data-binary = @body-{index}", 'header = "Content-Type: application/json"']
        blocks.append("\n".join(lines))
    (folder / "calls").write_text("\nnext\n".join(blocks) + "\n")
    return ["curl", "--config", "calls"]


def read_answers(output: str) -> list[Answer]:
    pieces = ("000\n" + output).split("\n--status ")
    return [Answer(int(b[:3]), a[4:]) for a, b in zip(pieces, pieces[1:], strict=False)]


def make_calls(
    cordon: Cordon, calls: list[Call], *flags: Word, **options: Any
) -> tuple[list[Answer], str]:
    """Returns the answers that a guest got, and what cordon said."""
    done = cordon("run", *flags, "--", *write_calls(cordon.project, calls), **options)
    answers = read_answers(done.stdout)
    assert len(answers) == len(calls), done.stderr
    return answers, done.stderr


def recorded_requests(cordon: Cordon) -> list[dict[str, Any]]:
    entries = [json.loads(line) for line in cordon("log", "--json").stdout.splitlines()]
    return [entry for entry in entries if "method" in entry]
