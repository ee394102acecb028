package table

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/foundation/retry"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
)

// Sink appends to one table, exactly once. It remembers for each writer a position,
// which moves in the same atomic step as the rows land.
type Sink interface {
	// Open reads the table, and checks that it can take the sink's columns.
	Open(ctx context.Context) error
	// Position returns how far a writer has committed, or 0.
	Position(ctx context.Context, writer string) (int64, error)
	// Begin starts a commit of rows that were ingested on one day.
	Begin(ingested vector.Day, retry Retry) PendingCommit
	// AfterCommit does the chores that follow a commit. Their failure loses nothing. A slow one, such as a checkpoint,
	// goes on in the background, at most until two seconds after the context has ended. A later AfterCommit or
	// Wait returns its error.
	AfterCommit(ctx context.Context) error
	// Wait waits for what AfterCommit has left running. Call it before dropping the sink.
	Wait() error
	// State describes the table as it was last seen.
	State() State
}

// SinkOptions say what a sink writes.
type SinkOptions struct {
	Schema *arrow.Schema
	// Partitions are columns of dates or strings. A Hive table is partitioned by ingest day instead.
	Partitions []string
	// Style adds to the table's own, for all later writers.
	Style

	// Bookmarks is where positions are kept for a Hive table, which has no log to keep them in.
	Bookmarks store.Store
	// Announce also keeps them in the lake, where a copy of the bookmarks would see them.
	Announce bool
	// Shared says that other processes use the same bookmarks, and that each writer makes one commit.
	Shared bool

	// Retirement is the usual one if it is zero.
	Retirement Retirement
}

// Retirement says when a Delta table moves positions out of its checkpoints: once Count of them lie unused.
// One is unused after it has been Idle. So are an import's oldest marks, where it has left ten times Count.
type Retirement struct {
	Count int
	Idle  time.Duration
}

// State is what a sink knows of its table. A Hive table has no id, version or count of files.
type State struct {
	ID      string // changes when the table is made anew
	Version int64  // -1 if there is none
	Files   int
	// OnePosition means that a Step can move only its Writer, so that Also and Unused have no effect.
	OnePosition bool
}

// PendingCommit is a commit being prepared. After an error it is of no further use.
type PendingCommit interface {
	// Write may be called from several goroutines at once, and then encodes their batches side by side.
	Write(ctx context.Context, batch arrow.RecordBatch) error
	// Due reports that the pending commit is large or old enough to be committed at the next chance.
	Due() bool
	// Commit lands the rows if the writer is still at the step's start.
	Commit(ctx context.Context, step Step) (Receipt, error)
}

// Step moves a writer's position.
type Step struct {
	Writer   string
	From, To int64
	// Also sets other writers' positions, whatever they were.
	Also map[string]int64
	// Unused names writers that must have no position yet.
	Unused []string
	// Requests are those whose rows the commit adds, as far as a resend of them is to be recognised. A Delta table
	// refuses the commit with a RepeatError if it has one of them that was accepted less than Window apart.
	// A Hive table has no log to name them in.
	Requests []Request
	Window   time.Duration
}

// Request is what a table remembers of a request.
type Request struct {
	Digest   [16]byte
	Accepted time.Time
	// Partition is a hash of a broker's topic and partition, or zero for a request that came from none.
	// Another delivery of such a message is a repeat even after the window.
	Partition uint64
	Offset    int64
}

// RepeatError means that the table has some of a step's requests already. The others must be written again.
type RepeatError struct {
	Places []int // in Step.Requests
}

func (e *RepeatError) Error() string {
	return fmt.Sprintf("the table has %d of the commit's requests already", len(e.Places))
}

// Receipt tells what a commit took.
type Receipt struct {
	Files     int
	Bytes     int64
	Conflicts int
	// Window is how far back the table looked for the step's requests. At a very high rate it is less than was asked.
	Window time.Duration
}

var (
	// ErrMoved means that the writer's position is neither end of the step.
	ErrMoved = errors.New("the table holds another commit of this writer")
	// ErrStale means that the pending commit's files waited so long that a vacuum may have taken them.
	ErrStale = errors.New("the commit's files waited too long, and must be written again")
	// ErrReplaced means that the table has gone since the pending commit was begun, and its files may have too.
	ErrReplaced = errors.New("the table was deleted or made anew, so the commit's files must be written again")
	// ErrOtherTable means that the folder is not ours to write in.
	ErrOtherTable = errors.New(
		"the folder holds some other table, and was left untouched; choose another url or table name")
)

// MinVacuumAge is the least age at which an unreferenced file is safe to delete.
// No commit names a file that was begun more than MaxPendingAge ago. That is time enough for any request:
// its dates lie between 2000 and tomorrow, and the files of all those go up in half a minute at 50 ms each.
const (
	MinVacuumAge  = time.Hour
	MaxPendingAge = 30 * time.Minute
)

// Retry runs one of a pending commit's requests until it succeeds, or until it gives up.
// It may be called from several goroutines at once.
type Retry func(ctx context.Context, operation func() error) error

// Retryable reports whether a pending commit's request may succeed when it is tried again.
func Retryable(err error) bool {
	return !errors.Is(err, ErrMoved) && !errors.Is(err, ErrStale) && !errors.Is(err, ErrReplaced) &&
		!errors.As(err, new(*RepeatError))
}

// RetryAFewTimes is the Retry for commands, where someone waits for the outcome.
func RetryAFewTimes(ctx context.Context, operation func() error) error {
	retryable := func(err error) bool { return Retryable(err) && !errors.Is(err, store.ErrUnconditional) }
	return retry.Usual(5, retryable).Do(ctx, operation)
}
