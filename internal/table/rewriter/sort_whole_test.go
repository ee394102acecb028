package rewriter

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

type event struct {
	Service *string           `json:"service" role:"service"`
	Time    *int64            `json:"time" role:"event_time"`
	Number  int64             `json:"number"`
	Labels  map[string]string `json:"labels"`
}

func randomEvents(rng *rand.Rand, count, services, times int) (events []event) {
	for number := range count {
		e := event{
			Service: new(fmt.Sprint("service-", rng.IntN(1+rng.IntN(services)))), Time: new(rng.Int64N(int64(times))),
			Number: int64(number), Labels: map[string]string{"n": fmt.Sprint(number % 50)},
		}
		switch rng.IntN(40) {
		case 0:
			e.Service = nil
		case 1:
			e.Time = nil
		}
		events = append(events, e)
	}
	return events
}

// sortWhole sorts rows in a small budget, and reads them back. The source gives them in batches of the given sizes.
func sortWhole[T any](t *testing.T, rows []T, stated int, sizes ...int) []T {
	return readSorted[T](t, sortIntoFile(t, rows, stated, sizes...))
}

func sortIntoFile[T any](t *testing.T, rows []T, stated int, sizes ...int) []byte {
	var batches []arrow.RecordBatch
	var pending vector.Structs[T]
	for i := range rows {
		pending.Add(&rows[i])
		if pending.Rows() == sizes[len(batches)%len(sizes)] || i == len(rows)-1 {
			batches = append(batches, pending.Take())
		}
	}
	source := func(_ *arrow.Schema, visit table.Visit) (err error) {
		for _, batch := range batches {
			if err == nil {
				err = visit(batch, vector.Sequence(nil, int(batch.NumRows())))
			}
		}
		return err
	}
	var file bytes.Buffer
	w, err := NewSortedWriter(&file, vector.SchemaOf[T](), table.Style{})
	require.NoError(t, err)
	w.budget = 64 << 10
	require.NoError(t, w.addSorted(t.Context(), source, int64(stated)))
	require.NoError(t, w.Close(nil))
	return file.Bytes()
}

func readSorted[T any](t *testing.T, file []byte) (sorted []T) {
	reader, err := datafile.Open(bytes.NewReader(file))
	require.NoError(t, err)
	require.Greater(t, reader.Groups(), 1, "the rows must not fit in the budget")
	schema := vector.SchemaOf[T]()
	require.NoError(t, reader.Scan(t.Context(), schema, func(batch arrow.RecordBatch, _ int64) error {
		for i := range int(batch.NumRows()) {
			sorted = append(sorted, *new(T))
			vector.ReadStruct(batch, i, &sorted[len(sorted)-1])
		}
		return nil
	}))
	return sorted
}

func TestRowsThatDoNotFitInMemoryAreSortedAcrossTheWholeFile(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("TMPDIR", folder)
	for seed, c := range []struct{ services, times, stated int }{
		{1, 1, 20_000}, {5, 1 << 40, 20_000}, {3000, 10, 20_000}, {20, 1000, 0},
	} {
		events := randomEvents(rand.New(rand.NewPCG(uint64(seed), 0)), 20_000, c.services, c.times)
		got := sortWhole(t, events, c.stated, 7, 300, dealtRows)
		slices.SortStableFunc(events, func(a, b event) int {
			return cmp.Or(
				cmp.Compare(*cmp.Or(a.Service, new("")), *cmp.Or(b.Service, new(""))),
				cmp.Compare(*cmp.Or(a.Time, new(int64(-1))), *cmp.Or(b.Time, new(int64(-1)))))
		})
		require.True(t, slices.EqualFunc(events, got, func(a, b event) bool {
			return a.Number == b.Number && a.Labels["n"] == b.Labels["n"]
		}), "case %d", seed)
	}
	left, err := os.ReadDir(folder)
	require.NoError(t, err)
	require.Empty(t, left)
}

func TestASeriesStaysTogetherAcrossTheWholeFile(t *testing.T) {
	type point struct {
		Name   string            `json:"name" role:"metric_name"`
		Labels map[string]string `json:"labels" role:"attributes"`
		Time   int64             `json:"time" role:"event_time"`
	}
	var points []point
	for i := range 20_000 {
		points = append(points, point{fmt.Sprint(i % 2), map[string]string{"host": fmt.Sprint(i % 25)}, int64(i)})
	}
	sorted, series := sortWhole(t, points, len(points), 1000), 1
	require.Len(t, sorted, len(points))
	for i, p := range sorted[1:] {
		if before := sorted[i]; before.Name == p.Name && before.Labels["host"] == p.Labels["host"] {
			require.Less(t, before.Time, p.Time)
		} else {
			series++
		}
	}
	require.Equal(t, 50, series)
}

func TestWithNoTemporaryFolderNoRowIsLost(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
	var numbers []int64
	for _, e := range sortWhole(t, randomEvents(rand.New(rand.NewPCG(1, 0)), 20_000, 5, 1000), 20_000, 300) {
		numbers = append(numbers, e.Number)
	}
	slices.Sort(numbers)
	require.Equal(t, []int{20_000, 20_000}, []int{len(numbers), len(slices.Compact(numbers))})
}

func TestASortDoesNotRepeatLargeSharedValuesForEveryFewRows(t *testing.T) {
	// Each batch has a large value of its own, and the batches' times interleave. So each range has every value.
	const batches, batchRows, valueBytes = 20, 50, 32 << 10
	var events []event
	for batch := range batches {
		value := make([]byte, valueBytes/2)
		_, _ = rand.NewChaCha8([32]byte{byte(batch)}).Read(value)
		labels := map[string]string{"large": hex.EncodeToString(value)}
		for i := range batchRows {
			events = append(events, event{Time: new(int64(i)), Number: int64(len(events)), Labels: labels})
		}
	}
	file := sortIntoFile(t, events, len(events), batchRows)
	require.Less(t, len(file), batches*valueBytes)
	got := readSorted[event](t, file)
	slices.SortFunc(got, func(a, b event) int { return cmp.Compare(a.Number, b.Number) })
	require.Equal(t, events, got)
}
