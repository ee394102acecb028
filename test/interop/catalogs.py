"""The servers of two catalogs: Iceberg's own REST catalog, and moto as both Glue and S3."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import boto3
from pyiceberg.catalog import Catalog, load_catalog

from programs import eventually, free_address

KEY, REGION, BUCKET = "test", "us-east-1", "lake"
# What our programs need in their environment to reach moto.
ENVIRONMENT = {"AWS_ACCESS_KEY_ID": KEY, "AWS_SECRET_ACCESS_KEY": KEY, "AWS_EC2_METADATA_DISABLED": "true"}


class Server:
    """It keeps its port when it is stopped and started again."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.port = int(free_address().split(":")[1])
        self.uri = f"http://127.0.0.1:{self.port}"

    def command(self) -> list[object]:
        raise NotImplementedError

    def start(self) -> None:
        log = self.folder / "server.log"
        with log.open("a") as output:
            self.process = subprocess.Popen(list(map(str, self.command())), stdout=output, stderr=output)
        eventually(lambda: self.listening() or self.process.poll() is not None)
        assert self.process.poll() is None, log.read_text()[-4000:]

    def listening(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()


class RestCatalog(Server):
    def command(self) -> list[object]:
        jars = f"{os.environ['ICEBERG_JARS']}/catalog"
        options = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", f"-Djava.io.tmpdir={self.folder}"]
        return ["java", *options, "-cp", f"{jars}:{jars}/*", "RestCatalog", self.port, self.folder]

    def client(self) -> Catalog:
        return load_catalog("rest", type="rest", uri=self.uri)


class Moto(Server):
    """Each request takes 50 ms more, as it would in AWS."""

    def command(self) -> list[object]:
        return [sys.executable, Path(__file__).with_name("slow_moto.py"), self.port, 0.05, self.folder / "requests"]

    def requests(self, key: str) -> list[dict[str, str]]:
        """Those that were signed with an access key, each as some of its WSGI variables."""
        listed = map(json.loads, (self.folder / "requests").read_text().splitlines())
        return [request for request in listed if f"Credential={key}/" in request["HTTP_AUTHORIZATION"]]

    def boto(self, service: str):
        return boto3.client(
            service, REGION, endpoint_url=self.uri, aws_access_key_id=KEY, aws_secret_access_key=KEY)

    def client(self) -> Catalog:
        return load_catalog("glue", **{
            "type": "glue", "glue.endpoint": self.uri, "s3.endpoint": self.uri,
            "client.region": REGION, "client.access-key-id": KEY, "client.secret-access-key": KEY,
        })

    def delta_rs_options(self) -> dict[str, str]:
        return ENVIRONMENT | {"AWS_ENDPOINT_URL": self.uri, "AWS_REGION": REGION, "AWS_ALLOW_HTTP": "true"}


class BucketLake:
    """A lake in moto's bucket. As text, it is the URL that our programs take."""

    def __init__(self, moto: Moto, parent: Path) -> None:
        self.parent = parent  # Tests keep a lake's configs and inputs beside it, so this is a local folder.
        self.url = f"s3://{BUCKET}/otel?region={REGION}&use_path_style=true&endpoint={moto.uri}"
        moto.boto("s3").create_bucket(Bucket=BUCKET)

    def __str__(self) -> str:
        return self.url
