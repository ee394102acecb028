package alerting

import (
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/access"
)

// group is one of a file.
type group struct {
	file, name  string
	interval    time.Duration
	limit       int
	definitions []definition
	// rules has one for each definition, once the group runs.
	rules []*rule
}

// definition is all that a file says of a rule, with what its group says.
type definition struct {
	settings
	expr                parser.Expr
	labels, annotations labels.Labels
}

// settings are the parts of a definition that == compares.
type settings struct {
	language               *language
	file, group, name      string
	interval, queryOffset  time.Duration
	pendFor, keepFiringFor time.Duration
	limit                  int
}

func (d definition) equals(other definition) bool {
	return d.settings == other.settings && d.namesAlertsLike(other) &&
		labels.Equal(d.annotations, other.annotations) && d.expr.String() == other.expr.String()
}

// namesAlertsLike reports whether Alertmanager would take the alerts of both for the same.
func (d definition) namesAlertsLike(other definition) bool {
	return d.name == other.name && labels.Equal(d.labels, other.labels)
}

// readerLabel gives a rule to a reader. It then sees only what that one may.
const readerLabel = "lakehouse_reader"

// isShownTo is false for a reader to which the rule might tell of what it must not see.
func (d definition) isShownTo(reader *access.Reader) bool {
	return !reader.IsLimited() || d.labels.Get(readerLabel) == reader.Name
}
