"""A collector that commits numbered logs of today, while a test changes the table with another engine."""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import samples
from programs import Collector, eventually, lakehouse, query

LIVE = "select cast(otel_body as int) from logs where otel_service_name = 'live'"


class Traffic(Collector):
    def __init__(self, lake: Path, **settings: Any) -> None:
        usual = {
            "tables": samples.TABLES[:1], "commit": {"records": 1}, "upkeep": {"enabled": False},
            "journal": {"directory": str(lake.parent / "journal")},
        }
        super().__init__(lake, **usual | settings)
        self.lake = lake
        self.sent = 0

    def send_next(self) -> None:
        record = {"timeUnixNano": str(time.time_ns()), "body": {"stringValue": str(self.sent)}}
        self.send("logs", samples.request("Logs", "logRecords", [record], "live").encode())
        self.sent += 1

    def commit_next(self) -> None:
        """Sends one record, and waits until all are in the table."""
        self.send_next()
        eventually(lambda: self.committed() == self.sent)

    def committed(self) -> int:
        status = self.table("logs")
        assert not status.get("last_error")
        return status["imported"]["records"]

    @contextmanager
    def flowing(self, pause: float = 0.7) -> Iterator[None]:
        """Keeps sending for the length of a `with` block, and once more after it."""
        done = threading.Event()

        def keep_sending() -> None:
            while not done.wait(pause):
                self.send_next()

        with ThreadPoolExecutor(1) as pool:
            sender = pool.submit(keep_sending)
            try:
                yield
            finally:
                done.set()
            sender.result()
        self.commit_next()

    def each_once(self) -> list[tuple[int]]:
        """The answer to LIVE if no record is lost or doubled."""
        return [(n,) for n in range(self.sent)]

    def assert_whole_after_compaction(self) -> None:
        lakehouse("verify", self.lake)
        lakehouse("compact", self.lake)
        lakehouse("verify", self.lake)
        assert sorted(query(self.lake, LIVE)) == self.each_once()
