"""What the tests of `cordon batch` share."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from harness import Cordon


def add_host(cordon: Cordon, name: str) -> dict[str, str]:
    """Lends it the templates that tests share. Returns the variables to act as it."""
    (cordon.cache / "hosts" / name).mkdir(parents=True)
    (cordon.cache / "hosts" / name / "templates").symlink_to(cordon.cache / "templates")
    return {"CORDON_HOST": name}


def task(name: str, script: str, **more: Any) -> dict[str, Any]:
    return {"name": name, "command": ["sh", "-ec", script], **more}


def write_tasks(path: Path, tasks: Iterable[Mapping[str, Any]]) -> Path:
    path.write_text("".join(json.dumps(each) + "\n" for each in tasks))
    return path


def result(out: Path, name: str) -> Any:
    return json.loads((out / name / "result.json").read_text())
