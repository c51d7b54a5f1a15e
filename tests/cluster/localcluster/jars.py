"""Java for each HBase version: the JVM, the jars, and our own classes. All are cached between runs."""

import contextlib
import fcntl
import functools
import hashlib
import re
import shutil
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path

from . import ClusterError, tools

SOURCES = Path(__file__).resolve().parent.parent
HBASE, HADOOP = "org.apache.hbase:hbase-", "org.apache.hadoop:hadoop-"
PHOENIX = "org.apache.phoenix:phoenix-"
# These two hold schemas that Jetty 6 would otherwise fetch.
JETTY_6_SCHEMAS = ["javax.servlet:servlet-api:2.5", "javax.servlet.jsp:jsp-api:2.1"]
ARTIFACTS = {
    "2.6": [
        f"{HBASE}server:2.6.1-hadoop3",
        f"{HBASE}mapreduce:2.6.1-hadoop3",
        f"{HBASE}compression-zstd:2.6.1",
        f"{HADOOP}mapreduce-client-jobclient:3.3.5",
        "org.lz4:lz4-java:1.7.1",
    ],
    "2.5": [
        f"{HBASE}server:2.5.10-hadoop3",
        f"{HBASE}mapreduce:2.5.10-hadoop3",
        f"{HADOOP}mapreduce-client-jobclient:3.2.4",
    ],
    "2.4": [
        f"{HBASE}server:2.4.18",
        f"{HBASE}mapreduce:2.4.18",
        f"{HADOOP}mapreduce-client-jobclient:2.10.2",
        *JETTY_6_SCHEMAS,
    ],
    "2.1": [
        f"{HBASE}server:2.1.0",
        f"{HBASE}mapreduce:2.1.0",
        f"{HADOOP}mapreduce-client-jobclient:2.7.4",
        "org.codehaus.jackson:jackson-mapper-asl:1.9.13",
        "org.codehaus.jackson:jackson-core-asl:1.9.13",
        *JETTY_6_SCHEMAS,
    ],
    "1.3": [
        f"{HBASE}server:1.3.3",
        *(f"{HADOOP}{name}:2.7.4" for name in ("common", "auth", "hdfs", "client")),
        *(f"{HADOOP}mapreduce-client-{name}:2.7.4" for name in ("core", "jobclient")),
    ],
}
ARTIFACTS["phoenix"] = [*ARTIFACTS["2.6"], f"{PHOENIX}core-server:5.2.1", f"{PHOENIX}hbase-compat-2.6.0:5.2.1"]
# For 2.6.
ADD_ONS = {"zone": [f"{HADOOP}kms:3.3.5"], "s3a": [f"{HADOOP}aws:3.3.5"]}
NEWEST_ONLY = ["Gate.java", "Hiccups.java", "Lapse.java", "LeanWriter.java"]
EXCLUDED = ["jdk.tools:*", "org.glassfish:javax.el"]
# Phoenix names another HBase.
EXCLUDED_FROM_PHOENIX = [f"{PHOENIX}hbase-compat-2.5.4", "org.apache.hbase:*", "org.apache.hadoop:*"]
OPENED_PACKAGES = [
    "java.nio",
    "sun.nio.ch",
    "java.lang",
    "java.lang.reflect",
    "java.util",
    "java.util.concurrent",
    "jdk.internal.misc",
    "jdk.internal.ref",
    "sun.net.dns",
    "sun.net.util",
]


def needs_java8(version: str) -> bool:
    return version not in ("2.6", "2.5", "phoenix")


def jdk_tool(version: str, tool: str) -> str:
    return tools.java8(tool) if needs_java8(version) else tool


def check_java(version: str) -> None:
    """The wrong JVM would otherwise show only as a stack trace in some daemon's log."""
    if needs_java8(version):
        return
    if not shutil.which("java"):
        raise ClusterError("Java 17 is needed, and there is no java on PATH")
    banner = subprocess.run(["java", "-version"], capture_output=True, text=True, check=False).stderr
    found = re.search(r'version "(\d+)', banner)
    if not found or not 11 <= int(found[1]) <= 21:
        raise ClusterError(f"Java 17 is needed, but the java on PATH says:\n{banner}")


def jvm(version: str) -> list[str]:
    if needs_java8(version):
        return [jdk_tool(version, "java")]
    opens = [f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in OPENED_PACKAGES]
    return ["java", *opens, "--add-exports=java.security.jgss/sun.security.krb5=ALL-UNNAMED"]


@functools.cache
def classpath(version: str) -> str:
    with cache_entry(version, ARTIFACTS[version]) as (home, jars):
        return f"{compile_classes(home, version, jars)}:{jars}"


@functools.cache
def add_on(name: str) -> str:
    with cache_entry(name, ADD_ONS[name]) as (_, jars):
        return jars


@contextlib.contextmanager
def cache_entry(name: str, artifacts: list[str]) -> Iterator[tuple[Path, str]]:
    """Gives its directory and its jars. Entries are named by what went into them, so checkouts can share the cache."""
    pom = write_pom(artifacts)
    home = tools.CACHE / f"{name}-{fingerprint(pom.encode())}"
    home.mkdir(parents=True, exist_ok=True)
    with (home / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield home, resolve_jars(home, pom)


def claim(version: str, claimed: str, classes: Path) -> None:
    """Puts into `classes` a copy of the class that tells HBase's version, with another number of the same length."""
    release = ARTIFACTS[version][0].rsplit(":", 1)[1]
    number = release.split("-")[0]
    if len(claimed) != len(number):
        raise ClusterError(f"a claimed version must be as long as {number}")
    jar = next(path for path in classpath(version).split(":") if path.endswith(f"/hbase-common-{release}.jar"))
    with zipfile.ZipFile(jar) as archive:
        copy = Path(archive.extract("org/apache/hadoop/hbase/Version.class", classes))
    copy.write_bytes(copy.read_bytes().replace(release.encode(), release.replace(number, claimed).encode()))


def fingerprint(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


def write_pom(artifacts: list[str]) -> str:
    def coordinates(group: str, artifact: str) -> str:
        return f"<groupId>{group}</groupId><artifactId>{artifact}</artifactId>"

    def exclusions(group: str) -> str:
        names = EXCLUDED + EXCLUDED_FROM_PHOENIX if PHOENIX.startswith(f"{group}:") else EXCLUDED
        return "".join(f"<exclusion>{coordinates(*name.split(':'))}</exclusion>" for name in names)

    dependencies = "".join(
        f"<dependency>{coordinates(group, artifact)}<version>{release}</version>"
        f"<exclusions>{exclusions(group)}</exclusions></dependency>"
        for group, artifact, release in (name.split(":") for name in artifacts)
    )
    return (
        f"<project><modelVersion>4.0.0</modelVersion>{coordinates('test', 'cluster')}<version>1</version>"
        f"<dependencies>{dependencies}</dependencies></project>"
    )


def resolve_jars(home: Path, pom: str) -> str:
    listing = home / "classpath"
    if not listing.exists() or not all(Path(jar).is_file() for jar in listing.read_text().split(":")):
        print("Fetching HBase and Hadoop with Maven", file=sys.stderr)
        (home / "pom.xml").write_text(pom)
        goal = ["dependency:build-classpath", f"-Dmdep.outputFile={listing}"]
        tools.run("mvn", "-B", "-q", "-Dstyle.color=never", *goal, cwd=home)
    return listing.read_text()


def compile_classes(home: Path, version: str, jars: str) -> Path:
    sources = sorted(SOURCES.glob("*.java"))
    if version != "2.6":
        sources = [source for source in sources if source.name not in NEWEST_ONLY]
    classes = home / f"classes-{fingerprint(b''.join(source.read_bytes() for source in sources))}"
    if not classes.exists():
        unfinished = home / "unfinished"
        shutil.rmtree(unfinished, ignore_errors=True)
        # Hadoop's jars lack the web roots that it insists on.
        for app in ("hdfs", "datanode", "static"):
            (unfinished / "webapps" / app).mkdir(parents=True)
        tools.run(jdk_tool(version, "javac"), "-nowarn", "-proc:none", "-cp", jars, "-d", unfinished, *sources)
        unfinished.rename(classes)
    return classes
