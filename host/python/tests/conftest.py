import os
import uuid
from pathlib import Path

import pytest

from localcluster.cluster import Cluster


def pytest_configure(config):
    config.addinivalue_line("markers", "cluster: it uses the fixture of that name")


def pytest_itemcollected(item):
    if "cluster" in item.fixturenames:
        item.add_marker("cluster")


@pytest.fixture(scope="session")
def cluster():
    return Cluster.open_running(Path(os.environ["HBULK_TEST_CLUSTER"]))


@pytest.fixture(scope="session")
def root():
    return Path(__file__).resolve().parents[3]


@pytest.fixture
def table():
    return f"python_{uuid.uuid4().hex}"
