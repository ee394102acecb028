package records

import (
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
)

// Limits hold for each query.
type Limits struct {
	Time time.Duration
	// Rows counts those that are decoded, whether or not they match.
	Rows int64
	// Samples counts the values of time series that are being computed at one moment.
	Samples int
	// Memory counts the bytes that a query keeps of the rows that it has read, and those of its answer.
	Memory int64
}

// DefaultLimits suit a server with 1 GiB that runs four queries at once.
var DefaultLimits = Limits{Time: 30 * time.Second, Rows: 50_000_000, Samples: 5_000_000, Memory: 128 << 20}

// Bytes is about the most memory that one query keeps.
func (l Limits) Bytes() int64 {
	const sampleSize = 16
	return l.Memory + sampleSize*int64(l.Samples)
}

// LimitError says that a query has passed one of its Limits.
type LimitError struct {
	// Flag is the one that sets the limit.
	Flag    string
	message string
}

func (e *LimitError) Error() string { return e.message }

func passed(flag, what string, limit any) error {
	const format = "the query %s, which is the limit of %s; ask for less or for a shorter time, or raise it"
	message := fmt.Sprintf(format, fmt.Sprintf(what, limit), flag)
	return &LimitError{flag, message}
}

// TooSlow is the error of a query that has passed its Time.
func (l Limits) TooSlow() error { return passed("--timeout", "takes more than %v", l.Time) }

// TooManySamples is the error of a query that has passed its Samples.
func (l Limits) TooManySamples() error {
	return passed("--max-samples", "needs more than %v samples", humanize.Comma(int64(l.Samples)))
}

// TooManySteps is the error of a subquery that would pass the Samples with a single series.
func (l Limits) TooManySteps(steps float64) error {
	what := "has a subquery of " + humanize.Commaf(math.Round(steps)) + " steps, and so needs more than %v samples"
	return passed("--max-samples", what, humanize.Comma(int64(l.Samples)))
}

// TooMuchMemory is the error of a query that has passed its Memory.
func (l Limits) TooMuchMemory() error {
	return passed("--max-memory", "needs more than %v of memory", humanize.IBytes(uint64(l.Memory)))
}

// Budget is what one query has used of its limits. It is safe for concurrent use.
type Budget struct {
	Limits Limits
	// RowsRead and MostBytes, which it has held at any one time, are for when the query is over.
	RowsRead, MostBytes int64

	mu         sync.Mutex
	rowsPassed int64
	bytesTaken int64
}

// Read counts rows.
func (b *Budget) Read(rows int64) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.RowsRead += rows
	if b.RowsRead-b.rowsPassed > b.Limits.Rows {
		return passed("--max-rows", "reads more than %v rows", humanize.Comma(b.Limits.Rows))
	}
	return nil
}

// Pass counts rows that cost so little that the limit does not apply to them.
func (b *Budget) Pass(rows int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.RowsRead, b.rowsPassed = b.RowsRead+rows, b.rowsPassed+rows
}

// Hold counts bytes of memory.
func (b *Budget) Hold(bytes int) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.bytesTaken += int64(bytes)
	b.MostBytes = max(b.MostBytes, b.bytesTaken)
	if b.bytesTaken > b.Limits.Memory {
		return b.Limits.TooMuchMemory()
	}
	return nil
}

// Release gives bytes of memory back.
func (b *Budget) Release(bytes int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.bytesTaken -= int64(bytes)
}
