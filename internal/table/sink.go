package lake

import (
	"bytes"
	"context"
	"errors"
	"io"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
)

// Sink appends to one table, exactly once. It remembers for each writer a position,
// which moves in the same atomic step as the rows land. It is not safe for concurrent use.
type Sink interface {
	// Open reads the table, and checks that it can take the sink's columns.
	Open(ctx context.Context) error
	// Position returns how far a writer has committed, or 0.
	Position(ctx context.Context, writer string) (int64, error)
	// Draft starts a commit of rows that were ingested on one day.
	Draft(ingested vector.Day, retry Retry) Draft
	// Tidy does the chores that follow a commit. Its failure loses nothing.
	Tidy(ctx context.Context) error
	// State describes the table as it was last seen.
	State() State
}

// State is what a sink knows of its table. An archive has no version or count of files.
type State struct {
	ID      string // changes when the table is made anew
	Version int64  // -1 if there is none
	Files   int
}

// Draft is a commit being prepared. After an error it is of no further use.
type Draft interface {
	Write(ctx context.Context, batch arrow.RecordBatch) error
	// Due reports that the draft is large or old enough to be committed at the next chance.
	Due() bool
	// Commit lands the rows if the writer is still at the step's start.
	Commit(ctx context.Context, step Step) (Receipt, error)
}

// Step moves a writer's position.
type Step struct {
	Writer   string
	From, To int64
	// Also sets other positions, unconditionally. Only Delta tables keep them.
	Also map[string]int64
	// Unused names writers that must have no position yet. Only Delta tables check them.
	Unused []string
}

// Receipt tells what a commit took.
type Receipt struct {
	Files     int
	Bytes     int64
	Conflicts int
}

var (
	// ErrMoved means that the writer's position is neither end of the step.
	ErrMoved = errors.New("the table holds another commit of this writer")
	// ErrStale means that the draft's files waited so long that a vacuum may have taken them.
	ErrStale = errors.New("the commit's files waited too long, and must be written again")
	// ErrReplaced means that the table has gone since the draft was begun, and its files may have too.
	ErrReplaced = errors.New("the table was deleted or made anew, so the commit's files must be written again")
	// ErrOtherTable means that the folder is not ours to write in.
	ErrOtherTable = errors.New("the folder holds some other table, and was left untouched; choose another url or table name")
)

// MinVacuumAge is the least age at which an unreferenced file is safe to delete.
// No commit names a file that was begun more than MaxDraftAge ago, unless it holds a lease.
const (
	MinVacuumAge = time.Hour
	MaxDraftAge  = 30 * time.Minute
)

// Age is time.Since by the wall clock, which also runs while a machine is suspended.
func Age(since time.Time) time.Duration { return time.Now().Round(0).Sub(since) }

// Final reports whether trying the same operation again cannot help.
func Final(err error) bool {
	return errors.Is(err, ErrMoved) || errors.Is(err, ErrStale) || errors.Is(err, ErrReplaced)
}

// Backoff returns the jittered pause before the given retry, counted from 0.
func Backoff(ctx context.Context, retry int) time.Duration {
	longest := min(100*time.Millisecond<<min(retry, 10), 15*time.Second)
	return longest/2 + chance.Below(ctx, longest/2)
}

// Briefly is a Retry for commands, where someone waits for the outcome.
func Briefly(ctx context.Context, operation func() error) error {
	for retry := 0; ; retry++ {
		err := operation()
		if err == nil || retry == 4 || Final(err) || errors.Is(err, store.ErrUnconditional) || ctx.Err() != nil {
			return err
		}
		select {
		case <-time.After(Backoff(ctx, retry)):
		case <-ctx.Done():
			return err
		}
	}
}

// bufferedFile is a data file that grows in memory, from where it can be sent again.
type bufferedFile struct {
	*datafile.Writer
	data pieces
}

// pieces keeps bytes as they come, where one growing buffer would need twice the room.
type pieces [][]byte

func (p *pieces) Write(b []byte) (int, error) {
	*p = append(*p, bytes.Clone(b))
	return len(b), nil
}

func (f *bufferedFile) content(to io.Writer) error {
	for _, piece := range f.data {
		if _, err := to.Write(piece); err != nil {
			return err
		}
	}
	return nil
}

func newBufferedFile(schema *arrow.Schema) (_ *bufferedFile, err error) {
	f := &bufferedFile{}
	f.Writer, err = datafile.NewWriter(&f.data, schema, datafile.Options{Unbounded: unbounded})
	return f, err
}

// draftBytes is how much finished Parquet a draft holds in memory.
const draftBytes = 16 << 20
