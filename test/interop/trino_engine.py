"""A Trino server of one node, with the catalogs delta and hive on the local disk and in one S3 server."""

import os
import subprocess
import uuid
from pathlib import Path
from typing import Any

import trino

import seaweedfs
from programs import ddl, eventually, free_address
from values import Row


def write_properties(file: Path, properties: dict[str, object]) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("".join(f"{key}={value}\n" for key, value in properties.items()))


class Trino:
    def __init__(self, folder: Path, s3_endpoint: str) -> None:
        home, address = Path(os.environ["TRINO_HOME"]), free_address()
        write_properties(folder / "etc/config.properties", {
            "node.environment": "test",
            "node.bind-ip": "127.0.0.1",
            "node.internal-address": "127.0.0.1",
            "http-server.http.port": address.split(":")[1],
            "discovery.uri": f"http://{address}",
            "web-ui.enabled": "false",
            # With static catalogs, no query can run until the node has announced them, some seconds after it starts.
            "catalog.management": "dynamic",
            "plugin.dir": home / "plugin",
        })
        storage = {
            "hive.metastore": "file",
            "hive.metastore.catalog.dir": f"file://{folder}/metastore",
            "fs.hadoop.enabled": "true",
            "fs.native-s3.enabled": "true",
            "s3.endpoint": s3_endpoint,
            "s3.region": seaweedfs.REGION,
            "s3.path-style-access": "true",
            "s3.aws-access-key": seaweedfs.KEY,
            "s3.aws-secret-key": seaweedfs.KEY,
        }
        write_properties(folder / "etc/catalog/hive.properties", {"connector.name": "hive", **storage})
        write_properties(folder / "etc/catalog/delta.properties", {
            "connector.name": "delta_lake",
            "delta.register-table-procedure.enabled": "true",
            **storage,
        })
        self.log = folder / "server.log"
        with self.log.open("w") as log:
            self.process = subprocess.Popen([
                os.environ["TRINO_JAVA"], "-Xmx3g", "-XX:TieredStopAtLevel=1", "-XX:ReservedCodeCacheSize=256m",
                "-XX:+UseG1GC", "-Djdk.attach.allowAttachSelf=true", "-Duser.timezone=UTC",
                "-Dconfig=etc/config.properties", "-cp", f"{home}/lib/*", "io.trino.server.TrinoServer",
            ], cwd=folder, stdout=log, stderr=log, env=os.environ | seaweedfs.ENVIRONMENT)
        self.connection = trino.dbapi.connect(f"http://{address}", user="test", timezone="UTC")

    def wait_until_started(self) -> None:
        eventually(lambda: "SERVER STARTED" in self.log.read_text() or self.process.poll() is not None, seconds=180)
        assert self.process.poll() is None, self.log.read_text()[-4000:]

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()

    def register(self, lake: Path, catalog: str) -> None:
        """Runs our statements in a new schema, which later statements then use."""
        schema = f"{catalog}.test_{uuid.uuid4().hex}"
        for statement in [f"create schema {schema}", f"use {schema}", *ddl(lake, "trino")]:
            self.rows(statement)

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        """Runs a statement, and sorts its answer."""
        return sorted(map(tuple, self.connection.cursor().execute(sql).fetchall()))

    def read(self, table: str) -> list[Row]:
        cursor = self.connection.cursor().execute(f"select * from {table}")
        rows = cursor.fetchall()
        return [dict(zip((column.name for column in cursor.description), row, strict=True)) for row in rows]
