"""LogQL's values against SQL over the same rows, and its syntax against the grammar that Grafana's editor uses."""

import json
import random
import subprocess
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from logql_queries import Queries
from programs import ROOT, eventually, free_address, is_listening, lakehouse, query

START = 1_767_268_800  # 2026-01-01T12:00Z
FIRST, LAST, STEP = START - 40, START + 700, 37


def some_logs(rng: random.Random, service: str, seconds: range) -> str:
    """The service web writes JSON, and pay writes logfmt. No two logs of a service have the same time."""
    records = []
    for second in rng.sample(seconds, len(seconds) // 2):
        fields = {"route": f"/{rng.randrange(3)}", "ms": rng.randrange(-20, 500) / 4, "took": f"{rng.randrange(900)}ms"}
        fields |= {"size": f"{rng.randrange(90)}KB", "peer": f"10.0.{rng.randrange(3)}.{rng.randrange(256)}"}
        body = json.dumps(fields) if service == "web" else " ".join(f"{key}={value}" for key, value in fields.items())
        attributes = [{"key": key, "value": {"intValue": str(rng.randrange(3))}} for key in ["zone", "tries"]]
        nanos = second * 10**9 + rng.choice([0, rng.randrange(10**6) * 1000])
        records.append({"timeUnixNano": str(nanos), "body": {"stringValue": body}, "attributes": attributes})
    resource = {"attributes": [{"key": "service.name", "value": {"stringValue": service}}]}
    return json.dumps({"resourceLogs": [{"resource": resource, "scopeLogs": [{"logRecords": records}]}]})


class Server:
    def __init__(self, lake: Path) -> None:
        self.lake, self.address = lake, free_address()

    def ask(self, text: str, start: int = FIRST, end: int = LAST) -> Any:
        form = urllib.parse.urlencode({"query": text, "start": start, "end": end, "step": STEP, "limit": 5000})
        try:
            with urllib.request.urlopen(f"http://{self.address}/loki/api/v1/query_range", form.encode()) as answer:
                return json.load(answer)["data"]["result"]
        except urllib.error.HTTPError as refusal:
            pytest.fail(f"{text}: {refusal.read().decode()}")


@pytest.fixture(scope="module", params=["fresh", "compacted"])
def server(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    folder, rng = tmp_path_factory.mktemp("logql"), random.Random(1)
    for start, end in [(0, 10), (10, 200), (330, 340), (340, 600)]:  # The gap is longer than a window.
        file = folder / f"{start}.jsonl"
        file.write_text("\n".join(some_logs(rng, name, range(START + start, START + end)) for name in ["web", "pay"]))
        lakehouse("import", folder / "lake", file)
    if request.param == "compacted":
        lakehouse("compact", folder / "lake")
    started = Server(folder / "lake")
    with subprocess.Popen([ROOT / "bin/lakehouse", "serve", started.lake, "--listen", started.address]) as process:
        try:
            eventually(lambda: is_listening(started.address))
            yield started
        finally:
            process.terminate()


def field(name: str) -> str:
    return f"""regexp_extract(otel_body, '{name}(?:": "?|=)([^", ]+?)(?:ms|KB)?(?:[", }}]|$)', 1)"""


# "windows" has each log once for each step whose window of 100 seconds it is in.
TABLES = f"""
with parsed as (
  select epoch_us(otel_timestamp) / 1e6 as t, otel_service_name as service, otel_body as line,
    otel_attributes['zone'] as zone, otel_attributes['tries']::double as tries,
    {field("route")} as route, {field("peer")} as peer, {field("ms")}::double as ms,
    {field("took")}::double / 1000 as took, {field("size")}::double * 1000 as size
  from logs),
steps as (select range as step from range({FIRST}, {LAST} + 1, {STEP})),
windows as (from steps join parsed on t > step - 100 and t <= step),
counts as (select step, route, zone, count(*) as n from windows where service = 'web' group by all),
routes as (select step, route, sum(n) as n from counts group by all)
"""
WEB, PAY = '{service_name="web"} | json', '{service_name="pay"} | logfmt'
COUNTS, ROUTES = (f"sum by ({by}) (count_over_time({WEB} [100s]))" for by in ["route, zone", "route"])


def by_route(value: str, service: str = "web", where: str = "true") -> str:
    return f"select step, route, {value} from windows where service = '{service}' and {where} group by all"


RISES = """(select *, ms - lag(ms) over (partition by step, route order by t) as rise
  from windows where service = 'web' and ms >= 0)"""

# The SQL gives a step, the values of a series's labels in the order of their names, and its value.
METRICS = {
    f"sum by (route) (count_over_time({WEB} [100s]))": by_route("count(*)"),
    f"sum by (route) (rate({PAY} [100s]))": by_route("count(*) / 100", "pay"),
    f"sum by (route) (bytes_over_time({WEB} [100s]))": by_route("sum(strlen(line))"),
    f"sum by (route) (bytes_rate({WEB} [100s]))": by_route("sum(strlen(line)) / 100"),
    f"sum by (route) (rate({WEB} | unwrap ms [100s]))": by_route("sum(ms) / 100"),
    f"sum by (route) (sum_over_time({PAY} | unwrap bytes(size) [100s]))": by_route("sum(size)", "pay"),
    f"avg_over_time({WEB} | unwrap duration(took) [100s]) by (route)": by_route("avg(took)"),
    f"max by (route) (max_over_time({WEB} | unwrap duration_seconds(took) [100s]))": by_route("max(took)"),
    **{f"{function}_over_time({WEB} | unwrap ms [100s]) by (route)": by_route(value) for function, value in {
        "min": "min(ms)", "max": "max(ms)", "first": "arg_min(ms, t)", "last": "arg_max(ms, t)",
        "stddev": "stddev_pop(ms)", "stdvar": "var_pop(ms)"}.items()},
    **{f"quantile_over_time({q}, {WEB} | unwrap ms [100s]) by (route)": by_route(f"quantile_cont(ms, {q})")
       for q in [0, 0.5, 0.99, 1]},
    f"rate_counter({WEB} | keep route, ms | unwrap ms | ms >= 0 [100s])":
        f"select step, route, coalesce(sum(if(rise < 0, ms, rise)), 0) / 100 from {RISES} group by all",
    **{f'{function}{{service_name=~".+"}} | unwrap tries [100s]) without (detected_level)':
       f"select step, service, zone, {value} from windows group by all" for function, value in {
           "avg_over_time(": "avg(tries)", "stdvar_over_time(": "var_pop(tries)",
           "quantile_over_time(0.4, ": "quantile_cont(tries, 0.4)"}.items()},
    'absent_over_time({service_name="web"}[100s])':
        "select step, 'web', 1 from steps where step not in (select step from counts)",
    'sum(count_over_time({service_name=~".+"}[10s] offset 1m))':
        "select step, count(*) from steps join parsed on t > step - 70 and t <= step - 60 group by all",

    f"sum by (route) (count_over_time({WEB} | took > 0.4s and size <= 50KB or ms < 0 [100s]))":
        by_route("count(*)", where="(took > 0.4 and size <= 50000 or ms < 0)"),
    f'sum by (route) (count_over_time({WEB} | peer = ip("10.0.1.0/24") [100s]))':
        by_route("count(*)", where="peer like '10.0.1.%'"),
    f'sum by (route) (count_over_time({PAY} != ip("10.0.0.0-10.0.1.255") |> "<_>ms=1<_>" [100s]))':
        by_route("count(*)", "pay", "peer like '10.0.2.%' and line like '%ms=1%'"),
    **{f'sum by (r) (count_over_time({{service_name="{service}"}} | {stage} [100s]))': by_route("count(*)", service)
       for service, stage in [
           ("web", 'json r="route"'), ("pay", 'logfmt --strict r="route"'), ("pay", 'pattern "route=<r> <_>"'),
           ("pay", "regexp `=(?P<r>/.)`"), ("web", "json | label_format r=route"),
           ("web", "json | line_format `r={{.route}}` | logfmt"), ("pay", "decolorize | logfmt r=`route`")]},
    f"sum by (route) (sum_over_time({WEB} | label_format x=`{{{{mulf .ms .tries}}}}` | unwrap x [100s]))":
        by_route("sum(ms * tries)"),

    **{f"{operator} without (zone) ({COUNTS})": f"select step, route, {function}(n) from counts group by all"
       for operator, function in {"sum": "sum", "avg": "avg", "min": "min", "max": "max", "count": "count",
                                  "stddev": "stddev_pop", "stdvar": "var_pop"}.items()},
    **{f"sum by (route) ({operator} by (route) (2, {COUNTS}))":
       f"select step, route, list_sum({function}(n, 2)) from counts group by all"
       for operator, function in {"topk": "max", "bottomk": "min"}.items()},
    f"sort_desc({ROUTES}) * 2 ^ 2 % 7 - 1": "select step, route, n * 4 % 7 - 1 from routes",
    f"{ROUTES} > 15": "from routes where n > 15",
    f"{ROUTES} <= bool 15": "select step, route, (n <= 15)::int from routes",
    f"{COUNTS} / ignoring (zone) group_left {ROUTES}":
        "select step, route, zone, counts.n / routes.n from counts join routes using (step, route)",
    f"{ROUTES} - on (route) group_right {COUNTS}":
        "select step, route, zone, routes.n - counts.n from counts join routes using (step, route)",
    f"{ROUTES} and on (route) {COUNTS} > 7": "from routes semi join (from counts where n > 7) using (step, route)",
    f"{ROUTES} unless on (route) {COUNTS} > 7": "from routes anti join (from counts where n > 7) using (step, route)",
    f"sum({ROUTES}) or vector(0)":
        "select step, coalesce(sum(n), 0) from steps left join routes using (step) group by 1",
    f'label_replace({ROUTES}, "route", "r$1", "route", "/(.)")': "select step, 'r' || route[2:], n from routes",
}


@pytest.mark.parametrize("logql", METRICS)
def test_a_metric_agrees_with_sql(server: Server, logql: str) -> None:
    want = {tuple(row[:-1]): float(row[-1]) for row in query(server.lake, TABLES + METRICS[logql])}
    assert want
    for _ in range(2):  # The second answer may come from what is remembered of files.
        got = {(step, *(value for _, value in sorted(series["metric"].items()))): float(number)
               for series in server.ask(logql) for step, number in series["values"]}
        assert got == pytest.approx(want)


TEMPLATES = {
    "{{.route | upper | replace `/` `-`}} {{.peer | trunc 6}} {{substr 3 6 .peer}}":
        "replace(route, '/', '-') || ' ' || peer[:6] || ' ' || peer[4:6]",
    "{{alignRight 12 .peer}}{{alignLeft 3 .route}}{{repeat (int .tries) .zone}}":
        "lpad(peer, 12, ' ') || rpad(route, 3, ' ') || repeat(zone, tries::int)",
    "{{divf .ms 8 | printf `%.5f`}} {{duration .took | printf `%.3f`}} {{bytes .size | int}} {{floor .ms | int}}":
        "printf('%.5f %.3f %d %d', ms / 8, took, size::int, floor(ms)::int)",
    "{{__line__ | b64enc}} {{urlencode .route}} {{count `0` .peer}} {{regexReplaceAll `(.)\\.` .peer `$1:`}}":
        "concat_ws(' ', base64(encode(line)), url_encode(route), len(regexp_extract_all(peer, '0')), "
        "replace(peer, '.', ':'))",
    "{{__timestamp__ | date `15:04:05`}} {{if hasSuffix `1` .route}}one{{else}}{{.none | default `-`}}{{end}}":
        "strftime(make_timestamp(floor(t)::bigint * 1000000), '%H:%M:%S ') || if(route = '/1', 'one', '-')",
}


@pytest.mark.parametrize("template", TEMPLATES)
def test_a_template_agrees_with_sql(server: Server, template: str) -> None:
    streams = server.ask(f"{WEB} | line_format {json.dumps(template)}")
    got = [line for _, line in sorted(value for stream in streams for value in stream["values"])]
    sql = f"{TABLES} select {TEMPLATES[template]} from parsed where service = 'web' order by t"
    assert got == [line for (line,) in query(server.lake, sql)]


JUDGE = """
const {parser} = require("@grafana/lezer-logql");
const isValid = text => !parser.parse(text).toString().includes("⚠");
console.log(JSON.stringify(JSON.parse(require("fs").readFileSync(0, "utf8")).filter(isValid)));
"""


def test_what_the_public_grammar_accepts_is_answered(server: Server) -> None:
    maker = Queries(seed=1)
    made = [maker.query() for _ in range(3000)]
    valid = json.loads(subprocess.check_output(["node", "-e", JUDGE], input=json.dumps([*made, "rate("]), text=True))
    assert "rate(" not in valid and len(valid) > len(made) / 2
    for text in valid:
        server.ask(text, START - 10**6, START - 10**6 + STEP)  # No log is that old, so no stage can fail.
