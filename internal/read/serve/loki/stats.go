package loki

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/prometheus/prometheus/model/labels"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/logql"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// getStats estimates how much a selector has to read. Grafana asks at each edit of a query, so it goes by the files'
// statistics. Those do not hold for a file with rows that must not be seen, and such a file is counted.
func getStats(ctx context.Context, q *api.Query) (any, error) {
	period, periodErr := periodOf(q, querySince)
	logs, err := parseSelector(q.Form.Get("query"))
	if err := cmp.Or(err, periodErr); err != nil {
		return nil, err
	}
	counted := streamSet{query: q, since: querySince, withBytes: true, among: lacksStatistics}
	streams, err := counted.find(ctx, q.Form.Get("query"))
	if err != nil {
		return nil, err
	}
	e := estimate{query: q, logs: logs, period: period, services: map[string]bool{}}
	if err := e.run(ctx); err != nil {
		return nil, err
	}
	return map[string]int64{
		"streams": int64(max(len(streams), len(e.services))), "chunks": int64(len(streams) + e.files),
		"entries": counted.total.logs + int64(math.Round(e.rows)), "bytes": counted.total.bytes + int64(e.bytes),
	}, nil
}

func lacksStatistics(f table.File) bool {
	rows, isKnown := f.Rows()
	return f.HasDeletions() || !isKnown || rows == 0
}

// estimate takes of each file that may match the share that is in the period, and the share of the selected services.
type estimate struct {
	query  *api.Query
	logs   *logql.Logs
	period table.Period

	services    map[string]bool
	files       int
	rows, bytes float64
}

// mostFilesSampled is how many files' column of services one request reads. Their counts are remembered.
const mostFilesSampled = 16

func (e *estimate) run(ctx context.Context) error {
	from := e.query.Table
	parts := slices.DeleteFunc(from.OldestParts(e.period), func(p records.Part) bool {
		return lacksStatistics(p.File)
	})
	all, byKey := records.FilesOf(parts)
	wanted := conditionOf(ctx, from, e.logs)
	files := table.Select(all, func(f table.File) bool { return from.MayMatch(f, wanted) })
	slices.SortStableFunc(files, func(a, b table.File) int { return cmp.Compare(b.Size, a.Size) })
	shares, usual, err := e.shares(ctx, files)
	for _, f := range files {
		share, isKnown := shares[f.Key]
		if !isKnown {
			share = usual
		}
		if share *= e.shareOfTime(parts[byKey[f.Key]]); share > 0 {
			rows, _ := f.Rows()
			e.files, e.rows, e.bytes = e.files+1, e.rows+share*float64(rows), e.bytes+share*float64(f.Size)
		}
	}
	return err
}

func (e *estimate) shareOfTime(p records.Part) float64 {
	first, last := records.Later(p.First, e.period.Since), records.Earlier(p.Last, e.period.Until)
	return max(0, (float64(last.Sub(first))+1)/(float64(p.Last.Sub(p.First))+1))
}

// shares returns that of the selected services' logs in some of the files, by key, and in all of those together.
func (e *estimate) shares(ctx context.Context, files []table.File) (_ map[string]float64, usual float64, _ error) {
	shares, selected, total := map[string]float64{}, 0.0, 0.0
	add := func(f table.File, byService map[string]int64) {
		rowsOfFile, _ := f.Rows()
		some, all := 0.0, float64(rowsOfFile)
		for service, rows := range byService {
			if e.selects(service) {
				some, e.services[service] = some+float64(rows), true
			}
		}
		shares[f.Key], selected, total = some/all, selected+some, total+all
	}
	const topic = "logs by service"
	from := e.query.Table
	scan := scanner.Scan{
		Columns: from.Only([]string{serviceColumn}), Where: from.IsOf(request.Logs), Cache: from.Cache, Borrows: true,
	}
	for _, f := range files {
		if known, isKnown := api.Recall[map[string]int64](e.query, f, topic); isKnown {
			add(f, known)
		} else if len(scan.Files) < mostFilesSampled {
			scan.Files = append(scan.Files, f)
		}
	}
	for f, read := range scanner.EachFile(ctx, from.Snapshot, scan) { // Such rows do not count against the limit.
		byService, size, err := e.countServices(read)
		if err != nil {
			return nil, 0, err
		}
		e.query.Remember(f, topic, byService, size)
		add(f, byService)
	}
	return shares, selected / max(total, 1), nil
}

// selects takes a service without a name for one that may get any.
func (e *estimate) selects(service string) bool {
	isMissed := func(m *labels.Matcher) bool { return m.Name == serviceLabel && !m.Matches(service) }
	return service == "" || !slices.ContainsFunc(e.logs.Selector, isMissed)
}

func (e *estimate) countServices(read scanner.ReadRows) (byService map[string]int64, size int, err error) {
	byService = map[string]int64{}
	var classes vector.Classes
	err = read(func(batch arrow.RecordBatch, live []int32) error {
		services, before := vector.Named(batch, serviceColumn), size
		classes.Reset(live)
		classes.SplitBy(services)
		counts, examples := make([]int64, classes.Count), make([]int32, classes.Count)
		for i, row := range live {
			counts[classes.Of[i]]++
			examples[classes.Of[i]] = row
		}
		for class, count := range counts {
			service := strings.Clone(vector.Text(services, int(examples[class])))
			if count > 0 && byService[service] == 0 {
				const perService = 64
				size += perService + len(service)
			}
			if count > 0 {
				byService[service] += count
			}
		}
		return e.query.Hold(size - before)
	})
	return byService, size, err
}
