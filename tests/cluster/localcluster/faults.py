"""Killing daemons, and bringing the cluster back."""

import contextlib
import time
from xml.etree import ElementTree

from . import ClusterError, conf, startup, zookeeper
from .cluster import Cluster


def restart(cluster: Cluster, name: str) -> None:
    """Does not wait for the new process to be ready."""
    if name == "datanode" and name not in cluster.state["daemons"]:
        name = "datanode1"
    if name not in cluster.state["daemons"]:
        raise ClusterError(f"there is no daemon {name}, only {', '.join(cluster.state['daemons'])}")
    cluster.kill(name)
    if name.startswith("regionserver"):
        announce_death(cluster, name)
    time.sleep(0.3)  # for its ports and file locks to be released
    cluster.start(name, cluster.state["daemons"][name]["user"], cluster.state["daemons"][name]["command"])


def announce_death(cluster: Cluster, name: str) -> None:
    """A session timeout as short as this would also kill servers that are merely starved of CPU."""
    site = ElementTree.parse(cluster.conf / "hbase-site.xml")
    parent = site.findtext("property[name='zookeeper.znode.parent']/value", "/hbase")
    ports = cluster.state["ports"]
    # If ZooKeeper is down too, the session expires by itself.
    with contextlib.suppress(OSError):
        zookeeper.delete_children(ports["zookeeper"], f"{parent}/rs", f"localhost,{ports[name]},")


def failover(cluster: Cluster) -> None:
    """Returns once the other NameNode takes writes. The killed one stays dead until the next failover needs it."""
    active = cluster.state.get("active")
    if active is None:
        raise ClusterError("there is no second NameNode: start the cluster with --ha")
    standby = next(name for name in cluster.named("namenode") if name != active)
    if not cluster.is_running(standby):
        restart(cluster, standby)
    startup.wait_for_port(cluster, standby)
    cluster.kill(active)
    startup.activate(cluster, standby)


def settle(cluster: Cluster) -> None:
    """Starts the daemons that have died, as a supervisor would, and waits until every region is served."""
    servers = str(len(cluster.named("regionserver")))
    call = cluster.call("admin", "hbase", "settle", servers)
    supervised = [*cluster.named("datanode"), "master", *cluster.named("regionserver")]
    deadline = time.monotonic() + startup.STEP_SECONDS
    while not call.has_ended():
        if time.monotonic() > deadline:
            raise startup.failure(cluster, "master", f"left regions unserved for {startup.STEP_SECONDS} s")
        for name in supervised:
            if not cluster.is_running(name):
                restart(cluster, name)
        time.sleep(0.1)
    call.output()


def reconfigure(cluster: Cluster, key: str, value: str) -> None:
    """Restarts HBase with another value for one of its settings, unless it has that value."""
    if not conf.change(cluster, key, value):
        return
    servers = [*cluster.named("regionserver"), "master"]
    cluster.kill(*servers)
    for name in servers:
        restart(cluster, name)
    startup.wait_for_port(cluster, "master")
    settle(cluster)
