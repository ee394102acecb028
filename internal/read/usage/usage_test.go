package usage

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/upkeep"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/deltatable"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rowstest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
)

func newTable(format table.Format) rowstest.Table {
	return rowstest.Table{Root: tabletest.Memory(), Ref: format.Ref("t")}
}

func measured(t *testing.T, stored rowstest.Table, options Options) (Report, map[string]Line) {
	report, err := Measure(t.Context(), tabletest.Open(t, stored.Root, "t"), options)
	require.NoError(t, err)
	lines := map[string]Line{}
	for _, line := range report.Lines {
		lines[line.Name] = line
	}
	return report, lines
}

func sizeOfTable(t *testing.T, stored rowstest.Table) int64 {
	return table.SizeOf(tabletest.Open(t, stored.Root, "t").Files)
}

// sizeAlone returns the bytes of a table that has only some requests.
func sizeAlone(t *testing.T, requests ...*request.Request) int64 {
	alone := newTable(table.Delta)
	alone.Commit(t, requests...)
	return sizeOfTable(t, alone)
}

// logsOf returns a service's logs, each with a payload of so many random hex digits.
func logsOf(rng *rand.Rand, service string, count, digits int) *request.Request {
	lines := make([]string, count)
	for i := range lines {
		lines[i] = fmt.Sprintf("ok region=r%d", i%3)
		if digits > 0 {
			lines[i] += " payload="
		}
		for range digits / 16 {
			lines[i] += fmt.Sprintf("%016x", rng.Uint64())
		}
	}
	r := rowstest.Logs(lines...)
	r.Logs.ResourceLogs().At(0).Resource().Attributes().PutStr("service.name", service)
	return r
}

func TestDaysColumnsAndServicesAddUpToTheStoredBytes(t *testing.T) {
	for _, format := range []table.Format{table.Delta, table.Hive} {
		for _, schema := range []string{"otel", "spotflow", "keboola", "pinot"} {
			stored, shop := newTable(format), sample.NewShop(1)
			stored.Schema = schema
			for range 2 {
				stored.Commit(t, shop.Next(request.Traces, 500))
				shop.Now = shop.Now.AddDate(0, 0, 1)
			}
			for _, by := range []By{Table, Day, Column, Service} {
				report, lines := measured(t, stored, Options{By: by})
				var bytes, rows int64
				for _, line := range lines {
					bytes, rows = bytes+line.Bytes, rows+line.Rows
				}
				about := fmt.Sprint(format, " ", schema, " by ", by)
				require.Equal(t, Line{Name: "t", Rows: 1000, Bytes: sizeOfTable(t, stored)}, report.Total, about)
				require.InDelta(t, report.Total.Bytes, bytes, float64(len(lines)), about)
				require.True(t, by == Column || rows == 1000, about)
				require.True(t, by != Service || lines["payment"].Rows+lines["cart"].Rows > 0, about)
			}
		}
	}
}

func TestAPeriodCountsItsShareOfAFileThatItCuts(t *testing.T) {
	stored, noon := newTable(table.Delta), rowstest.Noon
	stored.Commit(t, rowstest.LogsAt(noon.AddDate(0, 0, -1), "before"))
	before := sizeOfTable(t, stored)
	stored.Commit(t, rowstest.LogsAt(noon.Add(-time.Hour), "a", "b", "c"), rowstest.Logs("d k=v"))
	cut := sizeOfTable(t, stored) - before

	_, days := measured(t, stored, Options{By: Day})
	require.Equal(t, Line{Name: "2025-12-31", Rows: 1, Bytes: before}, days["2025-12-31"])
	for by, name := range map[By]string{Day: "2026-01-01", Service: ""} {
		_, lines := measured(t, stored, Options{By: by, Period: table.Period{Since: noon}})
		require.Len(t, lines, 1)
		require.EqualValues(t, 1, lines[name].Rows)
		require.InDelta(t, cut/4, lines[name].Bytes, 1)
	}
}

func TestAColumnHasItsPagesAndItsValues(t *testing.T) {
	stored := newTable(table.Delta)
	stored.Commit(t, logsOf(rand.New(rand.NewPCG(1, 1)), "s", 1000, 400))
	_, lines := measured(t, stored, Options{By: Column})
	require.InEpsilon(t, 1000*400/2, lines["otel_attributes"].Bytes, 0.1, "a hex digit has half a byte to say")
	require.EqualValues(t, 1000, lines["otel_body"].Rows)
	require.Zero(t, lines["otel_trace_id"].Rows)
}

func TestAServiceIsChargedAboutWhatItWouldTakeAlone(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	requests := map[string]*request.Request{
		"loud": logsOf(rng, "loud", 500, 800), "chatty": logsOf(rng, "chatty", 5000, 32),
		"calm": logsOf(rng, "calm", 9000, 0),
	}
	stored := newTable(table.Delta)
	stored.Commit(t, requests["loud"], requests["chatty"], requests["calm"])
	report, lines := measured(t, stored, Options{By: Service})
	for name, r := range requests {
		require.EqualValues(t, r.Records(), lines[name].Rows)
		alone := sizeAlone(t, r)
		t.Logf("%s: %d of %d bytes; alone it takes %d", name, lines[name].Bytes, report.Total.Bytes, alone)
		require.InDelta(t, alone, lines[name].Bytes, 0.03*float64(report.Total.Bytes), name)
	}
}

func TestAnAttributeIsChargedAboutWhatDroppingItSaves(t *testing.T) {
	keys := []string{"payload", "session", "region"}
	without := func(dropped string) *request.Request {
		rng, lines := rand.New(rand.NewPCG(1, 1)), make([]string, 10_000)
		for i := range lines {
			values := []string{
				fmt.Sprintf("%x%x%x%x", rng.Uint64(), rng.Uint64(), rng.Uint64(), rng.Uint64()),
				fmt.Sprintf("%x", rng.Uint64()), fmt.Sprint("r", rng.IntN(3)),
			}
			lines[i] = "ok"
			for k, key := range keys {
				if key != dropped {
					lines[i] += " " + key + "=" + values[k]
				}
			}
		}
		return rowstest.Logs(lines...)
	}
	stored := newTable(table.Delta)
	stored.Commit(t, without(""))
	report, lines := measured(t, stored, Options{By: Attribute})
	for _, key := range keys {
		saved := report.Total.Bytes - sizeAlone(t, without(key))
		t.Logf("%s: %d of %d bytes; dropping it saves %d", key, lines[key].Bytes, report.Total.Bytes, saved)
		require.InDelta(t, saved, lines[key].Bytes, 0.05*float64(report.Total.Bytes), key)
	}
}

func TestAnAttributeHasItsRowsAndValuesAtEveryLevel(t *testing.T) {
	stored := newTable(table.Delta)
	stored.Commit(t, sample.NewShop(1).Next(request.Traces, 5000))
	_, lines := measured(t, stored, Options{By: Attribute})
	require.EqualValues(t, 5000, lines["service.name"].Rows)
	require.EqualValues(t, 5000, lines["http.route"].Rows+lines["db.query.text"].Rows)
	for key, want := range map[string]int64{
		"service.name": 8, "http.route": 6, "db.response.returned_rows": 20, "exception.message": 1,
	} {
		require.Equal(t, want, lines[key].Distinct, key)
	}
}

func TestAPromotedColumnAddsNoDistinctValues(t *testing.T) {
	for _, schema := range []string{"otel", "keboola", "pinot"} {
		stored := newTable(table.Delta).With(
			rows.Promote("total", "total", vector.Double), rows.Promote("paid", "paid", vector.Timestamp))
		stored.Schema = schema
		stored.Commit(t, rowstest.Logs(
			"a total=1234567.5 paid=2026-01-01T12:00:00+02:00", "b total=2.50 paid=1767225600000000000"))
		_, lines := measured(t, stored, Options{By: Attribute})
		require.EqualValues(t, 2, lines["total"].Distinct, schema)
		require.EqualValues(t, 2, lines["paid"].Distinct, schema)
	}
}

func TestKeysPastTheLimitShareALine(t *testing.T) {
	stored, logs := newTable(table.Delta), make([]string, mostAttributes+100)
	for i := range logs {
		logs[i] = fmt.Sprintf("ok key%d=1", i)
	}
	stored.Commit(t, rowstest.Logs(logs...))
	_, lines := measured(t, stored, Options{By: Attribute})
	require.Len(t, lines, mostAttributes+1)
	require.EqualValues(t, 100, lines[otherAttributes].Rows)
}

func TestASampleStaysWithinItsMargins(t *testing.T) {
	rng, stored := rand.New(rand.NewPCG(1, 1)), newTable(table.Delta)
	for range 150 {
		stored.Commit(t, logsOf(rng, "a", 1+rng.IntN(100), 160), logsOf(rng, "b", 1+rng.IntN(200), 32))
	}
	for _, by := range []By{Service, Attribute} {
		whole, exact := measured(t, stored, Options{By: by})
		require.Zero(t, whole.SampledGroups)
		report, estimated := measured(t, stored, Options{By: by, SampleRows: 1000})
		require.Equal(t, 150, report.Groups)
		require.InDelta(t, fewestDraws, report.SampledGroups, 2)
		for name, line := range exact {
			require.Zero(t, line.Margin)
			require.InDelta(t, line.Bytes, estimated[name].Bytes, float64(estimated[name].Margin), name)
			require.Less(t, estimated[name].Margin, line.Bytes/4, name)
		}
	}
}

func TestRowGroupsOfOneServiceAreCountedFromTheirFooters(t *testing.T) {
	rng, stored := rand.New(rand.NewPCG(1, 1)), newTable(table.Delta)
	for range 2 {
		stored.Commit(t, logsOf(rng, "only", 100, 32))
	}
	policy := upkeep.Policy{TargetSize: 1 << 20, All: true}
	_, err := upkeep.Compact(t.Context(), deltatable.New(stored.Root, stored.Ref, 0), policy, nil)
	require.NoError(t, err)
	report, _ := measured(t, stored, Options{By: Service})
	require.Equal(t, []Line{{Name: "only", Rows: 200, Bytes: sizeOfTable(t, stored)}}, report.Lines)
}

func TestDistinctValuesAreExactWhenFewAndCloseWhenMany(t *testing.T) {
	for _, count := range []int{0, 1, keptHashes, 10_000, 300_000} {
		var d distinct
		for i := range 2 * count {
			d.add(fmt.Sprint("user-", i/2))
		}
		if count <= keptHashes {
			require.EqualValues(t, count, d.count())
		} else {
			require.InEpsilon(t, count, d.count(), 0.06)
		}
		require.LessOrEqual(t, len(d.hashes), keptHashes)
	}
}
