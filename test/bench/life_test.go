package main

import (
	"flag"
	"os"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/columnartest"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/render"
	"github.com/otel-lakehouse/lakehouse/internal/ingest"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/upkeep"
	"github.com/otel-lakehouse/lakehouse/internal/service"
	"github.com/otel-lakehouse/lakehouse/internal/service/settings"
	"github.com/otel-lakehouse/lakehouse/internal/storage/journal"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/test/loopback"
)

var life = flag.Bool("life", false, "measure a day of a table, with all its upkeep")

// TestWholeLife is the second half of `make bench`, and takes the same arguments.
// It is a test because only a test can have simulated time.
func TestWholeLife(t *testing.T) {
	if !*life {
		t.Skip("make bench runs it")
	}
	columnartest.WarmUp()
	out := render.NewPrinter(os.Stdout, format, "day", "records", "nop_us", "ingest_us", "upkeep_us", "x_nop",
		"written", "kept", "files", "requests", "requests_usd", "month_usd")
	for _, d := range days(t, flag.Args()) {
		var cost dayCost
		before := d.nop(t)
		synctest.Test(t, func(t *testing.T) { cost = d.live(t) })
		nop, n := (before+d.nop(t))/2, float64(cost.records)
		ingesting, keeping := cost.ingest.Seconds()*1e6/n, cost.upkeep.Seconds()*1e6/n
		out.Row(d.name, cost.records, rounded(nop), rounded(ingesting), rounded(keeping),
			rounded((nop+ingesting+keeping)/nop), rounded(float64(cost.bill.written)/n), rounded(float64(cost.kept)/n),
			cost.files, cost.bill.Requests.Load(),
			// What a billion such records cost in requests, and then for each month that they are kept.
			rounded(cost.bill.dollars()/n*1e9), rounded(float64(cost.kept)/n*1e9/(1<<30)*dollarsPerGiBMonth))
	}
	require.NoError(t, out.Close())
}

type dayCost struct {
	records, files int
	kept           int64 // bytes
	ingest, upkeep time.Duration
	bill           *billed
}

// cpuOf returns the process's CPU time during some work.
func cpuOf(work func()) time.Duration {
	now := func() time.Duration {
		var usage syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	before := now()
	work()
	return now() - before
}

// live sends the day's requests at an even pace to one table with default settings, whose journal
// is on disk and whose store is in memory. It goes on until the day is sorted and vacuumed.
func (d day) live(t *testing.T) (cost dayCost) {
	config, lake := settings.Default(), tabletest.Memory()
	config.Tables = []settings.Table{{Name: d.signal.String()}}
	cost.bill = &billed{Metered: &loopback.Metered{Store: lake}}
	engine := startEngine(t, &config, cost.bill)
	ref := table.Delta.Ref(d.signal.String())
	keeper := upkeep.NewKeeper(t.Context(), cost.bill, ref, service.UpkeepSettings(&config))
	midnight := time.Now()
	nextPass := midnight.Add(config.Upkeep.Interval)
	waitUntil := func(moment time.Time) {
		for ; !nextPass.After(moment); nextPass = nextPass.Add(config.Upkeep.Interval) {
			cost.ingest += cpuOf(func() { time.Sleep(time.Until(nextPass)); synctest.Wait() })
			cost.upkeep += cpuOf(func() {
				_, err := keeper.Pass(t.Context())
				require.NoError(t, err)
				_, err = keeper.Wait()
				require.NoError(t, err)
			})
		}
		cost.ingest += cpuOf(func() { time.Sleep(time.Until(moment)); synctest.Wait() })
	}
	for next := d.requests(); cost.records < d.records; {
		waitUntil(midnight.Add(24 * time.Hour / time.Duration(d.records) * time.Duration(cost.records)))
		r := next(time.Now())
		r.Envelope = request.NewEnvelope()
		cost.records += r.Records()
		cost.ingest += cpuOf(func() { require.NoError(t, engine.Accept(t.Context(), r)) })
	}
	waitUntil(midnight.Add(24*time.Hour + 2*upkeep.DayGrace))
	require.NoError(t, engine.Stop(t.Context()))
	// The passes of the days between belong to those days.
	nextPass = time.Now().Add(config.Upkeep.VacuumAfter + 2*time.Hour)
	waitUntil(nextPass)
	require.NoError(t, keeper.Release(t.Context()))

	files := tabletest.Open(t, lake, d.signal.String()).Files
	stored, _ := table.RowsOf(files)
	require.EqualValues(t, cost.records, stored)
	cost.files, cost.kept = len(files), table.SizeOf(files)
	return cost
}

func startEngine(t testing.TB, config *settings.Lake, lake store.Store) *ingest.Engine {
	tables, err := service.BuildTables(config)
	require.NoError(t, err)
	kept := journal.Options{FS: vfs.OS, Dir: t.TempDir(), MaxSize: int64(config.Journal.MaxSize)}
	options := service.EngineOptions(config, tables, lake, kept)
	options.Logger = zap.NewNop()
	engine, err := ingest.Start(t.Context(), options)
	require.NoError(t, err)
	require.NoError(t, engine.Check(t.Context()))
	return engine
}
