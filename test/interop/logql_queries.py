"""Makes random LogQL. Each query makes sense, as far as a grammar cannot tell: its patterns compile, for example."""

import random
from collections.abc import Callable

NAMES = ["a", "route", "user_id", "_x9", "A", "level", "bytes", "duration", "ip", "rate", "k:v"]
TEXTS = ['"a"', '""', "`b c`", r'"\"é\n"', '"#|= {x}"', r"`\d+`", '"(?i)x|y"']
ADDRESSES = ['ip("10.0.0.1")', 'ip("10.0.0.0/8")', "ip(`::1-::9`)"]
NUMBERS = ["1", "0", "2.5", ".5", "1e3", "1E-2", "0x1F", "-4", "+4", "- 4"]
QUANTITIES = [*NUMBERS, "5s", "1.5h", "1h30m", "250ms", "3us", "2d", "-1s", "20B", "1.5KB", "2MiB", "3kb", "1GB"]
TEMPLATES = ['"{{.a}}"', "`{{ .a | default \"-\" | upper }} {{ __line__ }}`", '"{{if .a}}x{{end}}"', '""']
OF_LINES = ["count_over_time", "rate", "bytes_over_time", "bytes_rate", "absent_over_time"]
OF_VALUES = ["rate", "rate_counter", "absent_over_time", *(
    f"{name}_over_time" for name in ["sum", "avg", "min", "max", "first", "last", "stddev", "stdvar", "quantile"])]
COMPARISONS = ["==", "!=", ">", ">=", "<", "<="]
ARITHMETIC = ["+", "-", "*", "/", "%", "^"]

Part = str | Callable[[], str]


class Queries:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)

    def one(self, *parts: Part) -> str:
        part = self.random.choice(parts)
        return part if isinstance(part, str) else part()

    def words(self, *parts: Part) -> str:
        return "".join(self.one(part) + self.one(*[" "] * 20, "\n", "\t", " # why\n") for part in parts)

    def some(self, part: Part, *separators: str) -> str:
        return self.one(part) + "".join(self.words("", self.one(*separators), part) for _ in range(self.count()))

    def count(self) -> int:
        return self.random.choice([0, 0, 0, 1, 1, 2])

    def keyword(self, *words: str) -> str:
        word = self.one(*words)
        return self.one(word, word, word, word.upper())

    def name(self) -> str:
        return self.one(*NAMES)

    def names(self) -> str:
        return self.one("()", *[lambda: f"({self.some(self.name, ',')})"] * 3)

    def matcher(self) -> str:
        return self.name() + self.one("=", "!=", " =~ ", "!~") + self.one(*TEXTS)

    def line_filter(self) -> str:
        return self.one(
            lambda: self.words(self.one("|=", "!=", "|~", "!~"), self.some(lambda: self.one(*TEXTS), "or")),
            lambda: self.words(self.one("|>", "!>"), self.some('"<_> a <_>"', "or")),
            lambda: self.words(self.one("|=", "!="), self.one(*ADDRESSES)))

    def label_filter(self) -> str:
        def comparison() -> str:
            return self.one(
                self.matcher, self.matcher,
                lambda: self.words(self.name, self.one("=", *COMPARISONS), self.one(*QUANTITIES)),
                lambda: self.words(self.name, self.one("=", "!="), self.one(*ADDRESSES)),
                lambda: f"({self.label_filter()})")

        return self.some(comparison, self.keyword("and"), self.keyword("or"), ",", "")

    def stage(self) -> str:
        def parameters(*sources: str) -> str:
            return self.one("", self.some(lambda: self.name() + self.one("", *sources), ","))

        return self.one(self.line_filter, self.line_filter, *[lambda: "| " + self.one(
            self.label_filter, self.label_filter, lambda: self.keyword("unpack", "decolorize"),
            lambda: self.words(self.keyword("json"), parameters('="a.b[0]"', '=`["c d"].e`')),
            lambda: self.words("logfmt", self.one("", "--strict", "--keep-empty --strict"), parameters('="a.b"')),
            lambda: self.words(self.keyword("pattern"), '"<a> - <_> <b>"'),
            lambda: self.words(self.keyword("regexp"), r"`(?P<a>\w+)`"),
            lambda: self.words(self.keyword("line_format"), self.one(*TEMPLATES)),
            lambda: self.words("label_format", self.one("", "z=a,"), self.name, "=", self.one(self.name, *TEMPLATES)),
            lambda: self.words(self.keyword("drop", "keep"), self.some(lambda: self.one(self.name, self.matcher), ",")),
        )] * 5)

    def selector(self) -> str:
        return "{" + self.some(self.matcher, ",") + "}"

    def pipeline(self) -> str:
        """A line filter's != would continue a name that ends a stage, so a filter with |= stands between those."""
        stages = [self.stage() for _ in range(self.count() + self.count())]
        return self.words(*('|= "" ' + stage if stage.startswith("!") else stage for stage in stages))

    def grouping(self) -> str:
        return self.one("", lambda: self.words(self.keyword("by", "without"), self.names))

    def range(self) -> str:
        function, unwrap = self.one(*OF_LINES), ""
        if self.random.random() < 0.5:
            conversion = self.one("{}", "{}", "bytes({})", "duration({})", "duration_seconds({})")
            function = self.one(*OF_VALUES)
            unwrap = self.words("| unwrap", conversion.format(self.name()), self.one("", "| " + self.label_filter()))
        window = self.one("[5m]", "[1h30m]", "[ 90s ]", "[1.5m]", "[1d]", "[1w]", "[500ms]")
        window += self.one("", "", " offset 1h", " offset -5m", " OFFSET 0s")
        selector, pipeline = self.selector(), self.pipeline()
        inner = self.one(*(self.words(*parts) for parts in [
            (selector, pipeline, unwrap, window), (selector, window, pipeline, unwrap),
            ("(", selector, pipeline, unwrap, ")", window), ("(", selector, pipeline, unwrap, window, ")"),
            ("(", selector, ")", window, unwrap)]))
        parameter = "0.9, " if function == "quantile_over_time" else ""
        return f"{function}({parameter}{inner}) {self.grouping()}"

    def aggregation(self) -> str:
        operator = self.keyword("sum", "avg", "min", "max", "count", "stddev", "stdvar", "topk", "bottomk")
        operator = self.one(*[operator] * 9, "approx_topk")
        inner = f"({'3, ' if operator.lower().endswith('k') else ''}{self.series()})"
        return self.one(self.words(operator, self.grouping, inner), self.words(operator, inner, self.grouping))

    def operation(self) -> str:
        operator = self.one(*ARITHMETIC, *COMPARISONS) + self.one("", "", " bool")
        if self.random.random() < 0.4:
            return f"({self.words(self.one(*NUMBERS), operator, self.series)})"
        side = self.one("", lambda: self.words(self.keyword("group_left", "group_right"), self.names))
        matching = self.one("", self.words(self.keyword("on", "ignoring"), self.names, side))
        return self.words(self.series, self.one(operator, self.keyword("and", "or", "unless")), matching, self.series)

    def series(self) -> str:
        return self.one(
            *[self.range] * 6, self.aggregation, self.aggregation, self.operation, self.operation, "vector(1.5)",
            lambda: f"({self.series()} {self.one(*ARITHMETIC, *COMPARISONS)} {self.one(*NUMBERS)})",
            lambda: f"{self.keyword('sort', 'sort_desc')}({self.series()})",
            lambda: f'label_replace({self.series()}, "a", "$1", `route`, "(.*)")')

    def query(self) -> str:
        return self.one(
            lambda: self.selector() + self.pipeline(), lambda: f"({self.selector()} {self.pipeline()})",
            self.series, self.series, self.series,
            lambda: self.some(lambda: self.one(*NUMBERS), *ARITHMETIC, *COMPARISONS))
