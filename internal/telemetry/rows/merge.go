package rows

import (
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// merger fills the map of merged attributes. A resource's and a scope's are resolved
// to dictionary ids once; a row then only copies those ids.
type merger struct {
	column                  *vector.Column
	resource, scope, record attributes
	scopeHides              bool
	hidden                  []hiddenAttribute // those of the current row
}

// hiddenAttribute is one of a resource or scope whose key an inner level has too.
type hiddenAttribute struct {
	place      int32 // among the resource's and the scope's attributes
	key, value int32 // dictionary ids
}

// attributes are those of one level, with no key twice.
type attributes struct {
	keys, values []int32
	types        []byte
	last         map[string]int // the level's lastPlaces; nil if no key repeats
	stamp        uint64
	stamps       []uint64 // by key id: equal to stamp if the level has the key
}

func (a *attributes) has(key int32) bool { return int(key) < len(a.stamps) && a.stamps[key] == a.stamp }

func (m *merger) load(r *Row, level request.Level) {
	switch level {
	case request.ResourceLevel:
		m.resource.load(r, m.column, r.Resource.Attributes(), nil)
		m.resource.types = append(m.resource.types[:0], r.text.types...)
	case request.ScopeLevel:
		m.scope.load(r, m.column, r.Scope.Attributes(), nil)
		m.scope.types = append(m.scope.types[:0], r.text.types...)
		m.scopeHides = m.scope.hides(&m.resource)
	case request.RecordLevel:
		m.record.load(r, m.column, r.Attributes, nil)
	}
}

// load first assumes that no key repeats, with last nil. If one does, it starts again
// with the last place of each key, and takes only the attributes in those places.
func (a *attributes) load(r *Row, column *vector.Column, from pcommon.Map, last map[string]int) {
	a.keys, a.values, a.last = a.keys[:0], a.values[:0], last
	r.text.types = r.text.types[:0]
	a.stamp++
	place := 0
	for name, value := range from.All() {
		key := column.Keys.Dictionary.Add(name)
		place++
		if last != nil && last[validText(name)] != place {
			continue
		}
		if a.has(key) {
			a.load(r, column, from, lastPlaces(from))
			return
		}
		if int(key) >= len(a.stamps) {
			a.stamps = append(a.stamps, make([]uint64, int(key)+1-len(a.stamps))...)
		}
		a.stamps[key] = a.stamp
		a.keys = append(a.keys, key)
		a.values = append(a.values, r.text.intern(&column.Items.Dictionary, value))
	}
}

func (a *attributes) hides(outer *attributes) bool {
	if len(outer.keys) == 0 {
		return false
	}
	for _, key := range a.keys {
		if outer.has(key) {
			return true
		}
	}
	return false
}

func fillAttributes(r *Row, c *vector.Column) {
	m := &r.merged
	m.hidden = m.hidden[:0]
	c.Open()
	if m.scopeHides || m.record.hides(&m.resource) || m.record.hides(&m.scope) {
		m.addVisible(&m.resource, 0)
		m.addVisible(&m.scope, len(m.resource.keys))
	} else {
		c.AddEntries(m.resource.keys, m.resource.values)
		c.AddEntries(m.scope.keys, m.scope.values)
	}
	c.AddEntries(m.record.keys, m.record.values)
}

// addVisible adds the attributes that no inner level hides, and notes the others.
func (m *merger) addVisible(a *attributes, place int) {
	for i, key := range a.keys {
		if !m.record.has(key) && (a == &m.scope || !m.scope.has(key)) {
			m.column.AddEntries(a.keys[i:i+1], a.values[i:i+1])
			continue
		}
		m.hidden = append(m.hidden, hiddenAttribute{int32(place + i), key, a.values[i]})
	}
}
