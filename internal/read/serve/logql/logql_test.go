package logql

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	promparser "github.com/prometheus/prometheus/promql/parser"
	"github.com/stretchr/testify/require"
)

// apply returns the labels that a query leaves on a line of the stream {app="shop"}, or "-" if it drops the line.
func apply(t *testing.T, query, line string) string {
	q, err := Parse(query)
	require.NoError(t, err, query)
	var e Entry
	e.Reset(line, Labels{{Name: "app", Value: "shop"}})
	e.Time = time.Date(2026, 3, 1, 12, 0, 0, 5, time.FixedZone("", 3600))
	if !q.Logs.Selects(e.Labels) || !keepsLine(q.Logs, line) || !q.Logs.Process(&e) {
		return "-"
	}
	var pairs []string
	if e.Line != line {
		pairs = append(pairs, "«"+e.Line+"»")
	}
	for _, l := range e.Labels {
		if l.Name != DetailsLabel && l.Origin != Stream {
			pairs = append(pairs, l.Name+"="+l.Value)
		}
	}
	return strings.Join(pairs, " ")
}

func TestSelectorsAndLineFilters(t *testing.T) {
	for query, keeps := range map[string]bool{
		`{app="shop"}`: true, `{app=~"sho"}`: false, `{app=~"s.*", other=""}`: true, `{app!~"shop|x"}`: false,
		"{app=`shop`} |= ``": true, `({app="shop"} |= "card") # why`: true,
		`{} |= "Card"`: false, `{} |~ "(?i)Card"`: true, `{} |= "c.rd"`: false, `{} |= "\"#1\""`: true,
		`{} != "card"`: false, `{} !~ "^declined"`: true, `{} |= "card" != "declined"`: false,
		`{} |= "x" or "card"`: true, `{} != "x" or "card"`: false, `{} != "x" or "y"`: true,
		`{} | logfmt != "card"`:     false,
		`{} |> "card <_> declined"`: true, `{} |> "<_>card<_>"`: false, `{} !> "x<_>" or "<_>declined"`: false,
	} {
		require.Equal(t, keeps, apply(t, query, `card "#1" declined`) != "-", query)
	}
	require.NotEqual(t, "-", apply(t, `{} |~ "Exception.*Main"`, "Exception\n\tat Main"))
}

func TestACaptureEndsAtALineBreak(t *testing.T) {
	const line = "error: boom\n\tat Main"
	require.Equal(t, "cause=boom", apply(t, `{} | regexp "error: (?P<cause>.*)"`, line))
	require.Equal(t, "cause=boom\n\tat Main", apply(t, `{} | regexp "(?s)error: (?P<cause>.*)"`, line))
}

func TestParsers(t *testing.T) {
	for _, c := range [][3]string{
		{"json", `{"a.b": 1.50, "n": {"m": {"k": true}}, "list": [{"x": 1}], "no": null, "9": "é\n"}`,
			"a_b=1.50 n_m_k=true _9=é\n"},
		{"json", ` {"app": "other", "a": "first", "a": "second", "e": ""}`,
			"app_extracted=other a=first a_extracted=second"},
		{"json | json", `{"user.id": 1, "user_id": 2, "user-id": 1}`, "user_id=1 user_id_extracted=2"},
		{"logfmt", "stack=\"boom\n\tat \\\"main\\\"\" path=\"C:\\dir\" n=1",
			"stack=boom\n\tat \"main\" path=C:\\dir n=1"},
		{"json", `{"a": 1`, "__error__=JSONParserErr"},
		{"json", `[1]`, "__error__=JSONParserErr"},
		{"json | drop __error__", `text`, ""},
		{`json | __error__=""`, `text`, "-"},
		{"logfmt", `at=info bare msg="a \"b\" c=d" "x" y=1=2 =3 empty= http.path=/a`,
			`at=info msg=a "b" c=d http_path=/a`},
		{`logfmt | drop a, b="2", c=~"x"`, `a=1 b=2 c=3`, "c=3"},
		{`logfmt | keep a, b="x", c=~"."`, `a=1 b=2 c=3 d=4`, "a=1 c=3"},
		{`json | keep a`, `text`, "__error__=JSONParserErr"},
		{`json`, `{"a": 1} {"b": 2}`, "__error__=JSONParserErr"},
		{`JSON`, `{"__error__": "mine"}`, "__error___extracted=mine"},
		{`json a, b="l[1].k", c="[\"x y\"].z", d="l[0]", e="no.where", f="l[2]", g="a.b"`,
			`{"l": [[1, 2], {"k": "\u00e9"}], "x y": {"z": false}, "a": 7}`, "a=7 b=é c=false d=[1, 2]"},
		{`json second="[1]"`, `[5, 6]`, "second=6"},
		{`json a`, `{"b": }`, "__error__=JSONParserErr"},
		{`logfmt a, to="http.path"`, `a=1 b=2 http.path=/`, "a=1 to=/"},
		{`logfmt --strict`, `a=1 bare b=x=y c=3`, "a=1 __error__=LogfmtParserErr"},
		{`logfmt --keep-empty --strict`, `a= bare`, "a= bare="},
		{`pattern "<ip> - <_> \"<verb> <path>\" <rest>"`, `::1 - me "GET /a b" 200 7`,
			"ip=::1 verb=GET path=/a b rest=200 7"},
		{`pattern "<a> <b>;<c>"`, `1 2 3`, "a=1 b=2 3"},
		{`pattern "at <a>"`, `not at home`, ""},
		{"regexp `(?P<verb>\\w+) (/)(?P<app>\\S+)(?P<no>!)?`", `- GET /cart`, "verb=GET app_extracted=cart"},
		{`unpack |= "in" != "pod"`, `{"pod": "p", "n": 1, "_entry": "in\n"}`, "«in\n» pod=p"},
		{`unpack`, `{"pod": "p"}`, ""},
		{`decolorize |= "a b"`, "\x1b[1;31ma\x1b[0m b\x1b]8;;http://x\x1b\\", "«a b»"},
		{`logfmt | line_format "{{.b}}" | logfmt | c=3 != "b"`, `b="c=3"`, "«c=3» b=c=3 c=3"},
		{`logfmt | label_format a=b, b=a, c="{{.a}}!", d=missing, e=""`, `a=1 b=2 d=4 e=5`, "d=4 a=2 b=1 c=1!"},
		{`logfmt | label_format to=app | app=""`, `x`, "to=shop"},
		{`logfmt | json="1" | keep != "" | unwrap=~".*"`, `json=1 keep=2`, "json=1 keep=2"},
	} {
		require.Equal(t, c[2], apply(t, "{} | "+c[0], c[1]), c[1])
	}
}

func TestALineOfManyKeysKeepsAFewValuesOfEach(t *testing.T) {
	var line strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&line, "k%d=%d ", i%200, i)
	}
	got := apply(t, "{} | logfmt", line.String())
	require.Len(t, strings.Fields(got), 200*mostNamesakes)
	require.Contains(t, got, " k199=199 k0_extracted=200 ")
}

func TestLabelFilters(t *testing.T) {
	for filter, keeps := range map[string]bool{
		`code="500"`: true, `code=~"5"`: false, `code != "500"`: false, `missing=""`: true,
		`code >= 500`: true, `code > 500`: false, `code == 500.0`: true, `code < 1e3`: true, `code > -1`: true,
		`missing != 1`: false, `took > 1s`: true, `took <= 1m30s`: false, `size > 2KB`: true, `size > 2KiB`: false,
		`code=1 or took > 1s`: true, `code=500 and took < 1s`: false, `code=500, app="shop"`: true,
		`code=500 app="x"`: false, `(code=1 or code=500) and app="shop"`: true,
		`code=500 or code=1 and app="x"`: true, `code=1 and code=2 OR app="shop"`: true, `code = 0x1f4`: true,
		`took > -1s`: true, `code > - 1e-3`: true, `code=ip("::1")`: false, `missing != ip("::1")`: false,
	} {
		require.Equal(t, keeps, apply(t, "{} | logfmt | "+filter, "code=500 took=2m size=2048") != "-", filter)
	}
	require.Equal(t, "n=many __error__=LabelFilterErr", apply(t, "{} | logfmt | n > 1", "n=many"))
}

func TestAddresses(t *testing.T) {
	for _, c := range []struct {
		wanted, line string
		isFound      bool
	}{
		{"10.0.0.1", "from 10.0.0.1:80.", true}, {"10.0.0.1", "to 10.0.0.1.", true},
		{"10.0.0.1", "110.0.0.1 10.0.0.12 10.0.0.1.5", false},
		{"10.0.0.0/24", "a=10.0.1.7 b=10.0.0.255", true}, {"10.0.0.0/24", "10.0.1.7 ::1", false},
		{"10.0.0.9-10.0.0.20", "10.0.0.10", true}, {"10.0.0.9-10.0.0.20", "10.0.0.8 10.0.0.21", false},
		{"2001:db8::/32", "[2001:DB8:0:0:0:0:0:1]:443", true}, {"2001:db8::1", "source:2001:db8::1", true},
		{"::1", "dial ::1: refused", true}, {"::1", "at 12:00:01 fe80::1", false},
	} {
		require.Equal(t, c.isFound, apply(t, `{} |= ip("`+c.wanted+`")`, c.line) != "-", c)
		require.Equal(t, c.isFound, apply(t, `{} | pattern "<a>" | a != ip("`+c.wanted+`")`, c.line) == "-", c)
	}
}

func onlyRange(t *testing.T, query string) *Range {
	q, err := Parse(query)
	require.NoError(t, err, query)
	require.Len(t, q.Metric.Ranges, 1)
	return q.Metric.Ranges["logs:0"]
}

func TestCountsAreReadInEachOfTheirForms(t *testing.T) {
	for _, query := range []string{
		`sum by (level, app) (rate({a="b"} |= "x" | json [1h30m]))`,
		`(SUM((rate(({a="b"} |= "x" | json)[90m]))) BY (app, level, app))`,
		`sum by(app,level)(rate((({a="b"})[1.5h] offset 0s |= "x" | json)))`,
	} {
		r := onlyRange(t, query)
		require.False(t, keepsLine(r.Logs, "y"))
		require.Len(t, r.stages, 1)
		require.Equal(t, 90*time.Minute, r.Window)
		require.Equal(t, Grouping{Names: []string{"app", "level"}}, r.Grouping)
	}
}

func TestWhatStandsAroundARangeBecomesPromQL(t *testing.T) {
	const count, most = `rate({a="b"}[1m])`, `max_over_time({} | unwrap n [1m])`
	for query, want := range map[string]string{
		`1 - 2 - -3 ^ 2 ^ 4 > 0`:           `((((1) - (2)) - ((-3) ^ ((2) ^ (4)))) > bool (0))`,
		`max(sum by (on) (` + count + `))`: `max by () (logs:0)`,
		`max(` + most + `) / sum(` + most + `) or max(` + most + ` by (a))`: `((logs:0 / sum by () (logs:1)) or ` +
			`max by () (logs:2))`,
		`topk by (by) (2, -` + count + `)`:                 `topk by ("by") (2, (-logs:0))`,
		count + ` + bool on (a) group_left (a, b) ` + most: `(logs:0 + on ("a") group_left ("b") logs:1)`,
		count + ` and ignoring (a) group_right ` + most:    `(logs:0 and ignoring ("a") logs:1)`,
		`absent_over_time({a="é", b=~"c"}[1m])`:            `absent(logs:0{"a"="\u00e9","b"=~"c"})`,
	} {
		q, err := Parse(query)
		require.NoError(t, err, query)
		require.Equal(t, want, q.Metric.PromQL)
	}
}

func TestOnlyWhatHoldsOfTheStoredLogReachesTheIndex(t *testing.T) {
	for pipeline, want := range map[string][2]int{ // line filters, and demands
		`| json a="b" | label_format c=a | keep c | pattern "<d>" |= "x" | d="1"`: {1, 1},
		`|= "x" | line_format "y" |= "y" | a="1"`:                                 {1, 1},
		`| decolorize |= "x" | logfmt | a="1"`:                                    {0, 0},
		`| unpack |= "x" | a="1"`:                                                 {0, 1},
		`| label_format a=b | a="1" | a="1" or b="1"`:                             {0, 0},
	} {
		q, err := Parse("{} " + pipeline)
		require.NoError(t, err)
		require.Equal(t, want, [2]int{len(q.Logs.LineFilters), len(q.Logs.Demands)}, pipeline)
	}
}

func TestParsersThatCannotMatterAreLeftOut(t *testing.T) {
	for pipeline, parses := range map[string]bool{
		`| json | logfmt | drop __error__, __error_details__`: false, `| logfmt | level="error"`: false,
		`| json`: true, `| logfmt --strict`: true, `| logfmt | a="1"`: true, `| drop level | logfmt`: true,
		`| logfmt | label_format level=a`: true, `| json | __error__="" | drop __error__`: true,
	} {
		q, err := Parse("{} " + pipeline)
		require.NoError(t, err)
		require.Equal(t, parses, q.Logs.For(Needs{Labels: []string{"level"}}, "level").Needs().Line, pipeline)
	}
}

var refused = map[string]string{
	`{a="b"} | distinct a`:                            "the stage distinct is not supported",
	`{a="b"} |~ ip("1.2.3.4")`:                        "ip() after |~ is not supported",
	`{a="b"} |= ip("1.2.3")`:                          "ip() needs an address",
	`{a="b"} | json first="a[x]"`:                     `the path "a[x]" of json is wrong`,
	`{a="b"} | logfmt --fast`:                         "the flag --fast of logfmt is not supported",
	`{a="b"} | pattern "<_>"`:                         "needs a capture with a name",
	`{a="b"} | pattern "<a><b>"`:                      "some text between them",
	`{a="b"} | regexp "(?P<a>.)(?P<a>.)"`:             "has the capture a twice",
	`{a="b"} | label_format a=b, a=c`:                 "sets a twice",
	`{a="b"} | unwrap n`:                              "unwrap must stand inside",
	`{a="b"} > 1`:                                     "gives lines, not numbers",
	`sum({a="b"})`:                                    "gives lines, not numbers",
	`sum(1)`:                                          "needs series, not a number",
	`sum(1, rate({}[1m]))`:                            "sum takes no parameter",
	`topk(0, rate({}[1m]))`:                           "needs a whole number",
	`rate({}[1m]) or 1`:                               "needs series on both sides",
	`rate({}[1m:1s])`:                                 "a subquery is not supported",
	`rate({})`:                                        "a window such as [5m]",
	`increase({}[1m])`:                                "LogQL has no function increase",
	`sum_over_time({}[1m])`:                           "add | unwrap",
	`count_over_time({} | unwrap n [1m])`:             "takes no unwrap",
	`rate({} | unwrap hex(n) [1m])`:                   "the conversion hex is not supported",
	`rate({} | unwrap n | json [1m])`:                 "only label filters may follow unwrap",
	`label_replace(vector(1), "", "", "", "")`:        "cannot make a label",
	`label_replace(vector(1), "a", "", "", "(")`:      "the pattern of label_replace is wrong",
	strings.Repeat("(", 10_000):                       "at most 500 operands",
	"{} | line_format `{{env \"HOME\"}}`":             `function "env" not defined`,
	"{} | line_format `{{__loop__ -9}}`":              `function "__loop__" not defined`,
	"{} | line_format `{{now.Local}}`":                "Local, which is the server's time zone, is not supported",
	"{} | line_format `{{template \"line_format\"}}`": `"template" or "block" in a template is not supported`,
	"{} | line_format `{{define \"a\"}}a{{end}}b`":    `"define" or "block" in a template is not supported`,
	`{a=`:                   "the query ends where a string in quotes should follow",
	``:                      "the query ends where a selector in braces",
	`{service.name="b"}`:    `has "." where =, !=, =~ or !~ should stand`,
	`{a="b} `:               "where a string in quotes should stand",
	`{a=~"("}`:              "the pattern for a is wrong",
	`{a="b"} |~ "\d"`:       "double the backslash",
	`rate({a="b"}[0s])`:     "a duration such as 5m",
	`{a="b"} | n > 1parsec`: "a number, a duration or a size",
	`{a="b"} | ` + strings.Repeat("(", 10_000): "at most 50 levels",
}

func TestAnythingElseIsRefusedByName(t *testing.T) {
	for query, want := range refused {
		_, err := Parse(query)
		require.ErrorContains(t, err, want, query)
	}
}

func FuzzParse(f *testing.F) {
	for query := range refused {
		f.Add(query, `{"a": {"b": [1]}} c="d"`)
	}
	f.Add(`{a=""} |~ "a" | json | logfmt | drop a | (n > 1s or b="")`, `{"n": "2s"}`)
	f.Add(`{} |> "<_>a" | json b="a[0].c" | unpack | pattern "<c> <_>" | c = ip("::/0") | keep c`, `{"_entry": ":: a"}`)
	f.Add(`{} | decolorize | regexp "(?P<a>.)" | logfmt --strict b | label_format c=a != ip("1.2.3.4")`, `b="1"`)
	f.Add(`topk(1, sum without (a) (quantile_over_time(.5, {} | unwrap bytes(n) | n > 1 [1m] offset -1h) by (a)))`+
		` / on (a) group_left (b) label_replace(absent_over_time({a="b"}[1m]), "a", "$1", "b", "(.)") > bool 1`, "")
	for template := range expansions {
		f.Add("{} | logfmt | line_format `"+template+"`", templateLine)
	}
	f.Fuzz(func(t *testing.T, query, line string) {
		q, err := Parse(query)
		switch {
		case err != nil:
		case q.Logs == nil:
			_, err := promparser.NewParser(promparser.Options{}).ParseExpr(q.Metric.PromQL)
			require.NoError(t, err, q.Metric.PromQL)
		case !strings.Contains(query, "now"):
			require.Equal(t, apply(t, query, line), apply(t, query, line))
		}
	})
}

func keepsLine(logs *Logs, line string) bool {
	return !slices.ContainsFunc(logs.LineFilters, func(f LineFilter) bool { return f.Finds(line) == f.IsNegated })
}
