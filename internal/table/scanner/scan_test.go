package scanner

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/columnartest"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

func TestMain(m *testing.M) {
	columnartest.WarmUp()
	m.Run()
}

const roundTrip = 50 * time.Millisecond

// distantStore answers reads after a round trip, and counts them.
type distantStore struct {
	store.Store
	mu             sync.Mutex
	reads, waiting int
	bytes          int64 // asked for by range
	failAt         int   // the number of a read that fails, or 0
}

var errRefused = errors.New("refused")

func (s *distantStore) Read(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	s.mu.Lock()
	s.reads++
	s.waiting++
	s.bytes += max(length, 0)
	fails := s.reads == s.failAt
	s.mu.Unlock()
	time.Sleep(roundTrip)
	s.mu.Lock()
	s.waiting--
	s.mu.Unlock()
	if fails {
		return nil, errRefused
	}
	return s.Store.Read(ctx, key, offset, length)
}

var numberedSchema = arrow.NewSchema([]arrow.Field{
	{Name: "number", Type: vector.Long, Nullable: true},
	{Name: "noise", Type: arrow.BinaryTypes.Binary, Nullable: true},
}, nil)

// numberedFile has row groups of 100 rows, which are numbered and hold noise that does not compress.
func numberedFile(t *testing.T, groups, noisePerRow int) []byte {
	var file bytes.Buffer
	w, err := datafile.NewWriter(&file, numberedSchema, datafile.Options{})
	require.NoError(t, err)
	random, noise := rand.NewChaCha8([32]byte{}), make([]byte, noisePerRow)
	for group := range groups {
		b := vector.NewBuilder(numberedSchema)
		for row := range 100 {
			_, _ = random.Read(noise)
			b.Column(0).SetLong(int64(100*group + row))
			b.Column(1).SetBytes(noise)
			b.EndRow()
		}
		require.NoError(t, w.Write(b.Batch(), nil))
	}
	require.NoError(t, w.Close(nil))
	return file.Bytes()
}

// distantTable lists one stored file many times.
func distantTable(t *testing.T, file []byte, times int) (*table.Snapshot, *distantStore) {
	s := &distantStore{Store: store.Local(vfs.NewMemory(), "/t")}
	require.NoError(t, s.Put(t.Context(), "file", store.Bytes(file)))
	from := &table.Snapshot{Store: s, Schema: numberedSchema}
	for i := range times {
		from.Files = append(from.Files, table.File{Key: "file", Size: int64(len(file)), Path: fmt.Sprint(i)})
	}
	return from, s
}

// countRows reads a numbered file, and checks the order of its rows.
func countRows(read ReadRows) (count int64, err error) {
	err = read(func(batch arrow.RecordBatch, live []int32) error {
		for _, row := range live {
			number, _ := vector.Int(batch.Column(0), int(row))
			if number != count {
				return fmt.Errorf("row %d has the number %d", count, number)
			}
			count++
		}
		return nil
	})
	return count, err
}

func TestScanFetchesSmallFilesSideBySideAndYieldsThemInOrder(t *testing.T) {
	file := numberedFile(t, 1, 10)
	synctest.Test(t, func(t *testing.T) {
		from, s := distantTable(t, file, 10*filesAhead)
		from.Files[3].Key = "missing"
		began, place := time.Now(), 0
		for f, read := range EachFile(t.Context(), from, Scan{Files: from.Files}) {
			require.Equal(t, from.Files[place], f)
			count, err := countRows(read)
			if f.Key == "missing" {
				require.ErrorIs(t, err, store.ErrNotFound)
			} else {
				require.NoError(t, err)
				require.EqualValues(t, 100, count)
			}
			place++
		}
		require.Equal(t, len(from.Files), s.reads)
		require.Equal(t, 10*roundTrip, time.Since(began))
	})
}

func TestScanOfLargeFiles(t *testing.T) {
	const groups = 45
	file := numberedFile(t, groups, 10<<10) // 44 MiB: five pieces and a part of one
	refuseAfterAnHour := func(arrow.RecordBatch, []int32) error {
		time.Sleep(time.Hour)
		return errRefused
	}
	scenarios := map[string]func(t *testing.T, from *table.Snapshot, s *distantStore){
		"asks for large pieces, several at once": func(t *testing.T, from *table.Snapshot, s *distantStore) {
			began := time.Now()
			for _, read := range EachFile(t.Context(), from, Scan{Files: from.Files[:1]}) {
				count, err := countRows(read)
				require.NoError(t, err)
				require.EqualValues(t, 100*groups, count)
			}
			require.Equal(t, 1+6, s.reads)
			require.Equal(t, (1+6/2)*roundTrip, time.Since(began))
		},
		"fetches only the wanted column": func(t *testing.T, from *table.Snapshot, s *distantStore) {
			began, numbers := time.Now(), Scan{Files: from.Files[:1], Columns: table.Only(from.Schema, "number")}
			for _, read := range EachFile(t.Context(), from, numbers) {
				count, err := countRows(read)
				require.NoError(t, err)
				require.EqualValues(t, 100*groups, count)
			}
			require.Less(t, s.bytes, int64(200<<10))
			require.LessOrEqual(t, time.Since(began), (2+groups/piecesAhead)*roundTrip)
		},
		"stays within bounds while the reader is busy": func(t *testing.T, from *table.Snapshot, s *distantStore) {
			scanner := New(t.Context(), from, Scan{Files: from.Files})
			defer scanner.Close()
			_, read := scanner.Next()
			require.EqualError(t, read(refuseAfterAnHour), errRefused.Error())
			require.Greater(t, s.bytes, int64(firstBytesAhead))
			require.Less(t, s.bytes, int64(firstBytesAhead+pieceBytesAhead))
		},
		"fetches less for a lone reader of all columns": func(t *testing.T, from *table.Snapshot, s *distantStore) {
			err := EachBatch(t.Context(), from, Scan{Files: from.Files}, refuseAfterAnHour)
			require.EqualError(t, err, errRefused.Error())
			require.Greater(t, s.bytes, int64(PieceSize))
			require.Less(t, s.bytes, int64(3*PieceSize))
		},
		"leaves no request running when it is left early": func(t *testing.T, from *table.Snapshot, s *distantStore) {
			for range EachFile(t.Context(), from, Scan{Files: from.Files}) {
				synctest.Wait()
				break
			}
			require.Positive(t, s.reads)
			require.Zero(t, s.waiting)
		},
		"reports a piece that fails": func(t *testing.T, from *table.Snapshot, s *distantStore) {
			s.failAt = 6
			visit := func(arrow.RecordBatch, []int32) error { return nil }
			err := EachBatch(t.Context(), from, Scan{Files: from.Files[:1]}, visit)
			require.ErrorIs(t, err, errRefused)
			require.ErrorContains(t, err, "/t/file")
		},
		"reads a footer in one request": func(t *testing.T, from *table.Snapshot, s *distantStore) {
			footer, err := ReadFooter(t.Context(), s, store.Object{Key: "file", Size: from.Files[0].Size})
			require.NoError(t, err)
			require.EqualValues(t, 100*groups, footer.Rows())
			require.Equal(t, 1, s.reads)
		},
	}
	from, stored := distantTable(t, file, 10)
	for name, scenario := range scenarios {
		t.Run(name, func(t *testing.T) {
			s := &distantStore{Store: stored.Store}
			from.Store = s
			synctest.Test(t, func(t *testing.T) { scenario(t, from, s) })
		})
	}
}
