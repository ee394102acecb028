"""Trino runs our statements, reads tables and archives, and changes a table beside a collector."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pyarrow.dataset
import pyarrow.fs
import pytest

import delta_log
import samples
import seaweedfs
from programs import SHOP, documented_delete, lakehouse, query
from seaweedfs import Prefix, SeaweedFS
from traffic import LIVE, Traffic
from trino_engine import Trino
from values import Row, assert_same_rows, read_with_delta_rs, rows_of

OLD = "select otel_time_unix_nano, coalesce(otel_body, '') from logs where otel_date < date '2026-01-03'"


@pytest.fixture(scope="session")
def s3(tmp_path_factory: pytest.TempPathFactory) -> Iterator[SeaweedFS]:
    server = SeaweedFS(tmp_path_factory.mktemp("seaweedfs"))
    try:
        server.wait_until_started()
        yield server
    finally:
        server.stop()


@pytest.fixture(scope="session")
def trino(tmp_path_factory: pytest.TempPathFactory, s3: SeaweedFS) -> Iterator[Trino]:
    server = Trino(tmp_path_factory.mktemp("trino"), s3.endpoint)
    try:
        server.wait_until_started()
        yield server
    finally:
        server.stop()


@pytest.fixture
def bucket(s3: SeaweedFS, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Prefix:
    """A lake on S3, since Trino does not write to file:// locations."""
    for name, value in seaweedfs.ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return Prefix(s3, tmp_path)


def as_in_trino(rows: list[Row]) -> list[Row]:
    """Trino has names in lower case, and rounds times to the millisecond."""
    def rounded(value: object) -> object:
        if not isinstance(value, datetime):
            return value
        return value.replace(microsecond=0) + timedelta(milliseconds=(value.microsecond + 500) // 1000)

    return [{name.lower(): rounded(value) for name, value in row.items()} for row in rows]


def files_of_trino(lake: Prefix) -> set[str]:
    return {key for key in lake.keys("logs") if "/otel_date=" in key and not key.endswith(".parquet")}


def vacuum_now(lake: Prefix) -> None:
    lakehouse("vacuum", lake, "--older-than", "0s", "--force")


def test_every_value_of_every_schema(trino, varied_lake):
    trino.register(varied_lake, "delta")
    for name in samples.TABLE_NAMES:
        assert_same_rows(trino.read(name), as_in_trino(rows_of(read_with_delta_rs(varied_lake / name))))


def test_every_value_of_an_archive_and_its_summaries(trino, bucket, tmp_path):
    lake = samples.varied_lake(tmp_path, compacted=False)
    lakehouse("archive", lake, "--to", bucket, "--date", datetime.now(UTC).date(), "--analytics")
    trino.register(bucket, "hive")
    folders = {Path(key).parts[-4]: Path(key).parents[2] for key in bucket.keys("") if key.endswith(".parquet")}
    assert set(folders) == {name for (name,) in trino.rows("show tables")} > set(samples.TABLE_NAMES)
    days = pyarrow.schema({"part_org_id": "string", "archive_date": "date32"})
    partitions = pyarrow.dataset.partitioning(days, flavor="hive")
    for name, folder in folders.items():
        wanted = pyarrow.dataset.dataset(str(folder), filesystem=bucket.files, partitioning=partitions)
        assert_same_rows(trino.read(name), as_in_trino(rows_of(wanted.to_table())))


def test_optimize_and_delete_while_a_collector_writes_and_then_our_upkeep(trino, bucket):
    samples.import_logs(bucket, range(50))
    samples.import_logs(bucket, range(50, 100))
    trino.register(bucket, "delta")
    with Traffic(bucket) as traffic:
        traffic.commit_next()
        traffic.commit_next()
        with traffic.flowing():
            trino.rows("alter table logs execute optimize")
            optimized = files_of_trino(bucket)
            assert len(optimized) == 3  # One for each of the two past days, and one for today.
            samples.import_logs(bucket, range(100, 150))
            # This covers today too, which Spark's would not survive.
            assert trino.rows("delete from logs where n = 100") == [(1,)]
    [rewritten] = files_of_trino(bucket) - optimized
    vacuum_now(bucket)
    assert files_of_trino(bucket) == optimized | {rewritten}

    # Only the first day has two of Trino's files, which our compaction merges.
    traffic.assert_whole_after_compaction()
    vacuum_now(bucket)
    assert files_of_trino(bucket) == {key for key in optimized if "=2026-01-01/" not in key}
    lakehouse("verify", bucket)
    assert trino.rows(LIVE) == traffic.each_once()
    kept = [samples.log(n) for n in range(150) if n != 100]
    wanted = sorted((int(log["timeUnixNano"]), log.get("body", {}).get("stringValue", "")) for log in kept)
    assert sorted(query(bucket, OLD)) == trino.rows(OLD) == wanted


def test_a_table_with_retired_positions_takes_updates(trino, bucket):
    samples.import_logs(bucket, range(50))
    delta_log.require_upgrade(pyarrow.fs.SubTreeFileSystem("logs", bucket.files))
    trino.register(bucket, "delta")
    assert trino.rows("update logs set otel_severity_text = 'changed' where n = 1") == [(1,)]
    assert query(bucket, "select n from logs where otel_severity_text = 'changed'") == [(1,)]


def test_the_documented_delete_while_a_collector_writes(trino, bucket):
    lakehouse("import", bucket, SHOP)
    trino.register(bucket, "delta")
    with Traffic(bucket) as traffic:
        traffic.commit_next()
        with traffic.flowing():
            assert trino.rows(documented_delete("Trino")) == [(1,)]
    assert files_of_trino(bucket)
    traffic.assert_whole_after_compaction()
    vacuum_now(bucket)
    assert trino.rows(LIVE) == traffic.each_once()
    kept = "select otel_body from logs where otel_service_name = 'checkout'"
    assert trino.rows(kept) == query(bucket, kept) == [("order placed",)]
