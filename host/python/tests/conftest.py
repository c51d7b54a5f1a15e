import itertools
import os
import uuid
from pathlib import Path

import pytest

import hbulk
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


@pytest.fixture(scope="session")
def engine():
    return hbulk.Engine()


@pytest.fixture
def rows(engine, tmp_path):
    """Builds the data, and gives each row's values by qualifier. By default the key is `id`, and all else is stored."""
    numbers = itertools.count()

    def build(data, *settings, key="id", cells=None, job=None, **options):
        lines = ["table.name = 'demo'", f'map.key = "{key}"', *settings]
        lines += [f'map.cells."d:{name}" = "{value}"' for name, value in (cells or {"*": "* EXCEPT (id)"}).items()]
        out = tmp_path / f"built{next(numbers)}"
        engine.build(hbulk.Job(text=job or "\n".join(lines)), data, out=out, offline=True, **options)
        found = {}
        for cell in engine.scan(out):
            value = cell.value.decode(errors="backslashreplace") if cell.type == "Put" else cell.type
            found.setdefault(cell.row.decode(errors="backslashreplace"), {})[cell.qualifier.decode()] = value
        return found

    return build
