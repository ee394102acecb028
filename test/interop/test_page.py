"""The status page in a browser, and SDKs that are given nothing but its environment variables."""

import json
import os
import shlex
import shutil
import subprocess
import sys

from programs import ROOT, SECRET, Collector, query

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


def test_the_page_and_its_snippet(lake):
    screenshots = ROOT / "build/screenshots"
    screenshots.mkdir(parents=True, exist_ok=True)
    with Collector(lake, commit={"interval": "1h"}) as collector:
        arguments = [shutil.which("chromium"), f"http://{collector.page}", SECRET, screenshots]
        seen = json.loads(subprocess.check_output(["node", ROOT / "test/interop/page.js", *arguments]))
        assert seen["endpoint"] == collector.endpoint
        lines = seen["environment"].replace("<secret>", SECRET).splitlines()
        variables = dict(shlex.split(line)[1].split("=", 1) for line in lines)
        environment = {name: value for name, value in os.environ.items() if not name.startswith("OTEL_")} | variables
        subprocess.run([sys.executable, "-c", PYTHON], env=environment, check=True)
        subprocess.run(["node", "-e", NODE], env=environment, check=True)
    spans = query(lake, "select otel_span_name, stream_name from traces where otel_scope_name = 'interop' order by 1")
    assert spans == [("from Node", "web"), ("from Python", "web")]
