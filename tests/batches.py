"""What the tests of `cordon batch` share."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any


def task(name: str, script: str, **more: Any) -> dict[str, Any]:
    return {"name": name, "command": ["sh", "-ec", script], **more}


def write_tasks(path: Path, tasks: Iterable[Mapping[str, Any]]) -> Path:
    path.write_text("".join(json.dumps(each) + "\n" for each in tasks))
    return path


def result(out: Path, name: str) -> Any:
    return json.loads((out / name / "result.json").read_text())
