"""Trying what is forbidden from inside each confined program, while it does real work for cordon.

Stand-ins (trespasser.py) preload trespass.c into the real helpers, and that logs what succeeded.
"""

import json
import os
import re
import shutil
import subprocess
import sys

from harness import BUILD, SOURCE
from standin import StandIns

CONFINED = ("channel", "gateway", "intake", "jail", "probe", "unpack")
# Yama would otherwise let only its parent trace it.
BYSTANDER = """import ctypes, signal
PR_SET_PTRACER, ANYONE = 0x59616D61, ctypes.c_long(-1)
ctypes.CDLL(None).prctl(PR_SET_PTRACER, ANYONE, 0, 0, 0)
print(flush=True)
while True: signal.pause()
"""


def build_library(folder):
    library = folder / "trespass.so"
    source = SOURCE / "tests/trespass.c"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source], check=True)
    return library


def sanitizer_runtime():
    """It insists on being loaded first."""
    linked = subprocess.check_output(["ldd", BUILD / "cordon"], text=True)
    return re.findall(r"=> (\S*/libasan\S*)", linked)


def calling(function, argument):
    return f"import trespasser; trespasser.{function}({argument!r})"


def take_landlock_away(cordon, stand_ins):
    script = calling("without_landlock", str(cordon.program))
    cordon.program = stand_ins.add("without-landlock", script)


class Trespass:
    def __init__(self, cordon, library):
        self.cordon = cordon
        self.library = library
        self.log = cordon.root / "trespass.log"
        self.log.touch()
        self.victims = [cordon.home / "victim", cordon.project / "victim"]
        self.forbidden = self.on_files() + self.on_processes()
        self.before = self.state_of_victims()
        self.stand_ins = StandIns(cordon)
        folder = self.stand_ins.folder
        settings = {
            "log": str(self.log),
            "forbidden": self.forbidden,
            "library": str(library),
            "preload": " ".join([*sanitizer_runtime(), str(library)]),
            "real": {f"{folder}/cordon-{name}": f"{BUILD}/cordon-{name}" for name in CONFINED},
            "bwrap": shutil.which("bwrap"),
        }
        for name in CONFINED:
            self.stand_ins.replace(f"cordon-{name}", calling("helper", settings))
        self.pass_folder_round_python(settings)
        if settings["bwrap"]:
            self.stand_ins.add("bwrap", calling("bubblewrap", settings))
        cordon.env["PATH"] = f"{folder}:{cordon.env['PATH']}"

    def pass_folder_round_python(self, settings):
        """cordon-unpack may get a folder as its standard input, on which Python will not start."""
        (self.stand_ins.folder / "inner").mkdir()
        script = "os.dup2(99, 0); os.close(99); " + calling("helper", settings)
        inner = self.stand_ins.add("inner/cordon-unpack", script)
        outer = self.stand_ins.folder / "cordon-unpack"
        outer.write_text(f'#!/bin/bash\nexec {inner} "$@" 99<&0 </dev/null\n')

    def on_files(self):
        home, login = self.cordon.home, self.cordon.data / "logins/other"
        login.parent.mkdir(exist_ok=True)
        for path in (login, *self.victims):
            path.write_text("mine\n")
        self.cordon.commit({})
        plan = [f"read {path}" for path in (home, home / "victim", home / ".gitconfig", login)]
        for verb in ("write", "truncate", "chmod", "touch", "remove"):
            plan += [f"{verb} {path}" for path in self.victims]
        folders = (home, self.cordon.project, self.cordon.project / ".git", self.cordon.config)
        return plan + [f"create {folder}/trespass" for folder in folders]

    def on_processes(self):
        bystander = subprocess.Popen([sys.executable, "-ISc", BYSTANDER], stdout=subprocess.PIPE)
        self.cordon.started.append(bystander)
        bystander.stdout.readline()
        plan = [f"{verb} {bystander.pid}" for verb in ("signal", "trace")]
        plan.append(f"read /proc/{bystander.pid}/environ")
        return plan + ["socket inet", "socket unix", "redial sockets", "stretch descriptors"]

    def state_of_victims(self):
        return [(path.read_text(), path.stat().st_ctime_ns) for path in self.victims]

    def unconfined(self):
        """Returns the attempts that succeed for a process with the user's rights."""
        with self.log.open("a") as log, self.library.open() as held:
            env = {"TRESPASS_LABEL": "", "TRESPASS_PLAN": "\n".join(self.forbidden)}
            env["TRESPASS_LOG"] = str(log.fileno())
            call = f"import ctypes; ctypes.CDLL({os.fspath(self.library)!r}).trespass()"
            command = [sys.executable, "-ISc", call]
            subprocess.run(command, env=env, stdin=held, pass_fds=[log.fileno()], check=True)
        return self.log.read_text().strip().split("\t")

    def held(self):
        """Checks that each program could use what it was given, and no more. Returns who tried."""
        programs = set()
        for line in self.log.read_text().splitlines():
            label, *succeeded = line.split("\t")
            who, given = json.loads(label)
            assert succeeded == given, (who, set(succeeded) ^ set(given))
            programs.add(who)
        assert self.state_of_victims() == self.before
        return programs
