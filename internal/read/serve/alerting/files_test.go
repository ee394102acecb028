package alerting_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/servetest"
)

const head = "groups:\n- name: shop\n  rules:\n  - alert: Fine\n    expr: vector(1)\n"

func save(t *testing.T, text string) []string {
	path := filepath.Join(t.TempDir(), "rules.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return []string{path}
}

func TestABadFileIsRefusedWithItsLine(t *testing.T) {
	const rule = "  - alert: A\n    expr: up\n"
	for rest, want := range map[string]string{
		"  - record: job:up:sum\n    expr: sum(up)\n": `line 6: "job:up:sum" is a recording rule`,
		"  - alert: A\n    expr: sum(up\n":            `line 7: group "shop", rule 2, "A": could not parse`,
		"  - alert: A\n    expr: up[5m]\n":            "line 7: .* gives a range vector",
		"  - alert: A\n    expr: count(ALERTS)\n":     "line 7: .* no series ALERTS",
		"  - alert: A\n":                              "line 6: .*'expr' must be set",
		"  - expr: up\n":                              "line 6: .*'alert' must be set",
		rule + "    for: 5\n":                         "line 8: .*as in 90s",
		rule + "    fro: 5m\n":                        "line 8: field fro not found",
		rule + "    labels: {a: '{{ $oops }}'}\n":     `line 6: .*undefined variable`,
		rule + "\tfor: 5m\n":                          `line \d: found a tab`,
		rule + "    labels: {a: caf\xe9}\n":           "line 8 is not plain text in UTF-8",
		"  interval: 1 min\n":                         "line 6: .*as in 90s",
		"  labels: {__name__: a}\n":                   "line 2: invalid label name",
		"- name: shop\n":                              "line 6: .* is repeated",
		"- rules: []\n":                               "line 6: Groupname must not be empty",
		"---\n" + head:                                "line 7: a second YAML document",
	} {
		lake := servetest.New(t)
		lake.Config.Alerting.Rules = save(t, head+rest)
		err := lake.Server().LoadRules()
		require.Error(t, err, rest)
		require.Regexp(t, `(?s)rules.yaml: .*`+want, err.Error())
	}
}

func TestWhatIsNoLogQLIsRefusedByName(t *testing.T) {
	for expr, want := range map[string]string{
		`{app="a"} |= "error"`:                        "gives lines, not numbers",
		`sum(rate({app="a"} | pattern "x" [1m]))`:     "pattern needs a capture",
		`sum(rate({app="a"}[1m])) offset 5m`:          `"offset" outside a range aggregation`,
		`sum(rate({app="a"}[1m])) >`:                  "the query ends",
		`up == 0`:                                     "LogQL has no names of metrics",
		`abs(sum(count_over_time({app="a"}[1m])))`:    "LogQL has no function abs",
		`count_over_time(rate({app="a"}[1m])[5m:1m])`: "where { should stand",
	} {
		lake := servetest.New(t)
		lake.Config.Alerting.LogRules = save(t, head+"  - alert: A\n    expr: '"+expr+"'\n")
		require.Regexp(t, "line 7: .*"+want, lake.Server().LoadRules(), expr)
	}
}

func TestFilesAreReadAsPeopleSaveThem(t *testing.T) {
	const text = head + "    annotations:\n      summary: |\n        Café\n"
	windows := strings.ReplaceAll(text, "\n", "\r\n")
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	for _, saved := range []string{text, "\ufeff" + windows, wide, "# Ours\n---\n" + text + "---\n"} {
		lake := servetest.New(t)
		lake.Config.Alerting.Rules = save(t, saved)
		require.NoError(t, lake.Server().LoadRules())
		require.Contains(t, lake.Get(http.StatusOK, "/prometheus/api/v1/rules"), `{"summary":"Café\n"}`)
	}
}

func TestNoRulesMustBeMeant(t *testing.T) {
	for want, paths := range map[string][]string{
		"it is empty": save(t, "# Nothing\n"), "no rule file": {filepath.Join(t.TempDir(), "*.yaml")},
		"is a directory": {t.TempDir()},
	} {
		lake := servetest.New(t)
		lake.Config.Alerting.Rules = paths
		require.ErrorContains(t, lake.Server().LoadRules(), want)
	}
	lake := servetest.New(t)
	lake.Config.Alerting.Rules = save(t, "groups: []")
	require.NoError(t, lake.Server().LoadRules())
}

func TestAPatternIsMatchedAnewAtEachLoad(t *testing.T) {
	lake, first := servetest.New(t), save(t, head)[0]
	dir := filepath.Dir(first)
	lake.Config.Alerting.Rules = []string{first, filepath.Join(dir, "*.yaml")}
	require.NoError(t, lake.Server().LoadRules())
	require.NoError(t, os.WriteFile(filepath.Join(dir, "more.yaml"), []byte(head), 0o600))
	require.NoError(t, lake.Server().LoadRules())
	require.Equal(t, 2, strings.Count(lake.Get(http.StatusOK, "/prometheus/api/v1/rules"), `"name":"Fine"`))
}
