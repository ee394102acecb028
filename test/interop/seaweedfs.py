"""An S3 server with one bucket, for the engines that do not write to a local disk."""

import json
import subprocess
import uuid
from pathlib import Path

import pyarrow.fs

from programs import eventually, free_address

KEY, REGION, BUCKET = "test", "us-east-1", "lake"
# What our programs need in their environment to reach it.
ENVIRONMENT = {"AWS_ACCESS_KEY_ID": KEY, "AWS_SECRET_ACCESS_KEY": KEY, "AWS_EC2_METADATA_DISABLED": "true"}
PORTS = ["master.port", "volume.port", "filer.port", "s3.port"]


class Prefix:
    """A folder of the bucket. As text, it is the URL that our programs take."""

    def __init__(self, server: "SeaweedFS", parent: Path) -> None:
        self.parent = parent  # Tests keep a lake's configs and inputs beside it, so this is a local folder.
        self.path = f"{BUCKET}/{uuid.uuid4().hex}"
        self.url = f"s3://{self.path}?region={REGION}&use_path_style=true&endpoint={server.endpoint}"
        self.files = pyarrow.fs.SubTreeFileSystem(self.path, server.files)

    def __str__(self) -> str:
        return self.url

    def keys(self, folder: str) -> set[str]:
        listed = self.files.get_file_info(pyarrow.fs.FileSelector(folder, recursive=True))
        return {file.path for file in listed if file.is_file}


class SeaweedFS:
    def __init__(self, folder: Path) -> None:
        user = {"name": "test", "credentials": [{"accessKey": KEY, "secretKey": KEY}], "actions": ["Admin"]}
        (folder / "users.json").write_text(json.dumps({"identities": [user]}))
        self.ports = {name + kind: free_address().split(":")[1] for name in PORTS for kind in ["", ".grpc"]}
        self.endpoint = f"http://127.0.0.1:{self.ports['s3.port']}"
        self.files = pyarrow.fs.S3FileSystem(
            access_key=KEY, secret_key=KEY, region=REGION, endpoint_override=self.endpoint, allow_bucket_creation=True
        )
        self.log = folder / "server.log"
        with self.log.open("w") as log:
            self.process = subprocess.Popen([
                "weed", "server", f"-dir={folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1",
                "-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=256",
                "-volume.max=32", "-volume.minFreeSpace=100MiB", "-filer.localSocket=filer.sock",
                "-s3", "-s3.config=users.json", "-s3.localSocket=s3.sock", "-s3.port.iceberg=0",
                *(f"-{name}={port}" for name, port in self.ports.items()),
            ], cwd=folder, stdout=log, stderr=log)

    def wait_until_started(self) -> None:
        eventually(lambda: self.process.poll() is not None or self.takes_writes(), seconds=120)
        assert self.process.poll() is None, self.log.read_text()[-4000:]

    def takes_writes(self) -> bool:
        try:
            self.files.create_dir(BUCKET)
            # After the first write, the master waits for more volume servers, and holds up other writes meanwhile.
            for _ in range(2):
                with self.files.open_output_stream(f"{BUCKET}/ready") as file:
                    file.write(b"yes")
        except OSError:
            return False
        return True

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()
        # It opens a Unix socket beside each gRPC port, and no flag moves that.
        for port in self.ports.values():
            for socket in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
                socket.unlink()
