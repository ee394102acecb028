package jaeger

import (
	"cmp"
	"encoding/json"
	"maps"
	"strconv"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// parseCount reads a duration that is given as a number of some unit.
func parseCount(unit time.Duration) func(string) (time.Duration, error) {
	return func(text string) (time.Duration, error) {
		n, err := strconv.ParseUint(text, 10, 63)
		const longest = 1<<63 - 1
		return min(time.Duration(n), longest/unit) * unit, err
	}
}

func parseUnix(unit time.Duration) func(string) (time.Time, error) {
	return func(text string) (time.Time, error) {
		sinceEpoch, err := parseCount(unit)(text)
		return time.Unix(0, int64(sinceEpoch)), err
	}
}

// parameters says how one of the APIs spells a search.
type parameters struct {
	service, operation, tags, minDuration, maxDuration, start, end string
	limits                                                         []string
	needsService                                                   bool

	parseTime func(string) (time.Time, error)
	timeForm  string
}

var olderNames = parameters{
	service: "service", operation: "operation", tags: "tags", minDuration: "minDuration", maxDuration: "maxDuration",
	start: "start", end: "end", limits: []string{"limit"}, needsService: true,
	parseTime: parseUnix(time.Microsecond), timeForm: "Unix microseconds",
}

// period includes its end.
func (p parameters) period(q *api.Query) (period table.Period, _ error) {
	if err := api.Param(q, p.start, &period.Since, p.parseTime, p.timeForm); err != nil {
		return period, err
	}
	err := api.Param(q, p.end, &period.Until, p.parseTime, p.timeForm)
	period.Since = period.Since.Truncate(time.Microsecond)
	if !period.Until.IsZero() {
		period.Until = period.Until.Add(time.Nanosecond)
	}
	return period, err
}

// These defaults are Jaeger's.
const (
	defaultLimit  = 100
	defaultPeriod = 48 * time.Hour
)

func (p parameters) search(q *api.Query) (s traceSearch, err error) {
	s = traceSearch{
		service: q.Form.Get(p.service), operation: q.Form.Get(p.operation),
		tags: map[string]string{}, limit: defaultLimit,
	}
	if s.service == "" && p.needsService {
		return s, api.Invalid("the parameter %s is required", p.service)
	}
	var tags map[string]string
	s.period, err = p.period(q)
	const duration = "a duration such as 500ms"
	faults := []error{
		err,
		api.Param(q, p.minDuration, &s.minDuration, time.ParseDuration, duration),
		api.Param(q, p.maxDuration, &s.maxDuration, time.ParseDuration, duration),
		api.Param(q, p.tags, &tags, parseTags, "a JSON object of strings"),
	}
	for _, name := range p.limits {
		faults = append(faults, q.Count(name, &s.limit))
	}
	maps.Copy(s.tags, tags)
	if s.period.Since.IsZero() {
		s.period.Since = cmp.Or(s.period.Until, time.Now()).Add(-defaultPeriod)
	}
	if s.maxDuration > 0 && s.maxDuration < s.minDuration {
		return s, api.Invalid("%s must not be less than %s", p.maxDuration, p.minDuration)
	}
	return s, cmp.Or(faults...)
}

func parseTags(text string) (tags map[string]string, err error) {
	err = json.Unmarshal([]byte(text), &tags)
	return tags, err
}
