package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/sync/errgroup"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/foundation/retry"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/hive"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/attribute"
)

// IsSummary reports whether a table is one of an archive's summaries.
func IsSummary(ref table.Ref) bool {
	return ref.Format == table.Hive && slices.Contains(SummaryTables, ref.Folder)
}

// copiedAttributes gives, by column, the attributes whose values the summaries that count logs may hold.
// A source may be a service's name too, but the column service tells that apart from a host of the same name.
var copiedAttributes = map[string][]string{
	"user_id": {"user.id"}, "service": {"service.name"}, "event_id": {"event.name"},
	"source": {"k8s.pod.name", "host.name", "device.id"},
}

// SummaryAttributes returns the columns of a summary that hold single attributes.
func SummaryAttributes(schema *arrow.Schema) (columns []attribute.Column) {
	for _, field := range schema.Fields() {
		for _, key := range copiedAttributes[field.Name] {
			columns = append(columns, attribute.Column{Field: field, Form: attribute.Single, Key: key})
		}
	}
	return columns
}

// SummarisedDays returns the days whose summaries can be built anew, since the archive still has their logs.
func SummarisedDays(ctx context.Context, root store.Store) (map[vector.Day]bool, error) {
	logs, err := logsByDay(ctx, root)
	days := map[vector.Day]bool{}
	for day := range logs {
		days[day] = true
	}
	return days, err
}

func logsByDay(ctx context.Context, root store.Store) (map[vector.Day][]hive.File, error) {
	files, err := hive.Files(ctx, root, hive.TableFolder(LogsTable))
	byDay := map[vector.Day][]hive.File{}
	for _, f := range files {
		byDay[f.Day] = append(byDay[f.Day], f)
	}
	return byDay, err
}

// Resummarise builds anew each summary that an archive has, and whose logs have changed. It adds none.
// An empty workspace stands for that of the last archival job.
func Resummarise(ctx context.Context, root store.Store, workspace string, progress table.Progress) error {
	// A replication may replace a replica's logs meanwhile.
	return retry.Usual(3, rowsHaveChanged).Do(ctx, func() error { return resummarise(ctx, root, workspace, progress) })
}

func resummarise(ctx context.Context, root store.Store, workspace string, progress table.Progress) (faults error) {
	logs, err := logsByDay(ctx, root)
	if err == nil && workspace == "" {
		workspace, err = lastWorkspace(ctx, root)
	}
	if err != nil {
		return err
	}
	job, days := &Job{To: root, Workspace: workspace}, slices.Sorted(maps.Keys(logs))
	for done := 0; done < len(days) && ctx.Err() == nil; done += daysAtOnce {
		var summarisers []*summariser
		for _, day := range days[done:min(done+daysAtOnce, len(days))] {
			s := &summariser{Job: job, day: day, inputs: inputsOf(logs[day]), report: &Report{}}
			summarisers = append(summarisers, s)
		}
		faults = errors.Join(faults, rebuildStale(ctx, summarisers))
		progress.Tell(int64(done+len(summarisers)), int64(len(days)))
	}
	return cmp.Or(ctx.Err(), faults)
}

// daysAtOnce is how many days' summaries are looked at side by side. They are built one day at a time.
const daysAtOnce = 16

func rebuildStale(ctx context.Context, summarisers []*summariser) (faults error) {
	stale := make([][]summary, len(summarisers))
	var lookUps errgroup.Group
	for i, s := range summarisers {
		lookUps.Go(func() (err error) {
			chance.Yield(ctx, "summaries of "+s.To.URL(s.day.String()))
			stale[i], err = s.storedStale(ctx)
			return err
		})
	}
	faults = lookUps.Wait()
	for i, s := range summarisers {
		if len(stale[i]) == 0 {
			continue
		}
		built, err := s.build(ctx, stale[i])
		if !built {
			err = cmp.Or(err, errors.New(strings.Join(s.report.Warnings, "; ")))
			faults = errors.Join(faults, fmt.Errorf("the summaries of %s: %w", s.day, err))
		}
		summarisers[i] = nil // It holds the day's long texts.
	}
	return faults
}

// storedStale returns those of the day's summaries that exist, and were built from other logs.
func (s *summariser) storedStale(ctx context.Context) (stale []summary, faults error) {
	for _, kind := range summaries {
		inputs, err := s.storedInputs(ctx, kind)
		switch {
		case errors.Is(err, store.ErrNotFound):
		case err != nil:
			faults = errors.Join(faults, err)
		case inputs != s.inputs:
			stale = append(stale, kind)
		}
	}
	return stale, faults
}

func lastWorkspace(ctx context.Context, root store.Store) (string, error) {
	logs, err := root.List(ctx, hive.AuditRoot+archivalLogs+"/", true)
	if len(logs) == 0 {
		return DefaultWorkspace, err
	}
	byStart := func(a, b store.Object) int { return strings.Compare(path.Base(a.Key), path.Base(b.Key)) }
	return path.Base(path.Dir(slices.MaxFunc(logs, byStart).Key)), nil
}
