"""A cluster's directory and its processes. DIR/state.json lets any later process find them."""

import contextlib
import fcntl
import json
import os
import signal
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TypedDict

from . import ClusterError, jars
from .client import Call

QUICK_START = "-XX:TieredStopAtLevel=1"
DFS = (QUICK_START, "org.apache.hadoop.fs.FsShell")


class Daemon(TypedDict):
    pid: int
    user: str
    command: list[str]


class Extras(TypedDict, total=False):
    active: str
    brief: bool
    standalone: bool
    zone: bool
    s3a: bool


class State(Extras):
    version: str
    kerberos: bool
    ports: dict[str, int]
    daemons: dict[str, Daemon]


class Cluster:
    def __init__(self, directory: Path, state: State) -> None:
        self.dir = directory.resolve()
        self.conf = self.dir / "conf"
        self.state = state
        self.children: dict[str, subprocess.Popen[bytes]] = {}

    @staticmethod
    def open(directory: Path) -> "Cluster":
        try:
            return Cluster(directory, json.loads((directory / "state.json").read_text()))
        except FileNotFoundError:
            raise ClusterError(f"{directory} holds no cluster; start one with `hbase-cluster up`") from None

    @staticmethod
    def open_running(directory: Path) -> "Cluster":
        """Java's clients would retry a stopped cluster for minutes."""
        cluster = Cluster.open(directory)
        if not any(map(cluster.is_running, cluster.state["daemons"])):
            raise ClusterError(f"the cluster in {directory} is not running")
        if "client" not in cluster.state["ports"]:
            raise ClusterError(f"the cluster in {directory} has no Java client: run `down`, and start a new one")
        return cluster

    @staticmethod
    @contextlib.contextmanager
    def alone(directory: Path) -> Iterator["Cluster"]:
        """For changes. Of two at once, one would overwrite the other's record of a process, which then never stops."""
        with (Cluster.open(directory).dir / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield Cluster.open(directory)

    def named(self, kind: str) -> list[str]:
        """The daemons of a kind, such as datanode1 and datanode2."""
        return [name for name in self.state["ports"] if name.rstrip("0123456789") == kind]

    def env(self, user: str = "etl") -> dict[str, str]:
        env = {"HADOOP_CONF_DIR": str(self.conf), "HBASE_CONF_DIR": str(self.conf)}
        if self.state["kerberos"]:
            return env | {"KRB5_CONFIG": f"{self.conf}/krb5.conf", "KRB5CCNAME": f"FILE:{self.dir}/{user}.ticket"}
        return env | {"HADOOP_USER_NAME": user}

    def java(self, *args: str) -> list[str]:
        """The command line that runs a class with this cluster's jars and settings."""
        wanted = [name for name in jars.ADD_ONS if self.state.get(name)]
        classpath = [str(self.conf), jars.classpath(self.state["version"]), *map(jars.add_on, wanted)]
        return [
            *jars.jvm(self.state["version"]),
            "-Djava.net.preferIPv4Stack=true",
            f"-Djava.security.krb5.conf={self.conf}/krb5.conf",
            f"-Djava.io.tmpdir={self.dir}/tmp",
            "-cp",
            ":".join(classpath),
            *args,
        ]

    def call(self, program: str, user: str, *args: str) -> Call:
        return Call(self.state["ports"]["client"], program, user, args)

    def admin(self, *args: str) -> str:
        return self.call("admin", "etl", *args).output()

    def dfs(self, *args: str) -> str:
        return self.call("dfs", "etl", *args).output()

    def log(self, name: str) -> Path:
        return self.dir / "logs" / f"{name}.log"

    def start(self, name: str, user: str, command: list[str]) -> None:
        with self.log(name).open("ab") as log:
            self.children[name] = subprocess.Popen(
                command,
                env=os.environ | self.env(user),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.state["daemons"][name] = {"pid": self.children[name].pid, "user": user, "command": command}
        self.save()

    def forget(self, name: str) -> None:
        del self.children[name], self.state["daemons"][name]
        self.save()

    def save(self) -> None:
        unfinished = self.dir / "state.json.new"
        unfinished.write_text(json.dumps(self.state))
        unfinished.rename(self.dir / "state.json")

    def is_running(self, name: str) -> bool:
        if name in self.children:
            return self.children[name].poll() is None
        try:
            environment = Path(f"/proc/{self.state['daemons'][name]['pid']}/environ").read_bytes()
        except OSError:
            return False
        # The id may have passed to another process.
        return f"HBASE_CONF_DIR={self.conf}".encode() in environment.split(b"\0")

    def kill(self, *names: str) -> None:
        for name in filter(self.is_running, names):
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.state["daemons"][name]["pid"], signal.SIGKILL)
        deadline = time.monotonic() + 30
        while survivors := list(filter(self.is_running, names)):
            if time.monotonic() > deadline:
                raise ClusterError(f"{', '.join(survivors)} did not stop")
            time.sleep(0.05)

    def down(self) -> None:
        self.kill(*self.state["daemons"])
