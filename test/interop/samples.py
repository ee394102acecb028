"""OTLP with awkward values, and enough of them for each Parquet encoding."""

import hashlib
import json
from pathlib import Path
from typing import Any

from programs import SHOP, lakehouse

Json = dict[str, Any]

START = 1_767_268_800 * 10**9  # 2026-01-01T12:00Z
DAY = 86_400 * 10**9
# Statistics cut long strings, so some of these differ only past the cut, or have a wide character at it.
TEXTS = [
    "", "plain", "it's \"quoted\"\\\n", "naïve 日本語",
    "z" * 300 + "a", "z" * 300 + "b", "z" * 31 + "😀" * 40, "\uffff", "😀",
]
DOUBLES = [0.25, -0.0, 1e300, -1e-300, "NaN", "Infinity", "-Infinity", 7.0]
PROMOTED = [
    {"attribute": name, "type": kind} for name, kind in [("n", "long"), ("ratio", "double"), ("even", "boolean")]
]
TABLES = [
    *({"name": signal, "promote": PROMOTED} for signal in ["logs", "metrics", "traces"]),
    *({"name": f"{schema}_{signal}", "signals": [signal], "schema": schema}
      for schema in ["spotflow", "pinot"] for signal in ["logs", "metrics", "traces"]),
    {"name": "keboola", "schema": "keboola"},
]
TABLE_NAMES = [table["name"] for table in TABLES]


def trace_id(n: int) -> str:
    return hashlib.sha256(str(n).encode()).hexdigest()[:32]


def time_of(n: int) -> int:
    """Rises with n within each of two days, and seldom lies on a whole millisecond."""
    return START + n % 2 * DAY + n * 1_234_567


def attributes(n: int) -> list[Json]:
    values = {
        "n": {"intValue": str(n)},
        "ratio": {"doubleValue": n / 8},
        "even": {"boolValue": n % 2 == 0},
        "text": {"stringValue": TEXTS[n % len(TEXTS)]},
        "list": {"arrayValue": {"values": [{"intValue": "1"}, {"stringValue": "two"}]}},
        "bytes": {"bytesValue": "AP8="},
    }
    return [{"key": key, "value": value} for key, value in list(values.items())[:n % 7]]


def log(n: int) -> Json:
    record = {"timeUnixNano": str(time_of(n)), "severityNumber": n // 100 % 25, "attributes": attributes(n)}
    if n % 11:
        body = f"{TEXTS[n % len(TEXTS)]}{n}"
        record |= {"body": {"stringValue": body}, "traceId": trace_id(n), "spanId": f"{n:016x}"}
    return record


def span(n: int) -> Json:
    return {
        "traceId": trace_id(n // 3), "spanId": f"{n + 1:016x}", "name": TEXTS[n % len(TEXTS)], "kind": n % 6,
        "startTimeUnixNano": str(time_of(n)), "endTimeUnixNano": str(time_of(n) + n * n), "attributes": attributes(n),
        "status": {"code": n % 3, "message": TEXTS[n % 4]},
        "events": [{"name": "retry", "timeUnixNano": str(time_of(n)), "attributes": attributes(n + 1)}] * (n % 3),
        "links": [{"traceId": trace_id(n + 1), "spanId": f"{n + 2:016x}"}] * (n % 2),
    }


def metric(n: int) -> Json:
    value = DOUBLES[n % len(DOUBLES)]
    point = {"timeUnixNano": str(time_of(n)), "startTimeUnixNano": str(START), "attributes": attributes(n)}
    counted = point | {"count": str(n), "sum": value}
    buckets = [str(n * i) for i in range(n % 4)]
    explicit = {"bucketCounts": buckets, "explicitBounds": [0.5, 2.5][:max(n % 4 - 1, 0)]}
    positive = {"offset": -1, "bucketCounts": buckets}
    kind, fields, point = [
        ("gauge", {}, point | {"asDouble": value, "exemplars": [{"asDouble": 1.5, "traceId": trace_id(n)}] * (n % 2)}),
        ("sum", {"isMonotonic": n % 2 == 0, "aggregationTemporality": 2}, point | {"asInt": str(-n)}),
        ("histogram", {"aggregationTemporality": 1}, counted | explicit),
        ("exponentialHistogram", {"aggregationTemporality": 2}, counted | {"scale": -2, "positive": positive}),
        ("summary", {}, counted | {"quantileValues": [{"quantile": 0.5, "value": value}] * (n % 3)}),
    ][n % 5]
    return {"name": f"{kind}.{n % 3}", "unit": "s", kind: fields | {"dataPoints": [point]}}


def request(kind: str, field: str, records: list[Json], service: str = "shop") -> str:
    resource = {"attributes": [{"key": "service.name", "value": {"stringValue": service}}]}
    scope = {"scope": {"name": "samples"}, field: records}
    return json.dumps({f"resource{kind}": [{"resource": resource, f"scope{kind}": [scope]}]})


def import_logs(lake: Path, numbers: range) -> None:
    """Makes one commit to the table logs, with a file for each of the two days."""
    file = lake.parent / f"logs-{numbers.start}.json"
    file.write_text(request("Logs", "logRecords", [log(n) for n in numbers]))
    config = lake.parent / "logs.yaml"
    config.write_text(json.dumps({"exporters": {"lakehouse": {"url": str(lake), "tables": TABLES[:1]}}}))
    lakehouse("import", lake, file, "--config", config)


def wordy(record: Json) -> Json:
    """Has enough words for its file to get an index, once that is compacted."""
    words = " ".join(trace_id(n) for n in range(10_000))
    return record | {"attributes": [{"key": "words", "value": {"stringValue": words}}]}


def import_steady_series(lake: Path, settings: Json) -> None:
    """Adds enough points to the table metrics for a file to get an index of series, once that is compacted."""
    points = [{"timeUnixNano": str(time_of(2 * n)), "asInt": n, "attributes": attributes(n % 4)} for n in range(16_384)]
    file, config = lake.parent / "steady.json", lake.parent / "steady.yaml"
    file.write_text(request("Metrics", "metrics", [{"name": "steady", "gauge": {"dataPoints": points}}]))
    config.write_text(json.dumps({"exporters": {"lakehouse": {"url": str(lake), "tables": TABLES[1:2], **settings}}}))
    lakehouse("import", lake, file, "--config", config)


def varied_lake(folder: Path, compacted: bool, **settings: Any) -> Path:
    lake, config = folder / "lake", folder / "collector.yaml"
    config.write_text(json.dumps({"exporters": {"lakehouse": {"url": str(lake), "tables": TABLES, **settings}}}))
    lakehouse("import", lake, SHOP, "--config", config)
    for numbers in [range(20), range(20, 3000)]:
        file, service = folder / f"{numbers.start}.jsonl", f"service-{numbers.start}"
        file.write_text("\n".join([
            request("Logs", "logRecords", [wordy(log(n)) if n == 2000 else log(n) for n in numbers], service),
            request("Spans", "spans", [wordy(span(n)) if n == 2000 else span(n) for n in numbers], service),
            request("Metrics", "metrics", [metric(n) for n in numbers], service),
        ]))
        lakehouse("import", lake, file, "--config", config)
    if compacted:
        import_steady_series(lake, settings)
        lakehouse("compact", lake)
        assert any(file.read_bytes().count(b"PAR1") >= 4 for file in (lake / "metrics").glob("*/*.parquet"))
        for name in ["logs", "traces", "keboola"]:
            assert any(b"lakehouseIndex" in file.read_bytes() for file in (lake / name).glob("*/*.parquet"))
    return lake
