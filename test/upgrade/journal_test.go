package upgrade

import (
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/ingest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
	"github.com/otel-lakehouse/lakehouse/test/distro"
)

// heldBack is a table that takes only the first of distro.NumberedLogs("held"). While a commit needs two records,
// it keeps that request and all later ones in the journal.
var heldBack = settings{"name": "held", "signals": []string{"logs"}, "where": `log.body == "held/0"`}

func committingPairs(t *testing.T, lake string, tables ...settings) *distro.Collector {
	return distro.New(t.TempDir(), "lakehouse", settings{
		"url": lake, "journal": settings{"directory": t.TempDir()}, "tables": tables,
		"commit": settings{"interval": "1h", "records": 2},
	})
}

func setAside(t *testing.T, lake string) []string {
	own, err := filepath.Glob(filepath.Join(lake, ingest.SetAsideFolder, "*", "*.pb"))
	reviewed, _ := filepath.Glob(filepath.Join(lake, ingest.SetAsideFolder, "*", "*", "*.pb"))
	require.NoError(t, err)
	return append(own, reviewed...)
}

func TestRequestsThatTheEarlierBuildHasCommittedAreFoundInTheirTables(t *testing.T) {
	for _, schema := range rows.Schemas {
		t.Run(schema.Name, func(t *testing.T) {
			earlier, today := builds(t)
			lake, tables := t.TempDir(), []settings{heldBack}
			for _, signal := range request.Signals {
				tables = append(tables, settings{"name": signal.String(), "signals": []string{signal.String()}})
			}
			c := committingPairs(t, lake, tables...)
			c.Set(schema.Name, "exporters", "lakehouse", "schema")
			earlier.start(c)
			require.NoError(t, c.Send(distro.NumberedLogs("held")))
			shop, rng := sample.NewShop(1), rand.New(rand.NewPCG(1, 2))
			for _, signal := range request.Signals {
				require.NoError(t, c.Send(shop.Next(signal, 500)))
				if schema.Name == "pinot" { // Its only time is the event time, and the builds differ on a wrong one.
					continue
				}
				for range 30 {
					_ = c.Send(sample.Random(rng, signal, 0.1)) // The receiver refuses the most deeply nested.
				}
			}
			for _, signal := range request.Signals {
				earlier.awaitRows(lake, signal.String())
			}
			c.Kill()

			today.start(c)
			require.NoError(t, c.Stop())
			require.Equal(t, "1", today.answer(lake, "select count(*) from held"))
			for _, file := range setAside(t, lake) {
				require.NotEmpty(t, schema.Lacks, "only points without columns may be set aside")
				require.Regexp(t, ingest.NoTable+`/.*\.metrics\.pb`, file)
			}
		})
	}
}

func TestARecordThatTheUpgradeMovesToATableWhichIsAheadCanBeLoaded(t *testing.T) {
	earlier, today := builds(t)
	lake := t.TempDir()
	rest := settings{"name": "logs", "signals": []string{"logs"}, "where": `log.body != "held/0"`}
	c := committingPairs(t, lake, heldBack, rest)
	earlier.start(c)
	require.NoError(t, c.Send(distro.NumberedLogs("held")))
	earlier.awaitRows(lake, "logs")
	c.Kill()

	c.Set([]settings{{"name": "logs", "signals": []string{"logs"}}}, "exporters", "lakehouse", "tables")
	today.start(c)
	require.NoError(t, c.Stop())
	require.Equal(t, "9", today.answer(lake, "select count(*) from logs"))
	today.run(append([]string{"import", lake}, setAside(t, lake)...)...)
	today.requireOnce(lake, 1)
}
