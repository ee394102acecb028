package mcpserver

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/explorer"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

type period struct {
	Since string `json:"since,omitempty" jsonschema:"an age such as 15m, a date or an RFC 3339 time; 1h by default"`
	Until string `json:"until,omitempty" jsonschema:"the end, in the same forms; now by default"`
}

func (l *lake) periodOf(given period) (p table.Period, err error) {
	if p.Until, err = l.ParseTime(cmp.Or(given.Until, "0s")); err != nil {
		return p, fmt.Errorf("until: %w", err)
	}
	if p.Since = p.Until.Add(-time.Hour); given.Since == "" {
		return p, nil
	}
	if p.Since, err = l.ParseTime(given.Since); err != nil {
		return p, fmt.Errorf("since: %w", err)
	}
	return p, nil
}

// get decodes a route's answer.
func (l *lake) get(ctx context.Context, path string, form url.Values, into any) error {
	body, err := l.server.Ask(ctx, path, form)
	if err != nil {
		return err
	}
	return json.Unmarshal(body, into)
}

// fewSteps is about how many a period is cut into. It is enough to see when something began.
const fewSteps = 20

// explore asks one of the explorer's routes, and remarks on the period. More has names and values in turn.
func (l *lake) explore(ctx context.Context, a *answer, route, q string, given period, into any, more ...any) error {
	p, err := l.periodOf(given)
	if err != nil {
		return err
	}
	form := url.Values{"q": {q}, "from": {exact(p.Since)}, "to": {exact(p.Until)}, "steps": {fmt.Sprint(fewSteps)}}
	for i := 0; i < len(more); i += 2 {
		form.Set(fmt.Sprint(more[i]), fmt.Sprint(more[i+1]))
	}
	a.remark("The period is from %s to %s; since and until choose another.", toSecond(p.Since), toSecond(p.Until))
	return l.get(ctx, explorer.Path+"api/"+route, form, into)
}

func exact(t time.Time) string    { return t.UTC().Format(time.RFC3339Nano) }
func toSecond(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// millis is a time as the explorer's routes give it.
type millis float64

func (m millis) String() string { return exact(time.UnixMicro(int64(math.Round(float64(m) * 1000)))) }

type steps struct {
	First  millis
	Length float64
}

func (s steps) describe(a *answer) {
	length := time.Duration(s.Length * float64(time.Millisecond))
	a.remark("Each list has a value for each step of %v, from %v.", length, s.First)
}

type sample struct{ Taken, Of int64 }

func (s sample) describe(a *answer) {
	if s.Taken < s.Of {
		a.remark("This is from a random sample of %d of the %d logs.", s.Taken, s.Of)
	}
}

type pairs [][2]string

func (p pairs) object() map[string]any {
	members := make(map[string]any, len(p))
	for _, pair := range p {
		members[pair[0]] = pair[1]
	}
	return members
}

func listOf[T any](items []T, valueOf func(T) any) []any {
	values := make([]any, len(items))
	for i, item := range items {
		values[i] = valueOf(item)
	}
	return values
}

func itself[T any](item T) any { return item }

// rounded keeps four digits, since more would only cost tokens.
func rounded(number float64) any {
	number, _ = strconv.ParseFloat(strconv.FormatFloat(number, 'g', 4, 64), 64)
	return number
}

// addEach adds a row for each item.
func addEach[T any](a *answer, items []T, names string, valuesOf func(T) []any) error {
	for _, item := range items {
		if err := a.add(strings.Fields(names), valuesOf(item)...); err != nil {
			return err
		}
	}
	return nil
}
