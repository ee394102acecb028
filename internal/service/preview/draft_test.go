package preview_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/confmap/provider/envprovider"
	"go.opentelemetry.io/collector/confmap/provider/fileprovider"

	"github.com/otel-lakehouse/lakehouse/internal/service/preview"
	"github.com/otel-lakehouse/lakehouse/internal/service/settings"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

func TestTheYAMLGivesTheCollectorTheSameTables(t *testing.T) {
	t.Setenv("NAME", "expanded")
	for _, text := range []string{"${env:NAME}", "$$ $NAME", "a: b # c", " two\nlines\n", "'\"\\", "true", "- é🙂"} {
		tables := []settings.Table{
			{Name: "logs", Retention: new(time.Duration(0)), Promote: []settings.Promotion{{Attribute: text}}},
			{Name: "007", Signals: []string{"logs"}, Where: text, Columns: []settings.Column{
				{Name: "a", Type: "template", Template: settings.Template{Content: text}, DefaultValue: 0},
			}},
		}
		written, err := preview.YAML(tables)
		require.NoError(t, err)
		file := filepath.Join(t.TempDir(), "c.yaml")
		require.NoError(t, os.WriteFile(file, []byte(written), 0o600))
		resolver, err := confmap.NewResolver(confmap.ResolverSettings{
			URIs: []string{"file:" + file}, DefaultScheme: "env",
			ProviderFactories: []confmap.ProviderFactory{fileprovider.NewFactory(), envprovider.NewFactory()},
		})
		require.NoError(t, err)
		config, err := resolver.Resolve(t.Context())
		require.NoError(t, err, written)
		var lake settings.Lake
		require.NoError(t, config.Unmarshal(&lake), written)
		require.Equal(t, tables, lake.Tables, written)
	}
}

func TestADraftKeepsWhatItDoesNotEdit(t *testing.T) {
	configured := []settings.Table{{Name: "a"}, {Name: "b", Schema: "pinot", Streams: []string{"shop/web"}}}
	draft := preview.Draft{Name: "b", Columns: []preview.DraftColumn{{Name: "c", Type: "path", Source: "body"}}}
	tables, at, err := draft.Into(configured)
	require.NoError(t, err)
	require.Equal(t, settings.Table{
		Name: "b", Streams: []string{"shop/web"}, Columns: []settings.Column{{Name: "c", Type: "path", Path: "body"}},
	}, tables[at])
	require.Equal(t, draft.Columns, preview.DraftOf(tables[at]).Columns)
	require.Equal(t, "pinot", configured[1].Schema)
}

func TestPlainTablesRunNoProgram(t *testing.T) {
	template := func(name, content string) settings.Column {
		return settings.Column{Name: name, Type: "Template", Template: settings.Template{Content: content}}
	}
	lake := settings.Default()
	lake.Tables = []settings.Table{{Name: "logs", Columns: []settings.Column{
		template("plain", "Body('body')"), template("program", "error 'it ran'"),
	}}}
	tables, programs, err := preview.PlainTables(lake)
	require.NoError(t, err)
	require.Len(t, programs["logs"], 1)
	require.Contains(t, programs["logs"][0], "table logs, program: ")
	require.Equal(t, "error 'it ran'", lake.Tables[0].Columns[1].Template.Content)

	test := preview.Test{
		Tables: tables, Report: func(_ string, p rows.Problem) { t.Error(p) },
		Show: func(row preview.Row) bool {
			require.Contains(t, string(row.Row), `"plain":"hello","program":null`)
			return true
		},
	}
	const payload = `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"body":{"stringValue":"hello"}}]}]}]}`
	require.NoError(t, test.Run(t.Context(), strings.NewReader(payload)))
	require.Equal(t, 1, test.Rows)
}
