package loki

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/logql"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// TailPath is that of the WebSocket on which a client follows a query.
const TailPath = "/loki/api/v1/tail"

// TailMessage is what is sent on it.
type TailMessage struct {
	Streams []stream `json:"streams"`
	// Dropped has the newest of the lines that were too many, if any were.
	Dropped []droppedLine `json:"dropped_entries,omitempty"`
}

type droppedLine struct {
	Labels    labels.Labels `json:"labels"`
	Timestamp string        `json:"timestamp"`
}

// mostTailed is how many lines are sent of the commits of one look. Nobody reads more than that.
const mostTailed = 5000

// TailStart returns the first TailMessage, with the newest lines that the table has already.
func TailStart(ctx context.Context, q *api.Query) (any, error) {
	const defaultLimit = 100
	limit := defaultLimit
	period, err := periodOf(q, querySince)
	if err := cmp.Or(err, q.Count("limit", &limit)); err != nil {
		return nil, err
	}
	if q.Form.Get("query") == "" {
		return nil, api.Invalid("the parameter query is required")
	}
	found, err := newestLines(ctx, q, table.Period{Since: period.Since, Until: endOfOTLP}, limit)
	return tailMessageOf(q, found), err
}

// TailAppended returns a TailMessage for a table that has only the files of some commits.
// A line is new whatever its time.
func TailAppended(ctx context.Context, q *api.Query) (any, error) {
	found, err := newestLines(ctx, q, table.Period{Since: time.Unix(0, 0), Until: endOfOTLP}, mostTailed+1)
	if len(found) <= mostTailed {
		return tailMessageOf(q, found), err
	}
	message := tailMessageOf(q, found[1:])
	message.Dropped = []droppedLine{{found[0].labels[logql.Stream], strconv.FormatInt(found[0].Time.UnixNano(), 10)}}
	return message, err
}

var endOfOTLP = time.Unix(0, math.MaxInt64)

// newestLines returns them oldest first.
func newestLines(ctx context.Context, q *api.Query, period table.Period, limit int) ([]line, error) {
	logs, err := parseLogs(q.Form.Get("query"))
	if err != nil {
		return nil, err
	}
	found, err := (&lines{query: q, limit: limit}).find(ctx, logs, period)
	slices.Reverse(found)
	return found, err
}

func tailMessageOf(q *api.Query, found []line) TailMessage {
	return TailMessage{Streams: streamsOf(q, found).Result}
}
