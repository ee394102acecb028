package records

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// Severity is OpenTelemetry's number for a level, from 1 to 24. Zero is unknown.
type Severity int

// Each level begins a range of four severities.
const (
	LevelTrace Severity = 1 + 4*iota
	LevelDebug
	LevelInfo
	LevelWarn
	LevelError
	LevelFatal

	highestSeverity = LevelFatal + 3
)

var levelNames = []string{"TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL"}

// otherNames are those of syslog and of common logging libraries.
var otherNames = map[string]Severity{
	"FINEST": LevelTrace, "VERBOSE": LevelTrace, "V": LevelTrace,
	"FINER": LevelDebug, "FINE": LevelDebug, "D": LevelDebug,
	"INFORMATION": LevelInfo, "INFORMATIONAL": LevelInfo, "I": LevelInfo, "NOTICE": LevelInfo + 1,
	"WARNING": LevelWarn, "W": LevelWarn,
	"ERR": LevelError, "SEVERE": LevelError, "E": LevelError,
	"CRIT": LevelFatal, "CRITICAL": LevelFatal, "ALERT": LevelFatal, "EMERG": LevelFatal, "EMERGENCY": LevelFatal,
	"PANIC": LevelFatal, "F": LevelFatal,
}

// ParseSeverity reads a level's name, in any letter case, or its number.
func ParseSeverity(text string) (Severity, error) {
	s := SeverityNamed(text)
	if n, err := strconv.Atoi(text); err == nil {
		s = Severity(n)
	}
	if !s.known() {
		return 0, errors.New("use trace, debug, info, warn, error, fatal, or a number from 1 to 24")
	}
	return s, nil
}

// SeverityNamed returns zero for a name that it does not know. Digits are none: libraries count in many ways.
func SeverityNamed(name string) Severity {
	return severityByName[strings.ToUpper(strings.TrimSpace(name))]
}

var severityByName = func() map[string]Severity {
	all := maps.Clone(otherNames)
	for s := LevelTrace; s <= highestSeverity; s++ {
		all[s.String()] = s
	}
	return all
}()

// NamesAtLeast returns those of this severity and of all higher ones, in capitals.
func (s Severity) NamesAtLeast() []string {
	isLower := func(name string) bool { return severityByName[name] < s }
	return slices.DeleteFunc(slices.Sorted(maps.Keys(severityByName)), isLower)
}

// LevelKeys are the attributes in which logs that were parsed from text have their level.
var LevelKeys = []string{"level", "log.level"}

func (s Severity) known() bool { return LevelTrace <= s && s <= highestSeverity }

// Level returns the first severity of its level, or zero if it is unknown.
func (s Severity) Level() Severity {
	if !s.known() {
		return 0
	}
	return s - (s-1)%4
}

// String returns a name such as WARN or WARN2, or "" if the severity is unknown.
func (s Severity) String() string {
	if !s.known() {
		return ""
	}
	return levelNames[(s-1)/4] + [...]string{"", "2", "3", "4"}[(s-1)%4]
}

// Severities reads a log's severity. One that has no number goes by the name of its level,
// and one that has neither by its attributes.
func (t Table) Severities() Field[Severity] {
	var names vector.Memo[Severity]
	attributes := t.Attributes()
	over := func(batch arrow.RecordBatch) func(int) Severity {
		numbers, attributesOf := vector.Named(batch, t.Column.Severity), attributes.Over(batch)
		named := names.OverNullable(vector.Named(batch, t.Column.Level), SeverityNamed)
		return func(row int) Severity {
			if n, _ := vector.Int(numbers, row); n > 0 {
				return Severity(n)
			}
			if severity := named(row); severity > 0 {
				return severity
			}
			all := attributesOf(row)
			return SeverityNamed(cmp.Or(all.Get(LevelKeys[0]), all.Get(LevelKeys[1])))
		}
	}
	return Field[Severity]{append([]string{t.Column.Severity, t.Column.Level}, attributes.Columns...), over}
}

// HasSeverities reports whether a file's statistics show a number for each of its logs.
// SeverityNumbers then gives what Severities does, and needs no attributes.
func (t Table) HasSeverities(f table.File) bool {
	return t.Column.Severity != "" && !t.MayMatch(f, lacksNumber(t.Column.Severity))
}

// SeverityNumbers reads only the number that a log has given.
func (t Table) SeverityNumbers() Field[Severity] {
	return Field[Severity]{[]string{t.Column.Severity}, func(batch arrow.RecordBatch) func(int) Severity {
		numbers := vector.Named(batch, t.Column.Severity)
		return func(row int) Severity {
			n, _ := vector.Int(numbers, row)
			return Severity(n)
		}
	}}
}

func lacksNumber(column string) expr.Expr {
	return expr.Or(expr.IsNull(column), expr.Compare(column, expr.LessOrEqual, int64(0)))
}

// IsAtLeast holds for the logs of a severity or a higher one.
func (t Table) IsAtLeast(least Severity) expr.Expr {
	number := t.Column.Severity
	mayBe := expr.Or(expr.Compare(number, expr.GreaterOrEqual, int64(least)), lacksNumber(number))
	return expr.And(expr.Hint(mayBe), t.Severities().Where(func(s Severity) bool { return s >= least }))
}
