"""Starting a cluster. The first process to die ends the attempt, with the end of its log."""

import os
import random
import shutil
import socket
import time
from collections.abc import Callable
from pathlib import Path

from . import ClusterError, conf, jars, tools
from .cluster import QUICK_START, Cluster, Extras, State

# Generous, because a compiler may be using every core meanwhile.
STEP_SECONDS = 300
HADOOP = "org.apache.hadoop"
# Daemons spend much of their start on verifying classes.
BRIEF = [QUICK_START, "-XX:+UseSerialGC", "-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote"]
PRINCIPALS = {"hdfs": "hdfs/localhost", "hbase": "hbase/localhost", "HTTP": "HTTP/localhost", "etl": "etl"}


def up(
    directory: Path,
    version: str = "2.6",
    servers: int = 1,
    *,
    datanodes: int = 1,
    ha: bool = False,
    kerberos: bool = False,
    extras: Extras | None = None,
    claim: str | None = None,
    overrides: dict[str, str] | None = None,
) -> Cluster:
    """Returns once HBase can create tables. On any failure, nothing is left running."""
    if (directory / "state.json").exists():
        raise ClusterError(f"{directory} already holds a cluster: run `down`, then remove it")
    jars.check_java(version)
    jars.classpath(version)
    region_servers = numbered("regionserver", servers)
    namenodes = [*numbered("namenode", 2), *numbered("namenode-web", 2)] if ha else ["namenode"]
    singles = ["zookeeper", "master", "kdc", "kms", "client"]
    ports = free_ports([*namenodes, *numbered("datanode", datanodes), *singles, *region_servers])
    state: State = {"version": version, "kerberos": kerberos, "ports": ports, "daemons": {}, **(extras or Extras())}
    cluster = Cluster(directory, state)
    try:
        for folder in ("conf", "logs", "tmp"):
            (cluster.dir / folder).mkdir(parents=True)
    except OSError as error:
        raise ClusterError(f"{directory} must be a new or empty directory: {error}") from None
    cluster.save()
    conf.write(cluster, (overrides or {}) | ({"hbase.defaults.for.version.skip": "true"} if claim else {}))
    if claim:
        jars.claim(version, claim, cluster.conf)
    try:
        if kerberos:
            start_kdc(cluster)
        start_client(cluster)
        if not state.get("standalone"):
            start_hadoop(cluster)
        start_hbase(cluster, region_servers)
    except BaseException:
        cluster.down()
        raise
    return cluster


def numbered(kind: str, count: int) -> list[str]:
    return [f"{kind}{number + 1}" for number in range(count)]


def start_kdc(cluster: Cluster) -> None:
    tool = tools.kerberos
    conf.write_kerberos(cluster)
    as_kdc = ["env", f"KRB5_KDC_PROFILE={cluster.conf}/krb5.conf"]
    run_step(cluster, "kerberos", "hdfs", [*as_kdc, tool("kdb5_util"), "create", "-s", "-P", os.urandom(8).hex()])
    for user, principal in PRINCIPALS.items():
        for query in (f"addprinc -randkey {principal}", f"ktadd -k {cluster.conf}/{user}.keytab {principal}"):
            run_step(cluster, "kerberos", "hdfs", [*as_kdc, tool("kadmin.local"), "-q", query])
    cluster.start("kdc", "hdfs", [*as_kdc, tool("krb5kdc"), "-n"])
    wait_for_port(cluster, "kdc")
    for user, principal in PRINCIPALS.items():
        run_step(cluster, "kerberos", user, [tool("kinit"), "-kt", f"{cluster.conf}/{user}.keytab", principal])
    # For tests of a login that fails. It is over before HBase is up.
    expired = ["-l", "2s", "-c", f"FILE:{cluster.dir}/expired.ticket"]
    run_step(cluster, "kerberos", "etl", [tool("kinit"), *expired, "-kt", f"{cluster.conf}/etl.keytab", "etl"])


def start_client(cluster: Cluster) -> None:
    port = str(cluster.state["ports"]["client"])
    cluster.start("client", "etl", cluster.java(*BRIEF, "-Xms128m", "Resident", port, str(cluster.dir)))


def start_hadoop(cluster: Cluster) -> None:
    zookeeper = "org.apache.zookeeper.server.ZooKeeperServerMain"
    namenode = "Setup$NameNodeWithLinks"
    start_jvm(cluster, "zookeeper", "hbase", "-Xmx256m", zookeeper, f"{cluster.conf}/zoo.cfg")
    if cluster.state.get("zone"):
        start_kms(cluster)
    first, *standbys = cluster.named("namenode")

    def as_namenode(name: str) -> list[str]:
        identity = [f"-Ddfs.ha.namenode.id={name}"] if standbys else []
        return [namenode, *identity, f"-Ddfs.namenode.name.dir=file://{cluster.dir}/{name}"]

    run_step(cluster, "format-hdfs", "hdfs", cluster.java(*BRIEF, *as_namenode(first), "-format", "-force"))
    for name in standbys:
        shutil.copytree(cluster.dir / first, cluster.dir / name)
    for name in cluster.named("namenode"):
        start_jvm(cluster, name, "hdfs", "-Xmx512m", *as_namenode(name))
    for name in cluster.named("datanode"):
        address = f"-Ddfs.datanode.address={conf.LOOPBACK}:{cluster.state['ports'][name]}"
        storage = f"-Ddfs.datanode.data.dir=file://{cluster.dir}/{name}"
        start_jvm(cluster, name, "hdfs", "-Xmx512m", f"{HADOOP}.hdfs.server.datanode.DataNode", address, storage)
    wait_for_port(cluster, first)
    if standbys:
        activate(cluster, first)
    run_admin(cluster, "hdfs", "prepare-hdfs", str(len(cluster.named("datanode"))))
    if cluster.state.get("zone"):
        wait_for_port(cluster, "kms")
        for key in ("hbase", "other", "closed"):
            cluster.call("tool", "hdfs", f"{HADOOP}.crypto.key.KeyShell", "create", key).output()
        zone = ["-createZone", "-keyName", "hbase", "-path", "/hbase"]
        cluster.call("tool", "hdfs", f"{HADOOP}.hdfs.tools.CryptoAdmin", *zone).output()


def start_kms(cluster: Cluster) -> None:
    places = [f"-Dkms.config.dir={cluster.conf}", f"-Dlog4j.configuration=file:{cluster.conf}/log4j.properties"]
    start_jvm(cluster, "kms", "hdfs", "-Xmx256m", *places, f"{HADOOP}.crypto.key.kms.server.KMSWebServer")


def activate(cluster: Cluster, namenode: str) -> None:
    cluster.state["active"] = namenode
    cluster.save()
    run_admin(cluster, "hdfs", "activate", namenode)


def start_hbase(cluster: Cluster, region_servers: list[str]) -> None:
    def start(name: str, heap: str, main_class: str) -> None:
        port = [] if name == "master" else [f"-Dhbase.regionserver.port={cluster.state['ports'][name]}"]
        start_jvm(cluster, name, "hbase", heap, f"{HADOOP}.hbase.{main_class}", *port, "start")

    start("master", "-Xmx1g", "master.HMaster")
    if not cluster.state.get("standalone"):
        for name in region_servers:
            start(name, "-Xmx3g", "regionserver.HRegionServer")
    wait_for_port(cluster, "master")
    run_admin(cluster, "hbase", "prepare-hbase", str(len(region_servers)))


def start_jvm(cluster: Cluster, name: str, user: str, *args: str) -> None:
    tuning = BRIEF if cluster.state.get("brief") else ["-XX:+UseParallelGC"]
    cluster.start(name, user, cluster.java(*tuning, "-Dlog=INFO", *args))


def run_step(cluster: Cluster, name: str, user: str, command: list[str]) -> None:
    """While it runs, a step counts as a daemon, so that `down` stops it too."""
    cluster.start(name, user, command)
    wait_until(cluster, name, lambda: cluster.children[name].poll() == 0)
    cluster.forget(name)


def run_admin(cluster: Cluster, user: str, *args: str) -> None:
    wait_for_port(cluster, "client")
    call = cluster.call("admin", user, *args)
    wait_until(cluster, "client", call.has_ended, f"did not finish {args[0]} in")
    call.output()


def wait_for_port(cluster: Cluster, name: str) -> None:
    def is_listening() -> bool:
        with socket.socket() as probe:
            return probe.connect_ex((conf.LOOPBACK, cluster.state["ports"][name])) == 0

    wait_until(cluster, name, is_listening)


def wait_until(cluster: Cluster, awaited: str, is_ready: Callable[[], bool], late: str = "was not ready after") -> None:
    deadline = time.monotonic() + STEP_SECONDS
    while True:
        # Looked at first, so that a step which succeeds just now is not taken for dead.
        dead = [name for name in cluster.children if not cluster.is_running(name)]
        if is_ready():
            return
        if dead:
            raise failure(cluster, dead[0], f"exited with status {cluster.children[dead[0]].returncode}")
        if time.monotonic() > deadline:
            raise failure(cluster, awaited, f"{late} {STEP_SECONDS} s")
        time.sleep(0.05)


def failure(cluster: Cluster, name: str, what: str) -> ClusterError:
    lines = cluster.log(name).read_text(errors="replace").splitlines()
    messages = [f"  | {line[:300]}" for line in lines if not line.startswith("\t")]
    ending = "\n".join(messages[-12:])
    return ClusterError(f"the cluster is not ready: {name} {what}\n{ending}\n  = the rest is in {cluster.log(name)}")


def free_ports(names: list[str]) -> dict[str, int]:
    """Ports below the ephemeral range, so that no outgoing connection takes one meanwhile."""

    def is_free(port: int) -> bool:
        with socket.socket() as probe:
            try:
                probe.bind((conf.LOOPBACK, port))
            except OSError:
                return False
            return True

    return dict(zip(names, filter(is_free, range(random.randrange(10000, 30000), 32768)), strict=False))
