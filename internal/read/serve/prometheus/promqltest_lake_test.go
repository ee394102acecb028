package prometheus_test

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"testing"

	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/tsdb/chunkenc"
	"github.com/prometheus/prometheus/util/teststorage"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/jobs/upkeep"
	"github.com/otel-lakehouse/lakehouse/internal/read/readtest"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/prometheus"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/servetest"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/deltatable"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// scriptLake is the storage of a script, up to its next `clear`. A single query of a script cannot be skipped, so
// the series that cannot come through OTLP are kept beside the lake, in Prometheus's own storage.
type scriptLake struct {
	storage.Storage // nil; the scripts call only the methods below
	t               testing.TB
	loaded          map[string]int // series, by their obstacle

	bucket *readtest.Bucket
	table  *records.Table
	files  *api.FileCache
	beside *teststorage.TestStorage
	// zeroWidths has the width of each histogram's zero bucket, by series and time.
	zeroWidths map[string]map[int64]float64
}

func newScriptLake(t testing.TB, loaded map[string]int) *scriptLake {
	return &scriptLake{
		t: t, loaded: loaded, bucket: readtest.NewBucket(), files: api.NewFileCache(),
		zeroWidths: map[string]map[int64]float64{},
	}
}

func (l *scriptLake) Close() error {
	if l.beside == nil {
		return nil
	}
	return l.beside.Close()
}

func (l *scriptLake) AppenderV2(context.Context) storage.AppenderV2 {
	return &scriptLoad{lake: l, series: map[string]*scriptSeries{}}
}

// scriptLoad implements storage.AppenderV2.
type scriptLoad struct {
	lake   *scriptLake
	series map[string]*scriptSeries
}

func (a *scriptLoad) Append(
	_ storage.SeriesRef, of labels.Labels, start, time int64, number float64,
	_ *histogram.Histogram, h *histogram.FloatHistogram, _ storage.AOptions,
) (storage.SeriesRef, error) {
	if a.series[of.String()] == nil {
		a.series[of.String()] = &scriptSeries{labels: of}
	}
	s := a.series[of.String()]
	s.samples = append(s.samples, scriptSample{start, time, number, h})
	return 0, nil
}

func (*scriptLoad) Rollback() error { return nil }

// Commit deals each series's samples out to three commits, and compacts the first two.
// So a query reads both a sorted file and a fresh one, and has to merge them.
func (a *scriptLoad) Commit() error {
	var parts [3]*request.Record
	for i := range parts {
		parts[i] = servetest.Scope(request.Metrics, nil)
	}
	for place, key := range slices.Sorted(maps.Keys(a.series)) {
		s := a.series[key]
		obstacle := s.obstacle()
		if a.lake.loaded[obstacle]++; obstacle != inTheLake {
			a.lake.keepBeside(s)
			continue
		}
		for i, sample := range s.samples {
			sample.appendTo(parts[(place+i)%len(parts)].ScopeMetrics.Metrics(), s.labels)
			a.lake.noteZeroWidth(key, sample)
		}
	}
	for i, part := range parts {
		if part.ScopeMetrics.Metrics().Len() > 0 {
			a.lake.commit(part.Request, i == 1)
		}
	}
	return nil
}

func (l *scriptLake) noteZeroWidth(series string, sample scriptSample) {
	if l.zeroWidths[series] == nil {
		l.zeroWidths[series] = map[int64]float64{}
	}
	if sample.histogram != nil {
		l.zeroWidths[series][sample.time] = sample.histogram.ZeroThreshold
	}
}

func (l *scriptLake) commit(r *request.Request, compacts bool) {
	ref := table.Delta.Ref("metrics")
	readtest.Commit(l.t, l.bucket, ref, "otel", r)
	if compacts {
		policy := upkeep.Policy{TargetSize: 1 << 30, All: true}
		_, err := upkeep.Compact(l.t.Context(), deltatable.New(l.bucket, ref, 0), policy, nil)
		require.NoError(l.t, err)
	}
	opened, err := records.Source{Root: l.bucket, Name: ref.Name}.Open(l.t.Context())
	require.NoError(l.t, err)
	l.table = &opened
}

func (l *scriptLake) keepBeside(s *scriptSeries) {
	if l.beside == nil {
		l.beside = teststorage.New(l.t)
	}
	appender := l.beside.AppenderV2(l.t.Context())
	for _, p := range s.samples {
		_, err := appender.Append(0, s.labels, p.start, p.time, p.number, nil, p.histogram, storage.AOptions{})
		require.NoError(l.t, err)
	}
	require.NoError(l.t, appender.Commit())
}

func (l *scriptLake) Querier(first, last int64) (storage.Querier, error) {
	var queriers []storage.Querier
	if l.table != nil {
		q := &api.Query{
			Request: &http.Request{}, Budget: &records.Budget{Limits: records.DefaultLimits}, Table: *l.table,
			Cache: l.files,
		}
		queriers = append(queriers, shiftedQuerier{prometheus.QuerierOf(q), l})
	}
	if l.beside != nil {
		querier, err := l.beside.Querier(first, last)
		require.NoError(l.t, err)
		queriers = append(queriers, querier)
	}
	return storage.NewMergeQuerier(queriers, nil, storage.ChainedSeriesMerge), nil
}

// These types show the lake in the scripts' time. They also put back the width of a histogram's zero bucket,
// which Prometheus's translator of OTLP replaces with translatedZeroWidth.
type (
	shiftedQuerier struct {
		storage.Querier
		lake *scriptLake
	}
	shiftedSet struct {
		storage.SeriesSet
		lake *scriptLake
	}
	shiftedSeries struct {
		storage.Series
		zeroWidths map[int64]float64
	}
	shiftedIterator struct {
		chunkenc.Iterator
		zeroWidths map[int64]float64
	}
)

const translatedZeroWidth = 1e-128

func (q shiftedQuerier) Select(
	ctx context.Context, sorted bool, hints *storage.SelectHints, matchers ...*labels.Matcher,
) storage.SeriesSet {
	shifted := *hints
	shifted.Start, shifted.End = hints.Start+scriptEpoch, hints.End+scriptEpoch
	return shiftedSet{q.Querier.Select(ctx, sorted, &shifted, matchers...), q.lake}
}

func (s shiftedSet) At() storage.Series {
	series := s.SeriesSet.At()
	return shiftedSeries{series, s.lake.zeroWidths[series.Labels().String()]}
}

func (s shiftedSeries) Iterator(reuse chunkenc.Iterator) chunkenc.Iterator {
	earlier, _ := reuse.(shiftedIterator)
	return shiftedIterator{s.Series.Iterator(earlier.Iterator), s.zeroWidths}
}

// scriptTime keeps go vet from taking Seek for io's.
type scriptTime = int64

func (i shiftedIterator) Seek(t scriptTime) chunkenc.ValueType {
	return i.Iterator.Seek(t + scriptEpoch)
}

func (i shiftedIterator) AtT() int64 { return i.Iterator.AtT() - scriptEpoch }

func (i shiftedIterator) AtST() int64 {
	if start := i.Iterator.AtST(); start != 0 {
		return start - scriptEpoch
	}
	return 0
}

func (i shiftedIterator) At() (int64, float64) {
	t, number := i.Iterator.At()
	return t - scriptEpoch, number
}

func (i shiftedIterator) AtFloatHistogram(into *histogram.FloatHistogram) (int64, *histogram.FloatHistogram) {
	t, h := i.Iterator.AtFloatHistogram(into)
	if h.ZeroThreshold == translatedZeroWidth {
		h = h.Copy()
		h.ZeroThreshold = i.zeroWidths[t-scriptEpoch]
	}
	return t - scriptEpoch, h
}
