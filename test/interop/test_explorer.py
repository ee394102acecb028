"""The explorer in a browser, against a real lake and `lakehouse serve`. The scenarios are in explorer.js."""

import json
import shlex
import subprocess
import time
import urllib.request
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any, Self

import pytest

from browser import run_scenario
from programs import ROOT, eventually, free_address, is_listening, lakehouse, query

MARKUP = "<img src=x onerror=\"document.title='ran'\"><b>" + "wide" * 30
INFO, WARN, ERROR = 9, 13, 17
ORDERS, FIRST_OF_INCIDENT = 600, 400


def attributes(values: dict[str, str]) -> list[dict]:
    return [{"key": key, "value": {"stringValue": value}} for key, value in values.items()]


def nanos(seconds: float) -> str:
    return str(round(seconds * 1000) * 10**6)


class Telemetry:
    """Gathers records, and imports them. Its times are in seconds."""

    def __init__(self) -> None:
        self.records: dict[tuple[str, str, str], list[dict]] = defaultdict(list)
        self.ids = count(1)

    def span(self, service: str, name: str, at: float, took: float, tags: dict, parent: dict | None = None) -> dict:
        number = next(self.ids)
        span = {"traceId": parent["traceId"] if parent else f"{number:032x}", "spanId": f"{number:016x}", "kind": 2}
        span |= {"parentSpanId": parent["spanId"] if parent else "", "name": name, "attributes": attributes(tags)}
        span |= {"startTimeUnixNano": nanos(at), "endTimeUnixNano": nanos(at + took)}
        self.records["Spans", "spans", service].append(span)
        return span

    def log(self, service: str, body: str, at: float, level: int, tags: dict, span: dict | None = None) -> dict:
        log = {"timeUnixNano": nanos(at), "body": {"stringValue": body}, "attributes": attributes(tags)}
        log |= {"severityNumber": level, "severityText": {INFO: "INFO", WARN: "WARN", ERROR: "ERROR"}[level]}
        log |= {"traceId": span["traceId"], "spanId": span["spanId"]} if span else {}
        self.records["Logs", "logRecords", service].append(log)
        return log

    def metric(self, service: str, name: str, kind: str, values: dict[int, float], tags: dict, about: str = "") -> None:
        series = {"startTimeUnixNano": nanos(min(values) - 3600), "attributes": attributes(tags)}
        data = {"dataPoints": [series | {"timeUnixNano": nanos(at), "asDouble": value} for at, value in values.items()]}
        data |= {"aggregationTemporality": 2, "isMonotonic": True} if kind == "sum" else {}
        self.records["Metrics", "metrics", service].append({"name": name, "description": about, kind: data})

    def import_into(self, lake: Path) -> Path:
        file = lake.parent / "records.jsonl"
        with file.open("w") as lines:
            for (signal, member, service), records in self.records.items():
                resource = {"attributes": attributes({"service.name": service, "host.name": f"{service}-1"})}
                request = {f"resource{signal}": [{"resource": resource, f"scope{signal}": [{member: records}]}]}
                print(json.dumps(request), file=lines)
        lakehouse("import", lake, file)
        return lake


def fail(span: dict, message: str, event: str = "", tags: dict | None = None) -> None:
    span["status"] = {"code": 2, "message": message}
    if event:
        span["events"] = [{"timeUnixNano": span["endTimeUnixNano"], "name": event, "attributes": attributes(tags)}]


def add_shop(to: Telemetry, start: int) -> None:
    """Half an hour of orders. In its last third, the 50 that are paid by amex fail."""
    for order in range(ORDERS):
        at, user = start + 3 * order, f"user-{order % 37}"
        tags = {"card.network": "visa" if order % 4 else "amex", "user.id": user}
        fails = order >= FIRST_OF_INCIDENT and order % 4 == 0
        took = 2 if fails else 0.05
        root = to.span("checkout", "POST /orders", at, took + 0.02, tags)
        charge = to.span("payment", "charge card", at + 0.01, took, tags, root)
        if fails:
            fail(root, "the payment failed")
            fail(charge, "the bank did not answer", "exception", {"exception.stacktrace": "Authorize\n\tclient.go:88"})
            to.log("payment", f"trying again after {900 + order}ms", at + 1, WARN, tags, charge)
            to.log("payment", f"no answer from the bank for order {order}", at + 2, ERROR, tags, charge)
        else:
            to.log("checkout", f"order {order} is placed", at + took, INFO, tags, root)
    times = range(start, start + 3 * ORDERS, 30)
    to.metric("payment", "failing", "gauge", dict.fromkeys(times, 0.25), {})
    for network, per_second in {"visa": 3, "amex": 1}.items():
        totals = {at: per_second * (at - start + 3600) for at in times}
        to.metric("payment", "charges", "sum", totals, {"network": network}, "Cards that were charged")


class Server:
    """`lakehouse serve`, for the length of a `with` block."""

    def __init__(self, lake: Path, *flags: object) -> None:
        self.lake, self.flags, self.address = lake, flags, free_address()

    def __enter__(self) -> Self:
        command = [ROOT / "bin/lakehouse", "serve", self.lake, "--listen", self.address, *self.flags]
        self.process = subprocess.Popen(command)
        eventually(lambda: is_listening(self.address) or self.process.poll() is not None)
        assert self.process.poll() is None
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        self.process.wait(60)

    def wait_for_alert(self) -> None:
        def fires() -> bool:
            with urllib.request.urlopen(f"http://{self.address}/prometheus/api/v1/alerts") as answer:
                return any(alert["state"] == "firing" for alert in json.load(answer)["data"]["alerts"])

        eventually(fires)

    def browse(self, scenario: str, given: dict | None = None, **actions: Callable[[Any], object]) -> Any:
        settings = {"address": f"http://{self.address}", "timezoneId": "America/New_York"} | (given or {})
        return run_scenario("explorer.js", scenario, settings, **actions)


def written(file: Path, settings: dict) -> Path:
    file.write_text(json.dumps(settings))
    return file


def rules_beside(lake: Path, summary: str) -> Path:
    rule = {"alert": "Failing", "expr": "last_over_time(failing[1h]) > 0.1", "annotations": {"summary": summary}}
    return written(lake.parent / "rules.yaml", {"groups": [{"name": "shop", "interval": "1s", "rules": [rule]}]})


@pytest.fixture(scope="module")
def shop(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    """Tests share it, and only read it."""
    telemetry = Telemetry()
    add_shop(telemetry, int(time.time()) // 60 * 60 - 32 * 60)
    lake = telemetry.import_into(tmp_path_factory.mktemp("shop") / "lake")
    with Server(lake, "--rules", rules_beside(lake, "{{ $labels.job }} fails.")) as server:
        yield server


def test_an_alert_leads_to_its_cause(shop):
    shop.wait_for_alert()
    shop.browse("investigating")


def test_a_search_of_logs_narrows_and_gives_its_command_and_sql(shop):
    copied = shop.browse("searchingLogs")
    _, *words = shlex.split(copied["command"])
    assert lakehouse(*words).count("no answer from the bank") == 50
    assert len(query(shop.lake, copied["sql"])) == 50


def test_metrics_by_picker_and_by_promql(shop):
    shop.browse("charting")


def test_one_range_holds_across_views_addresses_and_zooms(lake):
    telemetry = Telemetry()
    start = datetime.fromisoformat("2025-11-02T04:00Z").timestamp()  # New York's clocks go back two hours later.
    for minute in range(240):
        span = telemetry.span("clock", "tick", start + 60 * minute + 30, 1, {})
        telemetry.log("clock", f"minute {minute}", start + 60 * minute + 30, INFO, {}, span)
    with Server(telemetry.import_into(lake)) as server:
        server.browse("travelling")


def test_following_shows_new_and_late_logs(lake):
    def send(log: dict) -> None:
        telemetry = Telemetry()
        telemetry.log("web", log["body"], time.time() - log["age"], INFO, {})
        telemetry.import_into(lake)

    send({"body": "first", "age": 300})
    with Server(lake) as server:
        server.browse("following", send=send)


def test_a_waterfall_of_ten_thousand_spans(lake):
    telemetry, start = Telemetry(), time.time() - 600
    root = telemetry.span("batch", "run", start, 100, {})
    for job in range(99):
        parent = telemetry.span("batch", f"job {job}", start + job, 1, {}, root)
        for step in range(100):
            span = telemetry.span("worker", f"step {job}.{step}", start + job + step / 100, 0.01, {}, parent)
            if (job, step) == (50, 7):
                fail(span, "the disk is full")
    with Server(telemetry.import_into(lake)) as server:
        server.browse("longTrace", {"trace": root["traceId"]})


def test_each_state_says_what_to_do(shop):
    with Server(shop.lake) as server:

        def start(flags: list[str]) -> None:
            server.flags = flags
            server.__enter__()

        server.browse("states", stop=lambda _: server.__exit__(), start=start)


def test_readers_sign_in_and_see_only_their_own(shop, tmp_path):
    given = {"token": "t" * 32, "password": "pässword: " * 3 + "end", "logsToken": "l" * 32}
    readers = [
        {"name": "payments", "token": given["token"], "resource": {"service.name": ["payment"]}},
        {"name": "on-call", "user": "ada", "password": given["password"]},
        {"name": "support", "token": given["logsToken"], "tables": ["logs"]},
    ]
    with Server(shop.lake, "--access", written(tmp_path / "access.yaml", {"readers": readers})) as server:
        server.browse("signingIn", given)


def test_markup_in_telemetry_stays_text(lake):
    telemetry, start, tags = Telemetry(), int(time.time()) - 600, {MARKUP: MARKUP, "note": MARKUP}
    for second in range(40):
        root = telemetry.span("plain", "call", start + second, 1, {})
        span = telemetry.span(MARKUP, MARKUP, start + second, 1, tags, root)
        fail(span, MARKUP, MARKUP, tags)
        telemetry.log(MARKUP, MARKUP, start + second, ERROR, tags, span)["severityText"] = MARKUP
    telemetry.metric(MARKUP, "failing", "gauge", {start: 1, start + 60: 1}, {"label": MARKUP}, MARKUP)
    with Server(telemetry.import_into(lake), "--rules", rules_beside(lake, "{{ $labels.label }}")) as server:
        server.wait_for_alert()
        server.browse("markup", {"markup": MARKUP})
