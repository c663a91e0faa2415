"""The soak's kinds of work. Each uses cordon as a script would, and goes on after a failure.

Both sides only add markers (see markers.py). One of the guest's is due once the guest has synced
it and said so; one of the host's, once it is written.
"""

import contextlib
import gzip
import http.client
import json
import os
import re
import shlex
import signal
import subprocess
import tempfile
import threading
import time

import oci
from harness import PATIENCE, snapshot, wait_for
from markers import MARKER
from servers import HttpServer
from serving import Server
from soak_faults import family

FILES = {name: f"{name}\n" for name in ("guests", "src/guests", "hosts", "both", "untouched")}
FILLING = 30000  # lines of a large file

# {f} is a file of the project, {n} a new name, {m} a new marker.
EDITS = [
    "echo {m} >> {f}",
    "echo {m} >> {f}",
    "echo {m} > {n}",
    "mkdir {n} && echo {m} > {n}/x",
    f"(seq {FILLING}; echo {{m}}) > {{n}}",
]
COMMIT = "echo {m} > {n} && git add -A && git commit -qm work"
DUE = re.compile(r"synced (m[0-9a-f]{16})\r?\n")
SENT = (-signal.SIGKILL, -signal.SIGTERM, -signal.SIGHUP)


class Work:
    lasting = False

    def __init__(self, cordon, rng, name):
        self.cordon, self.rng, self.name = cordon, rng, name
        self.due, self.mine, self.log = set(), set(), []
        self.live = False
        self.struck = self.met_fault = False  # the first only until the work is done
        # Held by a fault while it strikes, and by the user's own git, which is not on trial.
        self.peace = threading.Lock()

    def marker(self):
        return f"m{self.rng.getrandbits(64):016x}"

    def script(self, commits=0.2, pause=0):
        lines = []
        for _ in range(self.rng.randrange(2, 7)):
            edit = COMMIT if self.rng.random() < commits else self.rng.choice(EDITS)
            marker, file = self.marker(), self.rng.choice(["guests", "src/guests", "both"])
            lines += [edit.format(m=marker, f=file, n=f"n{marker[1:7]}"), "sync"]
            lines += [f"echo synced {marker}"] + [f"sleep {pause}"] * (pause > 0)
        return ["sh", "-ec", "\n".join(lines)]

    def own(self, name):
        marker = self.marker()
        with contextlib.suppress(OSError):  # a full disk
            with (self.cordon.project / name).open("a") as file:
                print(marker, file=file)
            self.mine.add(marker)

    @contextlib.contextmanager
    def running(self, *args, refusals=(), **options):
        """Runs cordon during the block. Only a fault may make it fail, and nothing may crash it."""
        with tempfile.TemporaryFile("w+", errors="replace", dir=self.cordon.root) as said:
            process = self.cordon.start(*args, **{"stdout": said, "stderr": said} | options)
            yield process
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(PATIENCE)
            said.seek(0)
            self.note(f"$ cordon {' '.join(map(str, args))}\n{said.read()}[{process.returncode}]")
        status = process.returncode
        assert status is not None, "cordon hung"
        assert status >= 0 or status in SENT, "cordon crashed"
        with self.peace:
            assert status in (0, *refusals) or self.struck, "cordon failed without a fault"

    def note(self, text):
        self.log.append(text)
        self.due |= set(DUE.findall(text.replace("echo synced", "")))

    def step(self, *args, **options):
        with self.running(*args, **options) as process:
            pass
        return process.returncode == 0

    def run(self, *flags, **options):
        return self.step("run", "--name", self.name, *flags, "--", *self.script(), **options)

    def exec(self, name=None):
        return self.step("exec", name or self.name, "--", *self.script())

    def in_work_tree(self):
        files = snapshot(self.cordon.project).values()
        return set(MARKER.findall(b" ".join(file[-1] for file in files).decode()))

    def check_project(self):
        """Only whole lines that somebody wrote, in files that somebody made."""
        files = snapshot(self.cordon.project)
        assert set(FILES) <= set(files), "a file of the project has gone"
        assert files["untouched"][-1] == b"untouched\n", "a file that nobody wrote has changed"
        for path, (_, _, content) in files.items():
            assert path in FILES or re.fullmatch(r"n[0-9a-f]{6}(/x)?", path), f"stray file {path}"
            assert content.startswith(FILES.get(path, "").encode()), f"{path} is damaged"
        assert self.mine <= self.in_work_tree(), "the user's work is lost"
        self.cordon.git("fsck", "--strict")
        locks = list((self.cordon.project / ".git").rglob("*.lock"))
        assert not locks, f"git is left locked: {locks}"

    def end_fault(self):
        """From here on, every command must work."""
        self.met_fault, self.struck = self.struck, False
        self.log.append("(the work is over)")

    def settle(self):
        """Waits for whatever should end by itself."""
        if self.lasting:
            self.step("stop", self.name, refusals=[125])
        with contextlib.suppress(AssertionError):
            wait_for(lambda: not family(), limit=60)
        assert not family(), f"orphans: {family()}"

    def recover(self):
        """Gets the work into the project as a user would, now that the fault is over."""
        self.step("ls")  # any command finishes or takes back an interrupted apply
        self.check_project()
        arrived = self.due & self.in_work_tree()
        assert self.live or arrived in (set(), self.due), "the work is partly applied"

        if (self.cordon.workspaces / self.name / "workspace.json").exists():
            self.step("apply", self.name, "--markers", "--approve", "*", refusals=[1])
        lost = self.due - self.in_work_tree()
        assert not lost, f"the guest's work is lost: {lost}"
        self.check_project()
        # A client that is killed before its machine starts leaves that folder empty, for `prune`.
        disks = list(self.cordon.workspaces.glob("*/machine/*"))
        assert self.lasting or not disks, f"a disk is left though its work is kept: {disks}"


class Run(Work):
    def do(self):
        self.own("hosts")
        if self.rng.random() < 0.5:
            self.run("--apply")
        else:
            self.run()
            self.step("diff", self.name)
            self.step("apply", self.name)
        if self.rng.random() < 0.5:
            self.step("undo")


class Terminal(Work):
    def do(self):
        screen, line = os.openpty()
        with open(screen, "rb", buffering=0) as shown:
            with open(line, "wb") as terminal:
                self.run("--apply", stdout=terminal)
            with contextlib.suppress(OSError):  # nothing was shown
                self.note(shown.read(4096).decode())


class Merge(Work):
    def do(self):
        self.step("run", "--name", self.name, "--", *self.script(commits=0.7))
        self.own("hosts")
        if self.rng.random() < 0.6:
            with self.peace:
                if not self.struck:
                    self.cordon.git("commit", "-qam", "Move on")
        self.own("hosts")
        self.step("apply", self.name, "--merge", refusals=[125])  # it may have no commit
        if self.rng.random() < 0.5 and self.step("undo", refusals=[125]):
            self.step("apply", self.name, "--merge")


class Live(Work):
    def do(self):
        self.live = True
        with self.running("run", "--name", self.name, "--live", "--", *self.script(pause=0.2)):
            for _ in range(6):
                time.sleep(self.rng.random() * 0.6)
                self.own(self.rng.choice(["hosts", "hosts", "both"]))


class Hibernate(Work):
    lasting = True

    def do(self):
        self.live = self.rng.random() < 0.3
        self.step("create", self.name, *["--live"] * self.live)
        for _ in range(self.rng.randrange(1, 3)):
            self.exec()
            self.step("stop", self.name)
            self.own("hosts")
            self.step("start", self.name)
        self.step("sync", self.name, refusals=[1, 125] * self.live)
        self.exec()


class Snapshot(Work):
    lasting = True

    def do(self):
        self.step("create", self.name)
        self.exec()
        saved, then = self.step("snapshot", self.name, "saved"), set(self.due)
        self.exec()
        if self.rng.random() < 0.5:
            self.step("fork", self.name, f"{self.name}-fork")
            self.step("rm", "--yes", f"{self.name}-fork")
        elif saved:
            self.due = then  # asking to go back gives up the rest
            self.step("rollback", self.name, "saved")

    def settle(self):
        self.step("stop", f"{self.name}-fork", refusals=[125])
        super().settle()


class Model(Work):
    def do(self):
        def answer(request):
            time.sleep(0.1)  # so that the probe can be caught
            known = request.path == "/v1/models"
            request.reply_json({"data": [{"id": "tiny"}]} if known else {}, 200 if known else 404)

        with HttpServer(answer) as server:
            self.run("--local-model", "tiny", "--model-server", server.url)


class Import(Work):
    def do(self):
        layer = oci.tar([oci.entry("bin/"), oci.entry("bin/large", bytes(32 << 20))])
        archive = self.cordon.root / "image.tar.gz"
        archive.write_bytes(gzip.compress(oci.archive(oci.docker_save([layer], "soak:1")), 1))
        self.step("image", "import", archive, "--name", self.name)
        self.run()

    def recover(self):
        super().recover()
        self.step("image", "rm", self.name, refusals=[125])


class Serve(Work):
    """Its markers stay in the sandboxes, where a new server must find them."""

    def __init__(self, *args):
        super().__init__(*args)
        self.server, self.kept = None, {}

    def attempt(self, what, action):
        """Returns None if it fails, which only a fault may cause."""
        try:
            self.log.append(what)
            return action()
        except TimeoutError:
            raise AssertionError("the server hung") from None
        except (
            AssertionError,
            OSError,
            http.client.HTTPException,
            LookupError,
            ValueError,
        ) as error:
            self.log.append(repr(error))
            with self.peace:
                assert self.struck, "the server failed without a fault"

    def restart(self):
        self.stop_server()
        self.server = self.attempt("serve", lambda: Server(self.cordon))

    def stop_server(self):
        if self.server:
            self.server.process.terminate()
            said = self.server.process.communicate(timeout=PATIENCE)[1]
            self.log.append(said)
            assert self.server.process.returncode in (0, *SENT), "the server crashed"
        self.server = None

    def ask(self, method, path, body=None):
        def request():
            with self.server.open(method, path, body) as response:
                answer = response.read()
            assert response.status < 300, answer
            return json.loads(answer or "{}")

        return self.attempt(f"{method} {path}", request) if self.server else None

    def write_in(self, sandbox):
        script = f"mkdir -p src; {shlex.join(self.script(commits=0))}"
        if self.server and (said := self.attempt(script, lambda: self.server.sh(sandbox, script))):
            self.kept.setdefault(sandbox, set()).update(DUE.findall(said))

    def connect(self, sandbox):
        return self.ask("POST", f"/v2/sandboxes/{sandbox}/connect", {"timeout": 3600})

    def do(self):
        self.restart()
        if not (made := self.ask("POST", "/v2/sandboxes", {"timeout": 3600})):
            return
        sandbox = made["sandboxID"]
        self.write_in(sandbox)
        for change in self.rng.sample(["pause", "fork", "restart"], 2):
            if change == "restart":
                self.restart()
            else:
                self.ask("POST", f"/sandboxes/{sandbox}/{change}", {})
            self.connect(sandbox)
            self.write_in(sandbox)

    def notes(self):
        return list(self.cordon.workspaces.parent.glob("serve/*/sandboxes/*.json"))

    def settle(self):
        """A kill is the end of a sandbox, so its markers are sought here."""
        if self.server or self.kept or self.notes():
            self.restart()
            for sandbox, due in self.kept.items():
                self.connect(sandbox)
                found = self.server.sh(sandbox, "grep -rho 'm[0-9a-f]*' guests src both n* || :")
                assert due <= set(found.split()), "the guest's work is lost"
            self.kept.clear()
            for sandbox in self.server.listed():
                self.ask("DELETE", f"/sandboxes/{sandbox}")
            wait_for(lambda: not self.notes(), "half-made sandboxes to go", 60)
            self.stop_server()
        super().settle()


WORKS = {
    kind.__name__.lower(): kind
    for kind in (Run, Terminal, Merge, Live, Hibernate, Snapshot, Model, Import, Serve)
}
