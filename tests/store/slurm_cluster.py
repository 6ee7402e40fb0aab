"""A private one-node Slurm on the loopback interface, with a munge of its own."""

import contextlib
import getpass
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from store.store_support import wait_for

SEARCH_PATH = os.environ["PATH"] + ":/usr/sbin"
HOST = socket.gethostname().split(".")[0]

CONFIGURATION = """
ClusterName=trellis
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
SlurmdParameters=config_overrides
ReturnToService=2
MaxArraySize=2
NodeName={host} NodeAddr=127.0.0.1 CPUs=4
PartitionName=test Nodes={host} Default=YES State=UP
"""


def obstacle():
    """Why the cluster cannot start here, if it cannot."""
    for program in ["munged", "slurmctld", "slurmd", "sbatch"]:
        if not shutil.which(program, path=SEARCH_PATH):
            return f"{program} is not installed (Debian: munge slurmctld slurmd slurm-client)"
    # Slurm's daemons listen on the address of the host's name.
    with contextlib.suppress(OSError):
        if socket.gethostbyname(socket.gethostname()) == "127.0.0.1":
            return None
    return "this host's name does not resolve to 127.0.0.1, so Slurm would not stay on loopback"


def free_ports():
    with socket.socket() as one, socket.socket() as other:
        for each in (one, other):
            each.bind(("127.0.0.1", 0))
        return one.getsockname()[1], other.getsockname()[1]


class Cluster:
    def __init__(self, folder):
        self.environment = {"SLURM_CONF": str(folder / "slurm.conf"), "PATH": SEARCH_PATH}

    def __call__(self, *words):
        return subprocess.run(
            words, env=self.environment, capture_output=True, text=True, check=False
        ).stdout

    def wait_until_idle(self):
        wait_for(lambda: not self("squeue", "--noheader"), pause=0.1)


@contextlib.contextmanager
def running_cluster():
    with contextlib.ExitStack() as stack:
        # A short name, since that of a socket is limited.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm")))
        folder.chmod(0o755)
        cluster = Cluster(folder)
        (folder / "slurm.conf").write_text(
            CONFIGURATION.format(
                host=HOST, user=getpass.getuser(), folder=folder, ports=free_ports()
            )
        )
        (folder / "munge.key").touch(0o600)
        (folder / "munge.key").write_bytes(os.urandom(64))

        def daemon(*words):  # what they log shows if the test fails
            process = stack.enter_context(subprocess.Popen(words, env=cluster.environment))
            stack.callback(process.terminate)

        files = {"socket": "socket", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
        daemon("munged", "--foreground", *(f"--{o}={folder}/munge.{e}" for o, e in files.items()))
        wait_for((folder / "munge.socket").exists, seconds=10)
        daemon("slurmctld", "-D")
        daemon("slurmd", "-D", "-N", HOST)
        wait_for(lambda: cluster("sinfo", "--noheader", "--format=%T") == "idle\n", 30, 0.1)
        stack.callback(cluster.wait_until_idle)
        stack.callback(cluster, "scancel", "--partition=test")
        yield cluster
