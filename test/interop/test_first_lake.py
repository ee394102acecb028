"""Follows docs/guides/first-lake.md, with moto in place of AWS."""

import json
import os
import re
import shlex
import subprocess
import sys
import urllib.parse
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path

import pytest
import yaml

from catalogs import ENVIRONMENT, REGION, Moto
from programs import ROOT, eventually, free_address, is_listening

PAGE = (ROOT / "docs/guides/first-lake.md").read_text()
BUCKET, LOG = "my-bucket", "my first log"
# moto takes any access key. Each role has its own, so that its requests can be told apart.
WRITER, READER = "writer", "reader"


def blocks(language: str) -> list[str]:
    return [code for name, code in re.findall(r"(?ms)^```(\w*)\n(.*?)^```", PAGE) if name == language]


def json_argument(command: str) -> str:
    """The last argument of one of the page's commands."""
    [block] = [block for block in blocks("") if command in block]
    return shlex.split(block)[-1]


def post(url: str, body: str = "") -> None:
    urllib.request.urlopen(urllib.request.Request(url, body.encode(), {"Content-Type": "application/json"})).close()


class Team:
    """Runs the page's programs. Every address is on loopback, and the region is given only as AWS_REGION."""

    def __init__(self, moto: Moto, folder: Path) -> None:
        self.moto, self.folder = moto, folder
        self.lake = f"s3://{BUCKET}/otel?use_path_style=true&endpoint={moto.uri}"
        self.receiver, self.page, self.server = free_address(), free_address(), free_address()

    def environment(self, key: str) -> dict[str, str]:
        own = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
        return own | ENVIRONMENT | {
            "AWS_ACCESS_KEY_ID": key, "AWS_REGION": REGION, "AWS_ENDPOINT_URL": self.moto.uri, "LAKE_URL": self.lake,
            "XDG_CACHE_HOME": str(self.folder / "cache"),
        }

    @contextmanager
    def running(self, key: str, address: str, program: str, *words: object) -> Iterator[None]:
        command = [ROOT / "bin" / program, *map(str, words)]
        process = subprocess.Popen(command, cwd=self.folder, env=self.environment(key))
        try:
            eventually(lambda: is_listening(address) or process.poll() is not None)
            assert process.poll() is None
            yield
        finally:
            process.terminate()
            status = process.wait(60)
        assert status == 0

    def collector(self):
        """It has the example's config, but for its addresses and shorter waits for the mirror and the upkeep."""
        catalog = {"uri": self.moto.uri, "properties": {"s3.endpoint": self.moto.uri}}
        exporter = {
            "status": {"endpoint": self.page}, "upkeep": {"interval": "1s"},
            "iceberg": {"interval": "1s", "catalog": catalog},
        }
        protocols = {"http": {"endpoint": self.receiver}, "grpc": {"endpoint": free_address()}}
        changes = json.dumps({
            "receivers": {"otlp": {"protocols": protocols}},
            "exporters": {"lakehouse": exporter},
            "service": {"telemetry": {"metrics": {"level": "none"}}},
        })
        configs = ["--config", ROOT / "examples/aws.yaml", "--config", f"yaml:{changes}"]
        return self.running(WRITER, self.receiver, "otelcol-lakehouse", *configs)

    def serve(self):
        return self.running(READER, self.server, "lakehouse", "serve", self.lake, "--listen", self.server)

    def lakehouse(self, command: str, *flags: str) -> str:
        words = [ROOT / "bin/lakehouse", command, self.lake, *flags]
        return subprocess.check_output(words, env=self.environment(READER), text=True)

    def pyiceberg(self, program: str) -> str:
        # Without a region of its own, PyIceberg would ask AWS for the bucket's.
        properties = {"GLUE__ENDPOINT": self.moto.uri, "S3__ENDPOINT": self.moto.uri, "CLIENT__REGION": REGION}
        settings = {f"PYICEBERG_CATALOG__GLUE__{name}": value for name, value in properties.items()}
        return subprocess.check_output([sys.executable, "-c", program], env=self.environment("x") | settings, text=True)

    def explore_logs(self, query: str) -> list[str]:
        """Asks the Loki data source of the provisioning file."""
        sources = yaml.safe_load((ROOT / "deploy/grafana-datasources.yaml").read_text())["datasources"]
        [url] = [source["url"] for source in sources if source["name"] == "Lakehouse logs"]
        url = url.replace("127.0.0.1:8891", self.server)
        with urllib.request.urlopen(f"{url}/loki/api/v1/query_range?query={urllib.parse.quote(query)}") as answer:
            return [value[1] for stream in json.load(answer)["data"]["result"] for value in stream["values"]]


def permission_for(request: dict[str, str]) -> tuple[str, str | None]:
    """The IAM action that a request needs, and for S3 its resource."""
    if target := request["HTTP_X_AMZ_TARGET"]:
        return target.replace("AWSGlue.", "glue:"), None
    method, path = request["REQUEST_METHOD"], request["PATH_INFO"].strip("/")
    if method == "GET" and "list-type=2" in request["QUERY_STRING"]:
        return "s3:ListBucket", f"arn:aws:s3:::{path}"
    verb = {"GET": "Get", "HEAD": "Get", "PUT": "Put", "DELETE": "Delete"}[method]
    return f"s3:{verb}Object", f"arn:aws:s3:::{path}"


def unused_actions(policy: str, requests: list[dict[str, str]]) -> set[str]:
    """Fails unless the policy allows each request."""
    statements = json.loads(policy)["Statement"]
    allowed = [(action, pattern) for s in statements for action in s["Action"] for pattern in s["Resource"]]
    needed = set(map(permission_for, requests))
    for action, resource in needed:
        patterns = [pattern for name, pattern in allowed if name == action]
        assert any(resource is None or fnmatchcase(resource, pattern) for pattern in patterns), (action, resource)
    return {action for action, _ in allowed} - {action for action, _ in needed}


@pytest.fixture
def team(moto: Moto, tmp_path: Path) -> Team:
    s3, rules = moto.boto("s3"), json.loads(json_argument("put-bucket-lifecycle-configuration"))
    s3.create_bucket(Bucket=BUCKET)
    s3.put_bucket_lifecycle_configuration(Bucket=BUCKET, LifecycleConfiguration=rules)
    return Team(moto, tmp_path)


def test_a_log_reaches_the_bucket_glue_and_lokis_api_within_the_pages_policies(team, moto):
    first = json_argument("curl")
    with team.collector():
        post(f"http://{team.receiver}/v1/logs", first)
        post(f"http://{team.page}/api/flush")
        assert "logs" in team.lakehouse("tables")
        assert LOG in team.lakehouse("logs", "--service", "hello")
        eventually(lambda: moto.client().table_exists("otel.logs"))
        with team.serve():
            assert team.explore_logs(*blocks("logql")) == [LOG]
        eventually(lambda: moto.boto("s3").list_objects_v2(Bucket=BUCKET, Prefix="otel/_lakehouse/upkeep/")["KeyCount"])
        # The stop commits this one, updates the table in Glue, and deletes the upkeep's leases.
        post(f"http://{team.receiver}/v1/logs", first.replace(LOG, "my second log"))
    printed = team.pyiceberg(*blocks("python"))
    assert LOG in printed and "my second log" in printed

    writer, reader = blocks("json")
    # Only a large upload that fails is aborted.
    assert unused_actions(writer, moto.requests(WRITER)) == {"s3:AbortMultipartUpload"}
    assert unused_actions(reader, moto.requests(READER)) == set()
