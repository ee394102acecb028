package api

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/util/strutil"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/access"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/regexps"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
)

// Query is one try at answering a request. Several goroutines may share its Budget and its Cache.
type Query struct {
	// Request has its form parsed.
	*http.Request
	*records.Budget
	// Table has the otel schema, and counts the rows that are read against the Budget.
	Table records.Table
	// Lookback is how far Recent reaches.
	Lookback time.Duration
	// Filled, unless it is zero, is the time up to which the table should have all its records.
	Filled time.Time
	Cache  *FileCache
	// Reader is who asks. The Table has only what that one may see.
	Reader *access.Reader
	// Scope is the Reader's. What was found within one is never recalled within another.
	Scope string
}

// Settled returns the latest time, up to a given one, at which a metric query may be evaluated.
// A later window would lack the records that are still on their way, and read too low.
func (q *Query) Settled(t time.Time) time.Time {
	if !q.Filled.IsZero() && t.After(q.Filled) {
		return q.Filled
	}
	return t
}

// Files returns those that may hold rows of a period. It fails if one could not be opened,
// since an answer without it might be wrong.
func (q *Query) Files(period table.Period) ([]table.File, error) {
	return q.readable(q.Table.Within(period))
}

// CheckReadable fails where Files does.
func (q *Query) CheckReadable(period table.Period) error {
	if q.Table.FirstFault() == nil {
		return nil
	}
	_, err := q.Files(period)
	return err
}

// Recent returns the files of the table's last days. It stands for the whole table in lists of names,
// for which some requests give no time. A table that is no longer written still has last days.
func (q *Query) Recent() ([]table.File, error) {
	today, newest := vector.DayOf(time.Now()), table.NoDay
	for _, f := range q.Table.Files {
		if f.Date <= today { // A sender's wrong clock must not hide the present.
			newest = max(newest, f.Date)
		}
	}
	return q.readable(table.Select(q.Table.Files, func(f table.File) bool {
		return f.Date == table.NoDay || !f.Date.Start().Before(newest.Start().Add(-q.Lookback))
	}))
}

func (q *Query) readable(files []table.File) ([]table.File, error) {
	if fault := q.Table.WithFiles(files).FirstFault(); fault != nil {
		return nil, fmt.Errorf("table %s: %w", q.Table.Name, fault)
	}
	return files, nil
}

// Param reads a parameter into a variable, which stays as it is if the parameter is missing or empty.
// The variable's form is described for the error, as in "a whole number".
func Param[T any](q *Query, name string, into *T, parse func(string) (T, error), form string) error {
	text := q.Form.Get(name)
	if text == "" {
		return nil
	}
	value, err := parse(text)
	if err != nil {
		return Invalid("the parameter %s must be %s, not %.100q", name, form, text)
	}
	*into = value
	return nil
}

// Count reads a parameter that is a number of results. Zero counts as missing.
func (q *Query) Count(name string, into *int) error {
	var count uint64
	parse := func(text string) (uint64, error) { return strconv.ParseUint(text, 10, 30) }
	err := Param(q, name, &count, parse, "a whole number from 0 to a billion")
	if count > 0 {
		*into = int(count)
	}
	return err
}

// longestExpression bounds the time and the stack that a parser takes.
const longestExpression = 64 << 10

// CheckExpression refuses a text that is too long to parse.
func CheckExpression(text string) error {
	if len(text) > longestExpression {
		return Invalid("the expression has %d bytes, and the limit is %d", len(text), longestExpression)
	}
	return nil
}

// CheckPromQL is CheckExpression for some texts that Prometheus's parser is to be given, which compiles their matchers.
func CheckPromQL(texts ...string) error {
	if err := CheckExpression(strings.Join(texts, "")); err != nil {
		return err
	}
	var budget regexps.Budget
	for _, text := range texts {
		var token parser.Item
		for lexer := parser.Lex(text); token.Typ != parser.EOF && token.Typ != parser.ERROR; lexer.NextItem(&token) {
			if token.Typ != parser.STRING { // Any string may be one, as an argument of label_replace is.
				continue
			}
			expression, _ := strutil.Unquote(token.Val)
			if err := budget.Spend(expression); err != nil {
				return Invalid("%v", err)
			}
		}
	}
	return nil
}

// mostSteps is the most points of one series in an answer, as it is in Prometheus and Loki.
const mostSteps = 11_000

// CheckSteps refuses a range query that makes no sense or is too fine.
func CheckSteps(start, end time.Time, step time.Duration) error {
	switch {
	case end.Before(start):
		return Invalid("the end must not be before the start")
	case step < time.Millisecond:
		return Invalid("the step must be at least a millisecond")
	case end.Sub(start)/step > mostSteps:
		return Invalid("the range has more than %d steps; choose a longer step", mostSteps)
	}
	return nil
}
