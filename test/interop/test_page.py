"""The status page in a browser, and SDKs that are given nothing but its environment variables."""

import json
import os
import shlex
import signal
import subprocess
import sys
import urllib.request
from collections.abc import Callable
from typing import Any

import yaml

import samples
from browser import run_scenario
from programs import SECRET, Collector, free_address, is_listening, lakehouse, query

PYTHON = """
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider, export
provider = TracerProvider()
provider.add_span_processor(export.SimpleSpanProcessor(OTLPSpanExporter()))
provider.get_tracer("interop").start_span("from Python").end()
"""
NODE = """
const sdk = new (require("@opentelemetry/sdk-node").NodeSDK)();
sdk.start();
require("@opentelemetry/api").trace.getTracer("interop").startSpan("from Node").end();
sdk.shutdown();
"""


def browse(collector: Collector, scenario: str, **actions: Callable[[Any], object]) -> Any:
    given = {"address": f"http://{collector.page}", "endpoint": collector.endpoint, "secret": SECRET}
    return run_scenario("page.js", scenario, given, **actions)


def merged(config: Any, added: Any) -> Any:
    """As the collector merges two files: maps are joined, and a list is replaced."""
    if not isinstance(config, dict):
        return added
    return config | {key: merged(config.get(key), value) for key, value in added.items()}


def test_the_page_and_its_snippet(lake):
    with Collector(lake, commit={"interval": "1h150s"}) as collector:
        seen = browse(collector, "sending", compact=lambda _: lakehouse("compact", lake))
        assert seen["endpoint"] == collector.endpoint
        lines = seen["environment"].replace("<secret>", SECRET).splitlines()
        variables = dict(shlex.split(line)[1].split("=", 1) for line in lines)
        environment = {name: value for name, value in os.environ.items() if not name.startswith("OTEL_")} | variables
        subprocess.run([sys.executable, "-c", PYTHON], env=environment, check=True)
        subprocess.run(["node", "-e", NODE], env=environment, check=True)
    spans = query(lake, "select otel_span_name, stream_name from traces where otel_scope_name = 'interop' order by 1")
    assert spans == [("from Node", "web"), ("from Python", "web")]


def test_the_payload_test(lake):
    with Collector(lake) as collector:
        browse(collector, "payloads")
        assert collector.table("logs")["waiting"]["records"] == 0
    assert not (lake / "logs").exists()


def test_a_stream_and_a_table_from_the_page_work_in_the_config(lake, monkeypatch):
    def restart(copied: dict[str, str]) -> None:
        monkeypatch.setenv(*copied["variable"].removeprefix("export ").split("="))
        config = json.loads(collector.config.read_text())
        added = yaml.safe_load(copied["stream"])["extensions"]["lakehouse_streams"]["streams"]
        config["extensions"]["lakehouse_streams"]["streams"] += added
        config["exporters"]["lakehouse"] |= yaml.safe_load(copied["tables"])
        collector.config.write_text(json.dumps(config))
        collector.__exit__()
        collector.__enter__()

    with Collector(lake) as collector:
        browse(collector, "settingUp", restart=restart)
    assert query(lake, "select text, amount, loud from prices") == [("${price}", None, "${PRICE}")]
    assert query(lake, "select stream_name from logs") == [("app",)]


def test_a_draft_is_kept_and_harms_no_table(lake):
    with Collector(lake) as collector:
        browse(collector, "drafting")


def test_the_first_streams_yaml_merges_into_a_config(lake, monkeypatch):
    collector, health = Collector(lake), free_address()
    config = json.loads(collector.config.read_text())
    del config["receivers"]["otlp"]["protocols"]["http"]["middlewares"]
    config["extensions"], config["service"]["extensions"] = {"health_check": {"endpoint": health}}, ["health_check"]
    collector.config.write_text(json.dumps(config))
    with collector:
        copied = browse(collector, "firstStreams")
    variable, secret = copied["variable"].removeprefix("export ").split("=")
    monkeypatch.setenv(variable, secret)
    config = merged(config, yaml.safe_load(copied["yaml"]))
    assert list(config["receivers"]["otlp"]["protocols"]) == ["http"]
    collector.config.write_text(json.dumps(config))
    with collector:
        assert is_listening(health)
        url = f"http://{collector.receiver}/otlp/shop-eu/web/{secret}/v1/logs"
        body = samples.request("Logs", "logRecords", [{}]).encode()
        urllib.request.urlopen(urllib.request.Request(url, body, {"Content-Type": "application/json"})).close()
    assert query(lake, "select stream_group_name from logs") == [("shop-eu",)]


def test_the_banner_of_a_commit_names_only_the_tables_that_still_fail(lake):
    names = ["first", "second"]
    with Collector(lake, tables=[{"name": name} for name in names]) as collector:
        actions = {
            "break": lambda _: [(lake / name).touch() for name in names],
            "mend": lambda name: (lake / name).unlink(),
        }
        browse(collector, "partlyMended", **actions)


def test_trouble_is_shown_while_it_lasts(lake):
    in_the_way = lake / "logs"
    with Collector(lake, tables=[{"name": "logs"}], journal={"max_size": "1MiB"}) as collector:
        actions = {
            "break": lambda _: in_the_way.touch(),
            "mend": lambda _: in_the_way.unlink(),
            "freeze": lambda _: collector.process.send_signal(signal.SIGSTOP),
            "thaw": lambda _: collector.process.send_signal(signal.SIGCONT),
        }
        try:
            browse(collector, "trouble", **actions)
        finally:
            actions["thaw"](None)
        assert collector.table("logs")["last_error"] is None
