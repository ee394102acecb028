"""A collector keeps its tables current in a REST catalog, and in Glue."""

import json
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

import catalogs
import samples
from catalogs import BucketLake, Moto, RestCatalog
from mirrors import Mirroring, assert_mirrors, delta_version, live_rows, read_mirror
from programs import eventually, lakehouse
from values import assert_same_rows, read_with_delta_rs, rows_of

LAG = "otelcol_lakehouse_iceberg_lag"
# The table logs, with a column for the attribute `text` too.
WIDER = [{"name": "logs", "promote": [*samples.PROMOTED, {"attribute": "text", "type": "string"}]}]


@pytest.fixture(scope="module")
def rest(tmp_path_factory: pytest.TempPathFactory) -> Iterator[RestCatalog]:
    server = RestCatalog(tmp_path_factory.mktemp("rest"))
    server.start()
    yield server
    server.stop()


@pytest.fixture
def catalog(rest: RestCatalog) -> dict[str, Any]:
    """The settings for a namespace of two levels that does not exist yet."""
    namespace = f"otel.test_{uuid.uuid4().hex}"
    return {"type": "rest", "uri": rest.uri, "namespace": namespace, "properties": {"credential": "me:hunter2"}}


def registered(client, name: str):
    """Waits for a table, and returns a function that loads it."""
    eventually(lambda: client.table_exists(name))
    return lambda: client.load_table(name)


def unregister(lake: object, config: Path) -> None:
    said = lakehouse("iceberg", lake, "--config", config, "--unregister", "--format", "csv")
    assert said.splitlines() == ["table,unregistered", "logs,true"]


def config_with(lake: Any, catalog: dict[str, Any]) -> Path:
    config = lake.parent / "catalog.yaml"
    config.write_text(json.dumps({"exporters": {"lakehouse": {"iceberg": {"catalog": catalog}}}}))
    return config


def send_with_text(collector: Mirroring) -> None:
    collector.send("logs", samples.request("Logs", "logRecords", [samples.log(4)]).encode())


def test_rest_gets_snapshots_and_a_new_column_and_loses_expired_snapshots(spark, lake, rest, catalog):
    samples.import_logs(lake, range(100))
    name = f"{catalog['namespace']}.logs"
    with Mirroring(lake, catalog) as collector:
        load = registered(rest.client(), name)
        collector.compare_through_compaction(load, assert_mirrors)
    with Mirroring(lake, catalog, tables=WIDER) as collector:
        send_with_text(collector)
    # A clean stop brings the catalog level.
    assert load().scan("text is not null").to_arrow()["text"].to_pylist() == [samples.TEXTS[4]]
    assert load().schema() == read_mirror(lake / "logs").schema()

    lakehouse("compact", lake)
    lakehouse("vacuum", lake, "--older-than", "0s", "--force")
    assert_mirrors(load())  # The catalog is behind, so vacuum has spared its files.
    assert len(load().snapshots()) > 1
    lakehouse("iceberg", lake, "--config", collector.config)
    assert load().snapshots() == [read_mirror(lake / "logs").current_snapshot()]
    lakehouse("vacuum", lake, "--older-than", "0s", "--force")
    assert len(list(lake.glob("logs/*/*.parquet"))) == len(list(load().scan().plan_files()))
    found = spark.session.table(f"{spark.iceberg_catalog(type='rest', uri=rest.uri)}.{name}").toArrow()
    assert_same_rows(rows_of(found), rows_of(read_with_delta_rs(lake / "logs")))


def test_an_outage_of_rest_shows_and_holds_up_neither_ingest_nor_the_mirror(lake, rest, catalog, capfd):
    with Mirroring(lake, catalog) as collector:
        collector.commit_next()
        load = registered(rest.client(), f"{catalog['namespace']}.logs")
        rest.stop()
        try:
            with collector.flowing():
                eventually(lambda: collector.gauge(LAG) >= 4)
            collector.wait_until_shown(lambda: read_mirror(lake / "logs"))
            assert "connection refused" in collector.job_error("catalog")
            assert not collector.job_error("iceberg")
        finally:
            rest.start()
        assert_mirrors(collector.wait_until_shown(load))
        eventually(lambda: collector.gauge(LAG) < 4 and not collector.job_error("catalog"))
    log = capfd.readouterr().err
    assert "connection refused" in log and "hunter2" not in log


@pytest.mark.parametrize("change", ["append", "column", "tag"])
def test_another_engines_commit_through_rest_is_kept_until_the_table_is_unregistered(lake, rest, catalog, change):
    client, name = rest.client(), f"{catalog['namespace']}.logs"
    with Mirroring(lake, catalog) as collector:
        collector.commit_next()
        load = registered(client, name)
        table = collector.wait_until_shown(load)
        match change:
            case "append":
                table.append(table.scan().to_arrow())
            case "column":
                table.update_schema().add_column("note", table.schema().find_type("otel_body")).commit()
            case "tag":
                table.manage_snapshots().create_tag(table.current_snapshot().snapshot_id, "audit").commit()
        collector.commit_next()
        collector.wait_until_shown(lambda: read_mirror(lake / "logs"))
        eventually(lambda: "another engine has committed" in collector.job_error("catalog"), seconds=20)
        assert load().metadata_location == table.metadata_location

        assert "--unregister" in collector.job_error("catalog")
        unregister(lake, collector.config)
        assert_mirrors(collector.wait_until_shown(registered(client, name)))
        eventually(lambda: not collector.job_error("catalog"))


def test_deleting_the_location_that_rest_has_spares_the_table_and_unregistering_mends_the_rest(lake, rest, catalog):
    client, name, config = rest.client(), f"{catalog['namespace']}.logs", config_with(lake, catalog)
    samples.import_logs(lake, range(10))
    lakehouse("iceberg", lake)
    # An earlier release registered the mirror's own file, whose location is the table's folder.
    client.create_namespace(catalog["namespace"])
    client.register_table(name, f"file://{lake}/logs/metadata/v1.metadata.json")
    lakehouse("iceberg", lake, "--config", config)
    assert_mirrors(client.load_table(name))

    shutil.rmtree(client.load_table(name).location().removeprefix("file://"))
    assert_mirrors(read_mirror(lake / "logs"))
    unregister(lake, config)
    assert not client.table_exists(name)
    lakehouse("iceberg", lake, "--config", config)
    assert client.load_table(name).scan().to_arrow().num_rows == 10


def glue_at(moto: Moto) -> dict[str, Any]:
    return {"type": "glue", "uri": moto.uri, "properties": {"glue.region": catalogs.REGION, "s3.endpoint": moto.uri}}


def test_glue_moves_an_earlier_registration_and_unregistering_deletes_no_data(moto, tmp_path):
    lake, s3, client = BucketLake(moto, tmp_path), moto.boto("s3"), moto.client()
    config, folder = config_with(lake, glue_at(moto)), f"s3://{catalogs.BUCKET}/otel/logs"

    def keys(url: str) -> set[str]:
        prefix = url.removeprefix(f"s3://{catalogs.BUCKET}/") + "/"
        return {found["Key"] for found in s3.list_objects_v2(Bucket=catalogs.BUCKET, Prefix=prefix)["Contents"]}

    samples.import_logs(lake, range(10))
    lakehouse("iceberg", lake)
    client.create_namespace("otel")
    client.register_table("otel.logs", f"{folder}/metadata/v1.metadata.json")
    lakehouse("iceberg", lake, "--config", config)
    location = moto.boto("glue").get_table(DatabaseName="otel", Name="logs")["Table"]["StorageDescriptor"]["Location"]
    [current] = keys(location)
    assert client.load_table("otel.logs").metadata_location.endswith(current)

    # This is what an earlier release's tidying could do.
    s3.delete_object(Bucket=catalogs.BUCKET, Key=current)
    before = keys(folder)
    unregister(lake, config)
    assert before - keys(folder) == {"otel/logs/metadata/catalog-hint.text"}
    assert not client.table_exists("otel.logs")
    lakehouse("iceberg", lake, "--config", config)
    assert_mirrors(client.load_table("otel.logs"), moto.delta_rs_options())
    unregister(lake, config)


def test_glue_takes_a_snapshot_that_is_older_than_another_engines_change_of_a_property(moto, tmp_path):
    lake, s3, client = BucketLake(moto, tmp_path), moto.boto("s3"), moto.client()
    config = config_with(lake, glue_at(moto))

    def backdate(version: int, minutes: int) -> None:
        """Makes a version of the mirror, and its newest snapshot, look as if they were made earlier."""
        place = {"Bucket": catalogs.BUCKET, "Key": f"otel/logs/metadata/v{version}.metadata.json"}
        metadata = json.load(s3.get_object(**place)["Body"])
        for entry in metadata["snapshots"][-1], metadata["snapshot-log"][-1]:
            entry["timestamp-ms"] -= minutes * 60_000
        metadata["last-updated-ms"] -= minutes * 60_000
        s3.put_object(**place, Body=json.dumps(metadata))

    samples.import_logs(lake, range(10))
    lakehouse("iceberg", lake)
    backdate(1, minutes=10)
    lakehouse("iceberg", lake, "--config", config)
    samples.import_logs(lake, range(10, 20))
    backdate(2, minutes=5)
    client.load_table("otel.logs").transaction().set_properties(comment="ours").commit_transaction()

    lakehouse("iceberg", lake, "--config", config)
    assert client.load_table("otel.logs").scan().to_arrow().num_rows == 20
    assert client.load_table("otel.logs").properties["comment"] == "ours"


def test_glue_gets_snapshots_and_a_new_column_and_loses_expired_snapshots(moto, tmp_path):
    lake, options = BucketLake(moto, tmp_path), moto.delta_rs_options()
    samples.import_logs(lake, range(100))
    catalog = glue_at(moto)
    with Mirroring(lake, catalog) as collector:
        load = registered(moto.client(), "otel.logs")
        collector.compare_through_compaction(load, lambda mirror: assert_mirrors(mirror, options))
    sent = collector.each_once()
    with Mirroring(lake, catalog, tables=WIDER) as collector:
        send_with_text(collector)
    assert load().scan("text is not null").to_arrow()["text"].to_pylist() == [samples.TEXTS[4]]
    # Athena and Redshift show the columns that Glue itself holds.
    entry = moto.boto("glue").get_table(DatabaseName="otel", Name="logs")["Table"]
    assert entry["Parameters"]["table_type"] == "ICEBERG"
    columns = [column["Name"] for column in entry["StorageDescriptor"]["Columns"]]
    assert columns == [field.name for field in load().schema().fields]

    before = delta_version(load())
    lakehouse("compact", lake)
    lakehouse("vacuum", lake, "--older-than", "0s", "--force")
    lakehouse("iceberg", lake, "--config", collector.config)
    mirror = load()
    assert len(mirror.snapshots()) == 1 and delta_version(mirror) > before
    assert_mirrors(mirror, options)
    assert live_rows(mirror) == sent
