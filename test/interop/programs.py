"""Runs the built programs."""

import json
import socket
import subprocess
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

ROOT = Path(__file__).resolve().parents[2]
SHOP = ROOT / "testdata/shop.jsonl"
SECRET = "s" * 48


def lakehouse(*words: object) -> str:
    done = subprocess.run([ROOT / "bin/lakehouse", *map(str, words)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def query(lake: Path, sql: str) -> list[tuple[Any, ...]]:
    return [tuple(json.loads(line).values()) for line in lakehouse("query", lake, sql, "--format", "json").splitlines()]


def summary(lake: Path, table: str = "logs") -> dict[str, Any]:
    """A table's row in `lakehouse tables`."""
    rows = map(json.loads, lakehouse("tables", lake, "--format", "json").splitlines())
    return next(row for row in rows if row["name"] == table)


def ddl(lake: Path, dialect: str) -> list[str]:
    return lakehouse("ddl", lake, "--dialect", dialect).split(";\n")[:-1]


def documented_delete(engine: str) -> str:
    """The code in an engine's row of the docs' table of deletes."""
    section = (ROOT / "docs/guides/engines.md").read_text().split("## Deleting rows")[1]
    return next(line for line in section.splitlines() if line.startswith(f"| {engine} |")).split("`")[1]


def free_address() -> str:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{probe.getsockname()[1]}"


def is_listening(address: str) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", int(address.split(":")[1]))) == 0


def eventually(holds: Callable[[], object], seconds: float = 60) -> None:
    deadline = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.1)


class Collector:
    """The distro with one stream, the status page and its own metrics, for the length of a `with` block."""

    def __init__(self, lake: Path, **settings: Any) -> None:
        self.receiver, self.page, self.metrics = free_address(), free_address(), free_address()
        self.endpoint = f"http://{self.receiver}/otlp/shop/web"
        self.config = lake.parent / "collector.yaml"
        pipeline = {"receivers": ["otlp"], "exporters": ["lakehouse"]}
        status = {"endpoint": self.page, "public_url": f"http://{self.receiver}"}
        http = {"endpoint": self.receiver, "middlewares": [{"id": "lakehouse_streams"}]}
        host, port = self.metrics.split(":")
        prometheus = {"host": host, "port": int(port), "without_units": True, "without_type_suffix": True}
        self.config.write_text(json.dumps({
            "extensions": {"lakehouse_streams": {"streams": [{"project": "shop", "source": "web", "secret": SECRET}]}},
            "receivers": {"otlp": {"protocols": {"http": http}}},
            "exporters": {"lakehouse": {"url": str(lake), "status": status, **settings}},
            "service": {
                "extensions": ["lakehouse_streams"],
                "pipelines": dict.fromkeys(["logs", "metrics", "traces"], pipeline),
                "telemetry": {"metrics": {"readers": [{"pull": {"exporter": {"prometheus": prometheus}}}]}},
            },
        }))

    def __enter__(self) -> Self:
        self.process = subprocess.Popen([ROOT / "bin/otelcol-lakehouse", "--config", self.config])
        eventually(lambda: is_listening(self.receiver) or self.process.poll() is not None)
        assert self.process.poll() is None
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        assert self.process.wait(60) == 0

    def send_shop(self) -> None:
        for signal, line in zip(["logs", "traces", "metrics"], SHOP.read_bytes().splitlines(), strict=True):
            self.send(signal, line)

    def send(self, signal: str, body: bytes) -> None:
        url = f"{self.endpoint}/{SECRET}/v1/{signal}"
        urllib.request.urlopen(urllib.request.Request(url, body, {"Content-Type": "application/json"})).close()

    def table(self, name: str) -> dict[str, Any]:
        with urllib.request.urlopen(f"http://{self.page}/api/tables") as answer:
            return next(table for table in json.load(answer) if table["name"] == name)

    def job_error(self, name: str) -> str:
        """What the status page says of a job's last run. It is empty unless that failed."""
        with urllib.request.urlopen(f"http://{self.page}/api/status") as answer:
            return "".join(job["error"] or "" for job in json.load(answer)["jobs"] if job["name"] == name)

    def gauge(self, name: str) -> float:
        """The value of a metric that has one series."""
        with urllib.request.urlopen(f"http://{self.metrics}/metrics") as answer:
            [line] = [line for line in answer.read().decode().splitlines() if line.startswith(name + "{")]
        return float(line.split()[-1])
