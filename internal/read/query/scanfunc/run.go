package scanfunc

import (
	"context"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/duckdb/duckdb-go/v2/mapping"

	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
)

// run is one pass over a table, which DuckDB's threads share. Each has a goroutine that takes files from the
// scanner, and decodes the next batch while DuckDB works on the last. With one thread, the rows come in order.
type run struct {
	ctx        context.Context
	stop       context.CancelFunc
	connection mapping.Connection
	scanner    *scanner.Scanner
	decoders   sync.WaitGroup
}

func newRun(ctx context.Context, connection mapping.Connection, scanner *scanner.Scanner) *run {
	ctx, stop := context.WithCancel(ctx)
	return &run{ctx: ctx, stop: stop, connection: connection, scanner: scanner}
}

func (r *run) close() {
	r.stop()
	r.scanner.Stop()
	r.decoders.Wait()
	r.scanner.Close()
}

// decode sends the batches of one file after another, until the scanner has no more.
func (r *run) decode(chunks chan<- *chunk) error {
	send := func(batch arrow.RecordBatch, live []int32) error {
		if len(live) == 0 {
			return nil
		}
		next, err := newChunk(r.connection, adapt(batch), live)
		if err != nil {
			return err
		}
		select {
		case chunks <- next:
			return nil
		case <-r.ctx.Done():
			next.close()
			return r.ctx.Err()
		}
	}
	for {
		_, read := r.scanner.Next()
		if read == nil {
			return nil
		}
		if err := read(send); err != nil {
			return err
		}
	}
}

// thread is the state of one of DuckDB's threads.
type thread struct {
	chunks  chan *chunk
	err     error // set before chunks is closed
	current *chunk
}

// fill gives DuckDB the next rows. No rows mean the end.
func (t *thread) fill(r *run, output mapping.DataChunk) error {
	if t.chunks == nil {
		t.chunks = make(chan *chunk)
		r.decoders.Go(func() {
			defer close(t.chunks)
			t.err = r.decode(t.chunks)
		})
	}
	if t.current == nil {
		t.current = <-t.chunks
	}
	if t.current == nil {
		return t.err
	}
	if more := t.current.copyTo(output); !more {
		t.close()
	}
	return nil
}

func (t *thread) close() {
	if t.current != nil {
		t.current.close()
		t.current = nil
	}
}
