package search

import (
	"cmp"
	"errors"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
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
	name = strings.ToUpper(strings.TrimSpace(name))
	for s := LevelTrace; s <= highestSeverity; s++ {
		if s.String() == name {
			return s
		}
	}
	return otherNames[name]
}

func (s Severity) known() bool { return LevelTrace <= s && s <= highestSeverity }

// String returns a name such as WARN or WARN2, or "" if the severity is unknown.
func (s Severity) String() string {
	if !s.known() {
		return ""
	}
	return levelNames[(s-1)/4] + [...]string{"", "2", "3", "4"}[(s-1)%4]
}

// levelKeys are the attributes in which logs that were parsed from text have their level.
var levelKeys = []string{"level", "log.level"}

// severities reads the rows' severities. A record that has no number goes by the name of its level,
// and one that has neither by its attributes.
type severities struct {
	*columns
	named     vector.Memo[Severity]
	attribute AttributeReader
	told      map[string]Severity // by an attribute's value
}

func (s *severities) over(batch arrow.RecordBatch) func(row int) Severity {
	numbers, attributesOf := vector.Named(batch, s.severity), s.attribute.Over(batch, s.attributes)
	named := overCells(&s.named, vector.Named(batch, s.level), SeverityNamed)
	s.told = map[string]Severity{}
	return func(row int) Severity {
		if n, _ := vector.Int(numbers, row); n > 0 {
			return Severity(n)
		}
		if severity := named(row); severity > 0 {
			return severity
		}
		return s.toldBy(attributesOf(row))
	}
}

func (s *severities) toldBy(attributes Attributes) Severity {
	var name string
	for _, key := range levelKeys {
		name = cmp.Or(name, attributes.Get(key))
	}
	if _, isKnown := s.told[name]; !isKnown {
		s.told[name] = SeverityNamed(name)
	}
	return s.told[name]
}

func (c *columns) atLeast(least Severity) condition {
	reader := severities{columns: c}
	atLeast := condition{reads: append([]string{c.severity, c.level}, c.attributes...)}
	atLeast.over = func(batch arrow.RecordBatch) func(int) bool {
		severity := reader.over(batch)
		return func(row int) bool { return severity(row) >= least }
	}
	if c.severity != "" {
		unnumbered := expr.Or(expr.IsNull(c.severity), expr.Compare(c.severity, expr.LessOrEqual, int64(0)))
		atLeast.where = expr.Or(expr.Compare(c.severity, expr.GreaterOrEqual, int64(least)), unnumbered)
	}
	return atLeast
}
