package logql

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// apply returns the labels that a query leaves on a line of the stream {app="shop"}, or "-" if it drops the line.
func apply(t *testing.T, query, line string) string {
	q, err := Parse(query)
	require.NoError(t, err, query)
	var e Entry
	e.Reset(line, Labels{{Name: "app", Value: "shop"}})
	if !q.Logs.Selects(e.Labels) || !keepsLine(q.Logs, line) || !q.Logs.Process(&e) {
		return "-"
	}
	var pairs []string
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
		`{} | logfmt != "card"`: false,
	} {
		require.Equal(t, keeps, apply(t, query, `card "#1" declined`) != "-", query)
	}
	require.NotEqual(t, "-", apply(t, `{} |~ "Exception.*Main"`, "Exception\n\tat Main"))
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
	} {
		require.Equal(t, keeps, apply(t, "{} | logfmt | "+filter, "code=500 took=2m size=2048") != "-", filter)
	}
	require.Equal(t, "n=many __error__=LabelFilterErr", apply(t, "{} | logfmt | n > 1", "n=many"))
}

func TestCountsAreReadInEachOfTheirForms(t *testing.T) {
	for _, query := range []string{
		`sum by (level, app) (rate({a="b"} |= "x" | json [1h30m]))`,
		`(sum(rate(({a="b"} |= "x" | json)[90m])) by (app, level, app))`,
		`sum by(app,level)(rate({a="b"}[5400000ms] |= "x" | json))`,
	} {
		q, err := Parse(query)
		require.NoError(t, err, query)
		require.False(t, keepsLine(q.Count.Logs, "y"))
		require.Len(t, q.Count.stages, 1)
		q.Count.Logs = nil
		want := &Count{Window: 90 * time.Minute, PerSecond: true, IsSummed: true, By: []string{"app", "level"}}
		require.Equal(t, want, q.Count)
	}
}

var refused = map[string]string{
	`{a="b"} | line_format "x"`:                "the stage line_format is not supported",
	`{a="b"} | pattern "<a>"`:                  "the stage pattern is not supported",
	`{a="b"} |> "<_>"`:                         "the pattern filter |> is not supported",
	`{a="b"} |= ip("1.2.3.4")`:                 "ip() is not supported",
	`{a="b"} | json first="a[0]"`:              "json with parameters or flags is not supported",
	`{a="b"} | logfmt --strict`:                "logfmt with parameters or flags is not supported",
	`{a="b"} | x=1 or y=1 and z=1`:             `mixes "and" with "or"`,
	`rate({a="b"} | unwrap n [1m])`:            "the stage unwrap is not supported",
	`bytes_rate({a="b"}[1m])`:                  "the function bytes_rate is not supported",
	`topk(3, rate({a="b"}[1m]))`:               "the function topk is not supported",
	`sum(sum(rate({a="b"}[1m])))`:              "a sum inside a sum is not supported",
	`sum without (a) (rate({a="b"}[1m]))`:      "without is not supported",
	`rate({a="b"}[1m] offset 1h)`:              "offset is not supported",
	`rate({a="b"}[1m]) > 1`:                    "the operator > between queries is not supported",
	`sum(rate({a="b"}[1m]) * 60)`:              "the operator * between queries is not supported",
	`sum(rate({a="b"}[1m]))-1`:                 "the operator - between queries is not supported",
	`rate({a="b"}[1m]) != 0`:                   "the operator != between queries is not supported",
	`vector(1) + rate({a="b"}[1m])`:            "adding anything but vector()",
	`{a=`:                                      "the query ends where a string in quotes should follow",
	``:                                         "the query ends where a selector in braces",
	`{service.name="b"}`:                       `has "." where =, !=, =~ or !~ should stand`,
	`{a="b} `:                                  "where a string in quotes should stand",
	`{a=~"("}`:                                 "the pattern for a is wrong",
	`{a="b"} |~ "\d"`:                          "double the backslash",
	`rate({a="b"}[0s])`:                        "a duration such as 5m",
	`{a="b"} | n > 1parsec`:                    "a number, a duration or a size",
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
	f.Fuzz(func(t *testing.T, query, line string) {
		if q, err := Parse(query); err == nil && q.Logs != nil {
			require.Equal(t, apply(t, query, line), apply(t, query, line))
		}
	})
}

func keepsLine(logs *Logs, line string) bool {
	return !slices.ContainsFunc(logs.LineFilters, func(f LineFilter) bool { return f.Finds(line) == f.IsNegated })
}
