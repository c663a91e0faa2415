"""The distribution's Slurm on loopback, as an ordinary user, with nodes that can be switched off."""

import contextlib
import getpass
import socket
import subprocess
from collections.abc import Iterator
from pathlib import Path

from harness import TOOLS, wait_for

USR = TOOLS / "slurm/usr"
NODES = ("node1", "node2")

SETTINGS = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmUser={user}
SlurmdUser={user}
# With IPv4 alone, Slurm resolves nothing on a host whose only address is 127.0.0.1.
CommunicationParameters=EnableIPv6
AuthType=auth/none
CredType=cred/none
AuthInfo=cred_expire=5
PluginDir={plugins}
PlugStackConfig=/dev/null
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
SlurmdParameters=config_overrides
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=sched_interval=1,batch_sched_delay=0
MaxArraySize={array_size}
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/%n
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/%n.pid
JobCompType=jobcomp/filetxt
JobCompLoc={folder}/jobs.log
TaskProlog={folder}/prolog
NodeName=node1 NodeHostname={host} NodeAddr=127.0.0.1 Port={ports[1]} CPUs=1 RealMemory=8000
NodeName=node2 NodeHostname={host} NodeAddr=127.0.0.1 Port={ports[2]} CPUs=1 RealMemory=8000
PartitionName=closed Nodes=ALL Default=YES State=INACTIVE
PartitionName=open Nodes=ALL
"""

PROLOG = """#!/bin/sh
echo "export CORDON_HOST=$SLURMD_NODENAME"
echo "export TMPDIR={disks}/$SLURMD_NODENAME"
"""


def free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as stack:
        servers = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [server.getsockname()[1] for server in servers]


class Cluster:
    """All that Slurm stores is in `folder`, and each node has its own folder in `disks`."""

    def __init__(self, folder: Path, disks: Path, array_size: int) -> None:
        self.folder = folder
        self.daemons: dict[str, subprocess.Popen[bytes]] = {}
        [plugins] = USR.glob("lib/*/slurm-wlm")
        self.env = {
            "PATH": f"{USR}/bin:/usr/bin:/bin",
            "LD_LIBRARY_PATH": f"{plugins}:{plugins.parent}",
            "SLURM_CONF": str(folder / "slurm.conf"),
        }
        for each in (folder / "state", *(top / node for top in (folder, disks) for node in NODES)):
            each.mkdir(parents=True)
        (folder / "prolog").write_text(PROLOG.format(disks=disks))
        (folder / "prolog").chmod(0o755)
        facts = {"host": "localhost", "user": getpass.getuser(), "ports": free_ports(3)}
        settings = SETTINGS.format(folder=folder, plugins=plugins, array_size=array_size, **facts)
        (folder / "slurm.conf").write_text(settings)

    def start(self, name: str, *command: str | Path) -> None:
        """In a process namespace, so that its end is the end of all that it started."""
        alone = ["unshare", "--map-current-user", "--pid", "--kill-child", "--mount-proc"]
        with open(self.folder / f"{name}.log", "w") as log:
            self.daemons[name] = subprocess.Popen(
                [*alone, *command], env=self.env, stdout=log, stderr=log, cwd=self.folder
            )

    def __call__(self, *command: str) -> str:
        done = subprocess.run(command, env=self.env, capture_output=True, text=True, check=False)
        assert done.returncode == 0, (done.stderr, (self.folder / "controller.log").read_text())
        return done.stdout

    def switch_off(self, name: str) -> None:
        self.daemons[name].kill()
        self.daemons[name].wait()

    def stored(self) -> bytes:
        parts = []
        for path in self.folder.rglob("*"):
            with contextlib.suppress(OSError):  # a folder, a socket, or gone meanwhile
                parts.append(path.read_bytes())
        return b"\n".join(parts)


def daemon(name: str) -> Path:
    """Debian 12 adds "-wlm" to these."""
    return next(USR.glob(f"sbin/{name}*"))


@contextlib.contextmanager
def cluster(folder: Path, disks: Path, array_size: int) -> Iterator[Cluster]:
    slurm = Cluster(folder, disks, array_size)
    try:
        slurm.start("controller", daemon("slurmctld"), "-D", "-i")
        for node in NODES:
            slurm.start(node, daemon("slurmd"), "-D", "-N", node, "-d", daemon("slurmstepd"))
        idle = ("sinfo", "-h", "-p", "open", "-t", "idle", "-o", "%D")
        wait_for(lambda: slurm(*idle).strip() == str(len(NODES)), "Slurm's nodes", limit=60)
        yield slurm
    finally:
        for name in slurm.daemons:
            slurm.switch_off(name)
