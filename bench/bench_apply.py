"""`apply` and `undo` of many files, against `git apply` of the same patch and a sync."""

import shutil
import subprocess
from pathlib import Path

from harness import Cordon, scratch_user
from measure import compare, verdict

FILES = 10_000
ROUNDS = 5
WRITE = """import os, sys
for n in range(int(sys.argv[1])):
    os.makedirs(f"d{n // 100}", exist_ok=True)
    with open(f"d{n // 100}/f{n}.txt", "a") as file:
        file.write(f"line {n}\\n" * 20)"""


def git_apply(cordon: Cordon, twin: Path, *flags: str) -> None:
    cordon.git("apply", *flags, cordon.root / "patch", cwd=twin)
    subprocess.run(["sync", "--file-system", twin], check=True)


def measure(kind: str, existing: int) -> None:
    print(f"{FILES:,} {kind} files")
    with scratch_user() as cordon:
        cordon.git("config", "gc.auto", "0")
        cordon.commit({f"d{n // 100}/f{n}.txt": f"old {n}\n" * 20 for n in range(existing)})
        twin = shutil.copytree(cordon.project, cordon.root / "twin")
        cordon("run", "--", "python3", "-c", WRITE, str(FILES))
        (cordon.root / "patch").write_text(cordon("diff").stdout)
        times = compare(
            {
                "cordon apply": lambda: cordon("apply"),
                "git apply, and a sync": lambda: git_apply(cordon, twin),
                "cordon undo": lambda: cordon("undo"),
                "git apply -R, and a sync": lambda: git_apply(cordon, twin, "-R"),
            },
            ROUNDS,
        )
    apply, forward, undo, back = times.values()
    verdict("apply against git", apply / forward, at_most=2)
    verdict("undo against git", undo / back, at_most=2)


if __name__ == "__main__":
    measure("new", 0)
    measure("edited", FILES)
