package rows

import (
	"errors"
	"strings"
	"unicode"

	"github.com/apache/arrow-go/v18/arrow"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// ColumnName returns the default name of an attribute's promoted column.
func (s Schema) ColumnName(attribute string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '.' && s.KeepsDots {
			return r
		}
		return '_'
	}, attribute)
}

// Promote declares a column that holds a merged attribute.
func Promote(name, attribute string, kind arrow.DataType) Column {
	id := kind.ID()
	cause := errors.New("attribute " + attribute + " has a value that does not convert to the column's type")
	promoted := column(name, kind, perRecord, "The attribute `"+attribute+"`.", func(r *Row, c cell) {
		if v := r.encodeAttribute(c, id, attribute); v.converts {
			SetWord(c, id, v.word)
		} else if v.present {
			r.Report(Problem{NotConvertible, name, cause})
		}
	})
	promoted.Attribute = attribute
	return promoted
}

// lookups finds all the promoted attributes in one pass over each level.
type lookups struct {
	wanted  []lookup
	lengths uint64 // a bit for each wanted key's length, to pass over most other keys
}

type lookup struct {
	key     string
	kind    arrow.Type
	signals uint8 // a bit for each signal that has a column for it
	values  [request.RecordLevel + 1]pcommon.Value
	found   [request.RecordLevel + 1]bool
	shared  [request.RecordLevel][]encoded // the resource's and the scope's value, for each column that has used it
}

// encoded is an attribute's value as one column holds it.
type encoded struct {
	column            cell
	word              int64
	present, converts bool
}

func (l *lookups) want(signal request.Signal, key string, kind arrow.DataType) {
	if l.find(key) == nil {
		l.wanted = append(l.wanted, lookup{key: key, kind: kind.ID()})
		l.lengths |= 1 << (len(key) & 63)
	}
	l.find(key).signals |= 1 << signal
}

func (l *lookups) find(key string) *lookup {
	if l.lengths&(1<<(len(key)&63)) != 0 {
		for i := range l.wanted {
			if l.wanted[i].key == key {
				return &l.wanted[i]
			}
		}
	}
	return nil
}

func (l *lookups) load(r *Row, level request.Level) {
	from := r.Attributes
	switch level {
	case request.RequestLevel, request.MetricLevel:
		return
	case request.ResourceLevel:
		from = r.Resource.Attributes()
	case request.ScopeLevel:
		from = r.Scope.Attributes()
	}
	for i := range l.wanted {
		wanted := &l.wanted[i]
		wanted.found[level] = false
		if level < request.RecordLevel {
			wanted.shared[level] = wanted.shared[level][:0]
		}
	}
	for key, v := range from.All() {
		if wanted := l.find(key); wanted != nil {
			wanted.values[level], wanted.found[level] = v, true
		}
	}
}

// forget drops the references to the request, so that it can be collected.
func (l *lookups) forget() {
	for i := range l.wanted {
		clear(l.wanted[i].values[:])
	}
}

// encodeAttribute encodes the merged value of a promoted attribute.
// A resource's or scope's value is encoded once for all the rows that share it.
func (r *Row) encodeAttribute(c cell, t arrow.Type, key string) encoded {
	wanted := r.promoted.find(key)
	if wanted.found[request.RecordLevel] {
		return r.encodeAt(c, t, wanted, request.RecordLevel)
	}
	level := request.ResourceLevel
	if wanted.found[request.ScopeLevel] {
		level = request.ScopeLevel
	} else if !wanted.found[level] {
		return encoded{}
	}
	for _, earlier := range wanted.shared[level] {
		if earlier.column == c {
			return earlier
		}
	}
	result := r.encodeAt(c, t, wanted, level)
	wanted.shared[level] = append(wanted.shared[level], result)
	return result
}

func (r *Row) encodeAt(c cell, t arrow.Type, wanted *lookup, level request.Level) encoded {
	v := r.attributeAt(wanted, level)
	word, converts := r.encode(c, t, v)
	return encoded{column: c, word: word, present: v.Kind != Missing, converts: converts}
}

// attributeAt returns the value that was found at a level. Empty text is missing.
func (r *Row) attributeAt(wanted *lookup, level request.Level) Value {
	v := r.ValueOf(wanted.values[level])
	if v.Kind == Text && v.Text == "" {
		return Value{}
	}
	return v
}
