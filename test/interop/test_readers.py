"""delta-rs, Polars and DuckDB read what we write, and we go on beside what delta-rs writes."""

import json
from urllib.parse import unquote

import deltalake
import duckdb
import polars
import pytest
from deltalake.schema import Field

import delta_log
from programs import ROOT, SHOP, Collector, documented_delete, eventually, lakehouse, query
from traffic import Traffic

AT_ONCE = {"commit": {"records": 1}, "upkeep": {"enabled": False}}
ROWS = {
    "logs": 2, "metrics": 4, "traces": 5,
    "pinot_logs": 2, "pinot_metrics": 3, "pinot_traces": 5, "events": 11, "llm_calls": 2,
}


def live_files(table):
    return [unquote(uri) for uri in deltalake.DeltaTable(table).file_uris()]


@pytest.mark.parametrize("compacted", [False, True])
def test_every_reader_sees_every_schema(lake, compacted):
    lakehouse("import", lake, SHOP, "--config", ROOT / "examples/shapes.yaml")
    if compacted:
        lakehouse("compact", lake)
    for name, rows in ROWS.items():
        assert len(deltalake.DeltaTable(lake / name).to_pyarrow_table()) == rows
        assert polars.read_delta(str(lake / name)).height == rows
        assert len(duckdb.read_parquet(live_files(lake / name)).fetchall()) == rows
    slow = polars.scan_delta(str(lake / "traces")).filter(polars.col("http_status") > 500).collect()
    assert slow["otel_span_name"].to_list() == ["POST /orders"]
    logs = deltalake.DeltaTable(lake / "logs")
    [error] = logs.to_pyarrow_table(filters=[("otel_severity_number", ">=", 17)]).to_pylist()
    assert (error["otel_body"], dict(error["otel_attributes"])["user.id"]) == ("card declined", "u1")


def test_readers_agree_on_many_values(lake, tmp_path):
    """Enough rows for each encoding: runs, wide dictionary indexes, deltas and unique strings."""
    count, start = 70_000, 1_767_268_800 * 10**9
    records = [{
        "timeUnixNano": str(start + i * 7919 % 10**6 * 1000),
        "severityNumber": i // 5000,
        "body": {"stringValue": f"line {i}"},
        "attributes": [
            {"key": "n", "value": {"intValue": str(i)}},
            {"key": "m", "value": {"stringValue": "same"}},
            {"key": "o", "value": {"stringValue": "same"}},
        ],
    } for i in range(count)]
    (tmp_path / "many.json").write_text(json.dumps({"resourceLogs": [{"scopeLogs": [{"logRecords": records}]}]}))
    lakehouse("import", lake, tmp_path / "many.json")
    wanted = sorted(
        (int(r["timeUnixNano"]), r["severityNumber"], r["body"]["stringValue"], str(i)) for i, r in enumerate(records)
    )
    columns = ["otel_time_unix_nano", "otel_severity_number", "otel_body", "otel_attributes"]
    arrow = deltalake.DeltaTable(lake / "logs").to_pyarrow_table(columns=columns).to_pylist()
    assert sorted((*list(row.values())[:3], dict(row["otel_attributes"])["n"]) for row in arrow) == wanted
    assert sorted(polars.read_delta(str(lake / "logs")).select(columns[:3]).rows()) == [row[:3] for row in wanted]
    assert sorted(query(lake, f"select {', '.join(columns[:3])}, otel_attributes['n'] from logs")) == wanted


def test_appends_go_on_while_delta_rs_changes_the_table(lake):
    with Collector(lake, deduplicate="0s", **AT_ONCE) as collector:  # It sends the same requests again.
        def send(total):
            collector.send_shop()
            eventually(lambda: collector.table("logs")["imported"]["records"] == total)

        send(2)
        send(4)
        table = deltalake.DeltaTable(lake / "logs")
        table.delete("otel_severity_number >= 17")
        table.alter.add_columns([Field("price", "decimal(9,2)")])
        table.update(updates={"price": "1.5"})
        table.optimize.compact()
        properties = {"delta.logRetentionDuration": "interval 0 seconds", "delta.checkpointInterval": "2"}
        table.alter.set_table_properties(properties)
        table.create_checkpoint()
        table.cleanup_metadata()
        table.vacuum(retention_hours=0, enforce_retention_duration=False, dry_run=False)
        send(6)
        send(8)
    lakehouse("compact", lake)
    lakehouse("verify", lake)
    assert query(lake, "select count(*), sum(price) from logs") == [(6, 3)]
    assert len(deltalake.DeltaTable(lake / "logs").to_pyarrow_table()) == 6


def test_a_constraint_stops_only_its_table_and_the_journal_keeps_the_rows(lake):
    lakehouse("import", lake, SHOP)
    deltalake.DeltaTable(lake / "logs").alter.add_constraint({"leveled": "otel_severity_number > 0"})
    with Collector(lake, **AT_ONCE) as collector:
        collector.send_shop()
        eventually(lambda: collector.table("traces")["imported"]["records"] == 5)
        assert "checkConstraints" in collector.table("logs")["last_error"]
        deltalake.DeltaTable(lake / "logs").alter.drop_constraint("leveled")
        eventually(lambda: collector.table("logs")["imported"]["records"] == 2)
    assert query(lake, "select count(*) from logs") == [(4,)]


def test_delta_rs_writes_to_a_table_with_retired_positions(lake):
    lakehouse("import", lake, SHOP)
    delta_log.require_upgrade(lake / "logs")
    table = deltalake.DeltaTable(lake / "logs")
    assert table.update(new_values={"otel_severity_text": "changed"})["num_updated_rows"] == 2
    assert query(lake, "select otel_severity_text from logs") == [("changed",), ("changed",)]


def test_the_documented_delete_while_a_collector_writes(lake):
    lakehouse("import", lake, SHOP)
    with Traffic(lake) as traffic:
        traffic.commit_next()
        table = deltalake.DeltaTable(lake / "logs")
        traffic.commit_next()
        assert table.delete(documented_delete("delta-rs"))["num_deleted_rows"] == 1
        traffic.commit_next()
    traffic.assert_whole_after_compaction()
    assert query(lake, "select otel_body from logs where otel_service_name = 'checkout'") == [("order placed",)]
