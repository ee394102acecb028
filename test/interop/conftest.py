from collections.abc import Iterator
from pathlib import Path

import pytest

import samples
from catalogs import ENVIRONMENT, Moto
from programs import lakehouse
from spark_engine import Spark


@pytest.fixture
def lake(tmp_path: Path) -> Path:
    return tmp_path / "lake"


@pytest.fixture(scope="session", params=["fresh", "compacted"])
def varied_lake(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A lake with a table of every schema. Tests share it, and only read it."""
    return samples.varied_lake(tmp_path_factory.mktemp(request.param), compacted=request.param == "compacted")


@pytest.fixture(scope="session")
def shared_spark(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Spark]:
    engine = Spark(tmp_path_factory.mktemp("spark"))
    yield engine
    engine.session.stop()


@pytest.fixture
def spark(shared_spark: Spark) -> Spark:
    shared_spark.use_new_database()
    return shared_spark


@pytest.fixture(scope="session", params=["old files", "new files", "compacted"])
def mirrored_lake(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Path:
    """As varied_lake, with an Iceberg mirror. Old files are from before it, and new ones have field ids."""
    folder = tmp_path_factory.mktemp("mirrored")
    if request.param != "old files":
        return samples.varied_lake(folder, compacted=request.param == "compacted", iceberg={})
    lake = samples.varied_lake(folder, compacted=False)
    lakehouse("iceberg", lake)
    return lake


@pytest.fixture
def moto(tmp_path_factory: pytest.TempPathFactory, monkeypatch: pytest.MonkeyPatch) -> Iterator[Moto]:
    for name, value in ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    server = Moto(tmp_path_factory.mktemp("moto"))
    server.start()
    yield server
    server.stop()
