"""`lakehouse mcp`, asked by the Python SDK's client as an agent would."""

import asyncio
import json
from collections.abc import Callable
from pathlib import Path

import pytest
from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client

from programs import ROOT, lakehouse

DAY = {"since": "2026-01-01T11:59:00Z", "until": "2026-01-01T12:04:00Z"}
FAILED = "0af7651916cd43dd8448eb211c80319c"


def converse(lake: Path, talk: Callable, *flags: str) -> None:
    async def run() -> None:
        server = StdioServerParameters(command=str(ROOT / "bin/lakehouse"), args=["mcp", str(lake), *flags])
        async with stdio_client(server) as streams, ClientSession(*streams) as session:
            await session.initialize()

            async def call(tool: str, fails: bool = False, **arguments: object) -> tuple[list[dict], str]:
                """Gives the rows of an answer, and its remarks."""
                result = await session.call_tool(tool, arguments)
                text = result.content[0].text
                assert result.is_error == fails, text
                assert len(text.encode()) < 26_000
                lines = text.splitlines()
                rows = [json.loads(line) for line in lines if line.startswith("{") and not fails]
                return rows, " ".join(lines[len(rows) :])

            await talk(session, call)

    asyncio.run(run())


@pytest.fixture
def shop(lake):
    lakehouse("import", lake, ROOT / "testdata/shop.jsonl")
    return lake


def test_an_agent_goes_from_a_failing_service_to_its_log(shop):
    async def talk(session, call):
        tools = (await session.list_tools()).tools
        assert all(tool.annotations.read_only_hint and tool.description for tool in tools)
        asked = set()

        async def rows(tool, **arguments):
            asked.add(tool)
            return (await call(tool, **arguments))[0]

        operations = await rows("services", operations=True, **DAY)
        assert [(row["operation"], sum(row["errors_by_step"])) for row in operations if row["errors"]] == [
            ("charge card", 1)
        ]
        assert [(row["from"], row["to"]) for row in await rows("calls", **DAY)] == [("checkout", "assistant")]
        assert ("span.name", "charge card") in [(r["attribute"], r["value"]) for r in await rows("compare", **DAY)]
        assert [row["trace_id"] for row in await rows("traces", search="status:error", **DAY)] == [FAILED]
        [span] = await rows("trace", trace_id=FAILED, only_failed=True)
        details = await rows("span", trace_id=FAILED, span_id=span["span_id"])
        assert details[0]["attributes"]["service.name"] == "checkout"
        [log] = await rows("logs", search=f"trace:{FAILED} level:error", **DAY)
        assert (log["time"], log["body"]) == ("2026-01-01T12:00:00.24Z", "card declined")
        assert [row["body"] for row in await rows("log_context", id=log["id"]) if row["is_match"]] == [log["body"]]
        assert "card declined" in [row["pattern"] for row in await rows("patterns", **DAY)]
        assert {row["level"]: sum(row["counts"]) for row in await rows("log_volume", **DAY)}["ERROR"] == 1
        assert (await rows("log_fields", **DAY))[0]["key"] == "service.name"

        name = (await rows("metrics"))[0]["name"]
        [series] = await rows("promql", query=f'count({{__name__=~"{name}.*"}})', **DAY)
        assert series["values"][0] is None and series["values"][-1] >= 1
        assert {"table": "logs"} in await rows("tables")
        assert {"column": "otel_body", "type": "VARCHAR"} in await rows("tables", table="logs")
        assert await rows("query", sql="select max(otel_severity_text) as s from logs; -- it's one") != []
        assert asked == {tool.name for tool in tools}

    converse(shop, talk)


def test_sql_reaches_only_the_lake(shop, tmp_path):
    private, written = tmp_path / "private.csv", tmp_path / "written.csv"
    private.write_text("word\nswordfish\n")
    before = sorted(shop.rglob("*"))

    async def talk(_, call):
        for sql in [
            f"from '{private}'", f"from read_text('{private}')", f"from glob('{tmp_path}/*')",
            f"copy logs to '{written}'", f"select 1; copy logs to '{written}'", f"attach '{written}'",
            "set enable_external_access = true", "set memory_limit = '100GB'", "create table kept as from logs",
            "load httpfs", f"export database '{written}'",
        ]:  # fmt: skip
            assert "swordfish" not in (await call("query", fails=True, sql=sql))[1]
        assert (await call("query", sql="describe logs"))[0]
        assert {"name": "traces"} in (await call("query", sql="show tables"))[0]

    converse(shop, talk)
    assert not written.exists() and sorted(shop.rglob("*")) == before


def test_each_answer_is_bounded_and_says_how_to_ask_for_less(shop):
    async def talk(_, call):
        rows, remarks = await call("query", sql="from range(1_000_000_000_000)")
        assert len(rows) == 200 and "add a condition" in remarks
        rows, remarks = await call("query", sql="select repeat('x', 999_999) as t, range(9_999) from range(3)")
        assert len(rows) == 3 and "substr" in remarks
        rows, remarks = await call("query", sql="select repeat('x', 1500) from range(100)")
        assert len(rows) < 20 and "There is more" in remarks
        rows, remarks = await call("logs", limit=1, **DAY)
        assert len(rows) == 1 and "Add a service" in remarks
        assert "since and until choose another. Nothing was found" in (await call("logs"))[1]
        assert "needs its unit" in (await call("traces", fails=True, search="duration>5"))[1]
        assert "give a date" in (await call("logs", fails=True, since="yesterday"))[1]

    converse(shop, talk)


def test_a_query_ends_at_the_timeout(shop):
    async def talk(_, call):
        endless = "select sum(a.range * b.range) from range(9_999_999) a, range(9_999_999) b"
        assert "--timeout" in (await call("query", fails=True, sql=endless))[1]

    converse(shop, talk, "--timeout", "1s")
