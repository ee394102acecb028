package upgrade

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func write(t *testing.T, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// page returns the path of a page in a build's manual. Earlier releases have all their pages directly in docs/.
func (b build) page(name string) string {
	if _, err := os.Stat(b.path(name)); err != nil {
		return b.path("docs/" + filepath.Base(name))
	}
	return b.path(name)
}

// names returns what a pattern's group matches in a page, each with the headings that it stands under.
func (b build) names(page, pattern string) (all []string) {
	text, err := os.ReadFile(b.page(page))
	require.NoError(b.t, err)
	name := regexp.MustCompile(pattern)
	var section, subsection string
	for line := range strings.Lines(string(text)) {
		if strings.HasPrefix(line, "## ") {
			section, subsection = strings.TrimSpace(line), ""
		} else if strings.HasPrefix(line, "### ") {
			subsection = strings.TrimSpace(line)
		}
		if found := name.FindStringSubmatch(line); found != nil {
			all = append(all, strings.Join([]string{section, subsection, found[1]}, " "))
		}
	}
	require.NotEmpty(b.t, all, page)
	return all
}

// These references are made from the code, so they list what each build has.
func TestEveryNameInTheEarlierReferencesIsStillThere(t *testing.T) {
	earlier, today := builds(t)
	for page, pattern := range map[string]string{
		"docs/reference/settings.md": "^\\| (`[^`]+`)",
		"docs/reference/columns.md":  "^\\| (`[^`]+`[ +]*\\| `[^`]+`)", // with its type
		"docs/reference/commands.md": `^ +(--[a-z-]+)`,
		"documentation.md":           `^### (otelcol_\w+)`,
	} {
		kept := today.names(page, pattern)
		for _, name := range earlier.names(page, pattern) {
			assert.True(t, slices.Contains(kept, name), "%s has lost %s", page, name)
		}
	}
}

// shopLake returns a lake that a build has filled as docs/guides/queries.md says.
func (b build) shopLake(earlier build) string {
	lake := b.t.TempDir()
	b.run("import", lake, earlier.path("testdata/shop.jsonl"), "--config", earlier.path("examples/shapes.yaml"))
	return lake
}

func TestTheEarlierManualsQueriesGiveTheSameAnswers(t *testing.T) {
	earlier, today := builds(t)
	t.Chdir(earlier.dir) // for the files that the queries name
	lakes := []string{earlier.shopLake(earlier), today.shopLake(earlier)}
	text, err := os.ReadFile(earlier.page("docs/guides/queries.md"))
	require.NoError(t, err)
	queries := regexp.MustCompile("(?s)```sql\n(.*?)```").FindAllStringSubmatch(string(text), -1)
	require.NotEmpty(t, queries)
	for _, query := range queries {
		want := strings.Split(earlier.answer(lakes[0], query[1]), "\n")
		for _, lake := range lakes {
			assert.ElementsMatch(t, want, strings.Split(today.answer(lake, query[1]), "\n"), query[1])
		}
	}
}

// Each build runs the commands on a lake of its own. A script may read any field that the earlier one printed.
func TestTheEarlierCommandsPrintTheSameFields(t *testing.T) {
	earlier, today := builds(t)
	t.Chdir(earlier.dir)
	const trace = "0af7651916cd43dd8448eb211c80319c"
	commands := []string{
		"import LAKE testdata/shop.jsonl --config examples/shapes.yaml --exporter lakehouse --stream shop/web",
		"test --config examples/shapes.yaml testdata/shop.jsonl --stream shop/web",
		"tables LAKE",
		"history LAKE logs --limit 10",
		"trace LAKE " + trace + " --since 2026-01-01 --until 2026-01-02",
		"compact LAKE logs --target-file-size 64MiB",
		"observe LAKE self --snapshot-versions 1",
		"archive LAKE --to COLD --analytics --workspace-id w1 --date " + todaysDate(),
		"replicate COLD COPY --workspace-id w1",
		"vacuum LAKE --older-than 0s --force --dry-run",
		"vacuum LAKE --older-than 0s --force",
	}
	fields := func(b build) (byCommand [][]string) {
		places := strings.NewReplacer("LAKE", t.TempDir(), "COLD", t.TempDir(), "COPY", t.TempDir())
		for _, command := range commands {
			var names []string
			for line := range strings.Lines(b.run(strings.Fields(places.Replace(command) + " --format json")...)) {
				var object map[string]any
				require.NoError(t, json.Unmarshal([]byte(line), &object), command)
				for name := range object {
					names = append(names, name)
				}
			}
			byCommand = append(byCommand, names)
		}
		// These have nothing to print here, so they need only succeed.
		b.run("vacuum", places.Replace("LAKE"), "--older-than", "2d", "--dry-run", "--format", "json")
		b.run("verify", places.Replace("LAKE"), "--format", "json")
		return byCommand
	}
	was, is := fields(earlier), fields(today)
	for i, command := range commands {
		assert.NotEmpty(t, was[i], command)
		assert.Subset(t, is[i], was[i], command)
	}
}

func TestTheEarlierCommandsPrintTheSameText(t *testing.T) {
	earlier, today := builds(t)
	lake := earlier.shopLake(earlier)
	earlier.run("archive", lake, "--date", todaysDate())
	for _, arguments := range [][]string{
		{"export", lake, "logs", "--output", "-", "--where", "log.severity_number >= SEVERITY_NUMBER_ERROR"},
		{"export", lake, "metrics", "--output", "-", "--cache-size", "1GiB"},
		{"export", lake, "traces", "--output", "-", "--since", "2026-01-01T09:00:00Z", "--until", "1h"},
		{"query", lake, "select otel_service_name, count(*) from logs group by 1 order by 1", "--as-of", "0s"},
		{"query", lake, "select * from traces where otel_status_code = 'Error'", "--format", "json"},
		{"query", lake, "select otel_body from archive.logs order by 1", "--format", "csv"},
	} {
		assert.Equal(t, earlier.run(arguments...), today.run(arguments...), arguments)
	}
	for _, dialect := range []string{"spark", "athena", "trino", "duckdb"} {
		assert.Contains(t, today.run("ddl", lake, "--dialect", dialect), "pinot_logs", dialect)
	}
	assert.Len(t, today.run("secret"), len(earlier.run("secret")))

	var authorization string
	backend := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		authorization = r.Header.Get("Authorization")
	}))
	today.run("export", lake, "logs", "--endpoint", backend.URL, "--header", "Authorization=Bearer x", "--rate", "5000")
	backend.Close()
	assert.Equal(t, "Bearer x", authorization)
}
