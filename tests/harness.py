"""Drives the real cordon binary in a home folder and project of its own."""

import contextlib
import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

SOURCE = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ["CORDON_TEST_BUILD"])
TOOLS = Path(os.environ["CORDON_TEST_TOOLS"])
SHARED = Path(os.environ["CORDON_HOME"])  # holds the images and templates that tests share
HISTORY = Path(os.environ["CORDON_TEST_HISTORY"])  # a bundle of this project's, if it has one
NO_USER_NAMESPACES = ["bwrap", "--dev-bind", "/", "/", "--unshare-user", "--disable-userns"]
FOLDING = os.environ.get("CORDON_TEST_FOLDING")  # a folder for projects that ignores letter case
PATIENCE = 280  # seconds; only a hang should reach it
SANITIZER_SETTINGS = ("ASAN_OPTIONS", "UBSAN_OPTIONS")

Word = str | bytes | Path
T = TypeVar("T")


def wait_for(condition: Callable[[], T], what: str = "a condition", limit: float = PATIENCE) -> T:
    """Returns the first true value of condition()."""
    deadline = time.monotonic() + limit
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return value


def snapshot(root: Path, git: bool = False) -> dict[str, tuple[Any, ...]]:
    """Every file and link under root with its content, to compare trees."""
    found: dict[str, tuple[Any, ...]] = {}
    for folder, folders, files in os.walk(root):
        if not git and ".git" in folders:
            folders.remove(".git")
        for path in (Path(folder, name) for name in folders + files):
            name = str(path.relative_to(root))
            if path.is_symlink():
                found[name] = ("link", os.readlink(path))
            elif path.is_file():
                found[name] = ("file", bool(path.stat().st_mode & 0o100), path.read_bytes())
    return found


def parents() -> dict[int, int]:
    """The parent of every process that has not ended."""
    found = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            state, parent = stat.read_text(errors="replace").rpartition(")")[2].split()[:2]
        except (OSError, ValueError):
            continue
        if state not in "ZX":
            found[int(stat.parent.name)] = int(parent)
    return found


def open_memory(pid: int, stack: contextlib.ExitStack) -> Callable[[], bytes]:
    """A process that hides itself later stays readable through what is opened now."""
    maps = stack.enter_context(open(f"/proc/{pid}/maps"))
    memory = stack.enter_context(open(f"/proc/{pid}/mem", "rb", buffering=0))

    def read() -> bytes:
        parts = []
        for line in maps.read().splitlines():
            start, end = (int(bound, 16) for bound in line.split()[0].split("-"))
            # Anything larger is a sanitizer's shadow.
            if line.split()[1].startswith("rw") and end - start < 200 << 20:
                parts.append(os.pread(memory.fileno(), end - start, start))
        return b"".join(parts)

    return read


def descendants(pid: int) -> dict[int, str]:
    """The names of a process and all below it, by id."""
    table, found, queue = parents(), {}, [pid]
    for each in queue:
        try:
            found[each] = Path(f"/proc/{each}/comm").read_text().strip()
        except OSError:
            continue
        queue += [child for child, parent in table.items() if parent == each]
    return found


def holder_of(path: Path) -> int | None:
    """A process that has the file open."""
    wanted = path.resolve()
    for pid in parents():
        with contextlib.suppress(OSError):
            for link in Path(f"/proc/{pid}/fd").iterdir():
                with contextlib.suppress(OSError):  # closed meanwhile
                    if link.readlink() == wanted:
                        return pid
    return None


def alive(pids: Any) -> set[int]:
    return set(pids) & set(parents())


class Cordon:
    """A user with a home, a cordon home, and a git project with one commit of README.md."""

    def __init__(self, root: Path) -> None:
        self.program = BUILD / "cordon"
        self.root = root
        self.home = root / "home"
        self.project = (Path(FOLDING, root.name) if FOLDING else root) / "project"
        self.cordon_home = root / "cordon"
        self.config = self.cordon_home / "config"
        self.data = self.cordon_home / "data"
        self.cache = self.cordon_home / "cache"
        self.workspaces = self.cordon_home / "state" / "workspaces"
        self.started: list[subprocess.Popen[Any]] = []
        self.env = {
            "HOME": str(self.home),
            "CORDON_HOME": str(self.cordon_home),
            "PATH": "/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "TERM": "xterm",
            "GIT_CONFIG_NOSYSTEM": "1",
        } | {name: os.environ[name] for name in SANITIZER_SETTINGS if name in os.environ}
        for folder in (self.home, self.project, self.config, self.cache):
            folder.mkdir(parents=True, exist_ok=True)
        self._share()
        (self.home / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.test\n")
        self.git("init", "-q", "-b", "main")
        self.commit({"README.md": "hello\n"})

    def _share(self) -> None:
        # Images are hard links, so a test may remove them. Templates are truly shared.
        for folder in (SHARED / "data", SHARED / "cache" / "templates"):
            folder.mkdir(parents=True, exist_ok=True)
        link_tree(SHARED / "data", self.data)
        (self.cache / "templates").symlink_to(SHARED / "cache" / "templates")

    def own_templates(self) -> None:
        """Starts with no template. Required before pruning, updating or damaging one."""
        (self.cache / "templates").unlink()

    def _options(self, options: dict[str, Any]) -> dict[str, Any]:
        """As for subprocess, except that env adds to the environment and text is the default."""
        defaults: dict[str, Any] = {
            "cwd": self.project,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "start_new_session": True,
        }
        if options.get("text", not isinstance(options.get("input"), bytes)):
            defaults |= {"text": True, "errors": "surrogateescape"}
        if "input" not in options:
            defaults["stdin"] = subprocess.DEVNULL
        return defaults | options | {"env": self.env | options.get("env", {})}

    def __call__(
        self, *args: Word, status: int | None = 0, **options: Any
    ) -> "subprocess.CompletedProcess[Any]":
        """Runs `cordon ARGS` and checks its exit status, unless that is None."""
        options.setdefault("timeout", PATIENCE)
        done = subprocess.run([self.program, *args], check=False, **self._options(options))
        assert status in (None, done.returncode), (done.returncode, done.stdout, done.stderr)
        return done

    def sh(self, script: str, *flags: Word, **options: Any) -> "subprocess.CompletedProcess[Any]":
        """`cordon run FLAGS -- sh -ec SCRIPT`"""
        return self("run", *flags, "--", "sh", "-ec", script, **options)

    def peak_memory(self, *args: Word, status: int = 0, **options: Any) -> int:
        """Runs `cordon ARGS`. Returns the most bytes resident in it, or in any job that it ran."""
        figure = self.root / "peak"
        command: list[Word] = ["time", "-qo", figure, "-f", "%M", self.program, *args]
        options = self._options({"stdout": subprocess.DEVNULL} | options)
        done = subprocess.run(command, check=False, **options)
        assert done.returncode == status, done.stderr
        return int(figure.read_text()) * 1024

    def json(self, *args: Word, **options: Any) -> Any:
        return json.loads(self(*args, "--json", **options).stdout)

    def start(self, *args: Word, **options: Any) -> "subprocess.Popen[Any]":
        """Starts `cordon ARGS`. It is killed, if still running, when the test ends."""
        self.started.append(subprocess.Popen([self.program, *args], **self._options(options)))
        return self.started[-1]

    def git(self, *args: Word, **options: Any) -> str:
        done = subprocess.run(["git", *args], check=False, **self._options(options))
        assert done.returncode == 0, done.stderr
        return str(done.stdout)

    def write(self, files: Mapping[str, str | bytes]) -> None:
        for name, content in files.items():
            path = self.project / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def read(self, name: str) -> str:
        return (self.project / name).read_text()

    def commit(self, files: Mapping[str, str | bytes]) -> None:
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "Change files")

    def configure(self, text: str) -> None:
        (self.config / "config.yaml").write_text(text)

    def close(self) -> None:
        for process in self.started:
            process.kill()
            process.wait()
        for workspace in self.workspaces.glob("*"):
            self("rm", "--yes", workspace.name, status=None, cwd=self.root)
        for folder in {self.root, self.project.parent}:
            shutil.rmtree(folder, ignore_errors=True)


@contextlib.contextmanager
def scratch_user() -> Iterator[Cordon]:
    # Beside the shared images, so that hard links to them work.
    (SHARED.parent / "tmp").mkdir(exist_ok=True)
    user = Cordon(Path(tempfile.mkdtemp(dir=SHARED.parent / "tmp", prefix="")))
    try:
        yield user
    finally:
        user.close()


def link_tree(source: Path, target: Path) -> None:
    """Hard-links large files, which never change, and copies small ones, such as locks."""

    def link(old: str, new: str) -> None:
        try:
            (os.link if os.path.getsize(old) > 4096 else shutil.copy2)(old, new)
        except FileNotFoundError:
            pass  # a draft that its builder has since renamed

    unfinished = shutil.ignore_patterns("incoming")
    shutil.copytree(source, target, symlinks=True, ignore=unfinished, copy_function=link)
