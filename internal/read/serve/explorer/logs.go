package explorer

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/otel-lakehouse/lakehouse/internal/read/analysis"
	"github.com/otel-lakehouse/lakehouse/internal/read/patterns"
	"github.com/otel-lakehouse/lakehouse/internal/read/search"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// longestText is the most bytes that are shown of a log's body, and of an attribute's value.
const longestText = 16 << 10

// idOf names a log in a URL, which must outlast the merging of its file.
func idOf(log search.Log) string {
	sum := xxh3.HashString(fmt.Sprintf("%q %q %q", log.Body, log.SpanID, log.Attributes))
	return fmt.Sprintf("%d-%08x", log.Time.UnixNano(), uint32(sum))
}

func shownLog(log search.Log) object {
	return object{
		"id": idOf(log), "time": millis(log.Time), "service": log.Service, "level": log.Level,
		"severity": int(log.Severity), "body": log.Body, "traceId": log.TraceID, "spanId": log.SpanID,
		"attributes": shownAttributes(log.Attributes), "isCut": log.IsCut,
	}
}

// findLogs returns them oldest first. The query must have a limit.
func findLogs(ctx context.Context, q *api.Query, wanted search.LogQuery) (found []search.Log, _ error) {
	wanted.Longest = longestText
	err := search.Logs(ctx, q.Table, wanted, func(logs []search.Log) error {
		found = slices.Clone(logs)
		return nil
	})
	return found, err
}

func getLogs(ctx context.Context, q *question) (object, error) {
	limit, err := limitOf(q.Query, 100, 2000)
	if err != nil {
		return nil, err
	}
	q.logs.Limit = limit + 1
	found, err := findLogs(ctx, q.Query, q.logs)
	slices.Reverse(found)
	const columns = "select otel_timestamp, otel_service_name, otel_severity_text, otel_body, otel_attributes\n"
	return object{
		"logs": each(first(found, limit), shownLog), "hasMore": len(found) > limit,
		"command": q.command("logs", request.Logs, "--limit", fmt.Sprint(limit)),
		"sql":     fmt.Sprintf("%s%s\norder by otel_timestamp desc limit %d", columns, q.logRows(), limit),
	}, err
}

func getVolume(ctx context.Context, q *question) (object, error) {
	steps, err := q.stepsOf(q.logs.Period)
	if err != nil {
		return nil, err
	}
	counts, err := analysis.Volume(ctx, q.Table, q.logs, steps)
	levels := each(slices.Sorted(maps.Keys(counts)), func(level records.Severity) object {
		return object{"level": level.String(), "counts": counts[level]}
	})
	return object{"steps": shownSteps(steps), "levels": levels}, err
}

func getFields(ctx context.Context, q *question) (object, error) {
	const mostFields = 60
	fields, sample, err := analysis.Fields(ctx, q.Table, q.logs)
	shown := each(first(fields, mostFields), func(f analysis.Field) object {
		values := each(f.Values, func(v analysis.Value) object { return object{"text": v.Text, "share": v.Share} })
		return object{"key": f.Key, "share": f.Share, "distinct": f.Distinct, "values": values}
	})
	return object{"fields": shown, "total": len(fields), "sample": shownSample(sample)}, err
}

// minedLogs is the most that are looked at for a page, which someone is waiting for.
const minedLogs = 500_000

func getPatterns(ctx context.Context, q *question) (object, error) {
	limit, err := limitOf(q.Query, 100, 2000)
	steps, stepsErr := q.stepsOf(q.logs.Period)
	if err := cmp.Or(err, stepsErr); err != nil {
		return nil, err
	}
	found, sample, err := analysis.Patterns(ctx, q.Table, q.logs, steps.Length, minedLogs)
	shown := each(first(found, limit), func(p patterns.Pattern) object {
		counts := make([]int64, steps.Count)
		for _, s := range p.Samples {
			counts[steps.Of(s.Time)] += s.Count
		}
		return object{
			"pattern": p.Text, "count": p.Count, "example": p.Example, "counts": counts,
			"first": millis(p.First), "last": millis(p.Last),
		}
	})
	return object{
		"patterns": shown, "total": len(found), "steps": shownSteps(steps), "sample": shownSample(sample),
		"command": q.command("patterns", request.Logs),
	}, err
}

// getContext takes the id and the service of a log, and answers with so many logs on each side of it.
func getContext(ctx context.Context, q *api.Query) (any, error) {
	count, err := limitOf(q, 10, 500)
	if err != nil {
		return nil, err
	}
	id := q.Form.Get("id")
	when, _, _ := strings.Cut(id, "-")
	nanos, err := strconv.ParseInt(when, 10, 64)
	if err != nil {
		return nil, api.Invalid("the parameter id must be that of a log, not %.100q", id)
	}
	const mostOfOneTime = 10_000
	at := time.Unix(0, nanos).Truncate(time.Microsecond)
	wanted := search.LogQuery{
		Period: table.Period{Since: at, Until: at.Add(time.Microsecond)}, Services: q.Form["service"],
		Limit: mostOfOneTime,
	}
	found, err := findLogs(ctx, q, wanted)
	if err := cmp.Or(err, q.CheckReadable(wanted.Period)); err != nil {
		return nil, err
	}
	place := slices.IndexFunc(found, func(log search.Log) bool { return idOf(log) == id })
	if place < 0 {
		return nil, api.NotFound("that log is not in the lake; retention or an erasure may have taken it")
	}
	passages, err := search.Around(ctx, q.Table, found[place:place+1], count, longestText)
	return object{"logs": each(slices.Concat(passages...), func(log search.PassageLog) object {
		shown := shownLog(log.Log)
		shown["isMatch"] = log.IsMatch
		return shown
	})}, err
}
