package rows

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.opentelemetry.io/collector/pdata/xpdata/entity"

	"github.com/otel-lakehouse/lakehouse/internal/table/role"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// The restore columns. docs/reference/formats.md gives their format; package restore reads them.
const (
	RestoreScopeColumn = "otel_restore_scope"
	RestoreColumn      = "otel_restore"
)

var restoreColumns = []Column{
	column(RestoreScopeColumn, text, perMetric, "What else it takes to rebuild the resource, scope and metric.",
		fillRestoreScope).as(role.Bulky),
	column(RestoreColumn, text, perRecord, "What else it takes to rebuild the record.", fillRestore).as(role.Bulky),
}

// SplitRestore returns the three parts of a cell of RestoreColumn.
func SplitRestore(cell string) (letters, otlp, hidden string) {
	letters, rest, _ := strings.Cut(cell, ";")
	otlp, hidden, _ = strings.Cut(rest, ";")
	return letters, otlp, hidden
}

// Hidden is an attribute of a resource or scope whose key an inner level has too.
type Hidden struct {
	Place     int // among the resource's and the scope's attributes
	Key, Text string
}

// ParseHidden reads SplitRestore's last part, unless that is empty. With an error it returns what it could read.
func ParseHidden(part string) (all []Hidden, _ error) {
	var triples [][3]any
	err := json.Unmarshal([]byte(part), &triples)
	for _, triple := range triples {
		place, _ := triple[0].(float64)
		all = append(all, Hidden{int(place), fmt.Sprint(triple[1]), fmt.Sprint(triple[2])})
	}
	return all, err
}

type restoreState struct {
	lossy [request.RecordLevel]bool // by level: its columns have lost something
	plain cachedScope

	withHidden map[string]int32 // the ids of the present request's cells that have hidden attributes
	key        []byte
}

// cachedScope is the last cell of otel_restore_scope that had neither metadata nor OTLP. Such a cell has a letter
// for each of the resource's attributes, which may be many, so it is reused for the next metrics and scopes.
type cachedScope struct {
	id             int32
	known          bool
	scopeTypes     []byte
	scopeSchemaURL string
}

// follow forgets the cell unless it also fits the row's resource and scope.
func (p *cachedScope) follow(r *Row) {
	if r.Changed > request.ScopeLevel {
		return
	}
	sameScope := p.scopeSchemaURL == r.ScopeSchemaURL && bytes.Equal(p.scopeTypes, r.merged.scope.types)
	p.known = p.known && r.Changed == request.ScopeLevel && sameScope
	p.scopeTypes = append(p.scopeTypes[:0], r.merged.scope.types...)
	p.scopeSchemaURL = r.ScopeSchemaURL
}

// needsOTLP reports whether the columns lose something of the resource, scope or metric.
func (r *Row) needsOTLP() bool {
	return r.text.lostSomething() ||
		slices.Contains(r.restore.lossy[request.ResourceLevel:request.MetricLevel], true) ||
		r.Resource.DroppedAttributesCount() > 0 ||
		r.Scope.DroppedAttributesCount() > 0 ||
		entity.ResourceEntityRefs(r.Resource).Len() > 0
}

func fillRestoreScope(r *Row, c cell) {
	plain := &r.restore.plain
	plain.follow(r)
	metadata := r.Signal == request.Metrics && r.Metric.Metadata().Len() > 0
	if plain.known && !metadata && !r.needsOTLP() {
		c.SetInt(plain.id)
		return
	}
	b := append(append(r.scratch(), `{"v":1,"resource":"`...), r.merged.resource.types...)
	b = append(append(append(b, `","scope":"`...), r.merged.scope.types...), '"')
	if r.ResourceSchemaURL != "" {
		b = r.text.quote(append(b, `,"resourceSchemaUrl":`...), r.ResourceSchemaURL)
	}
	if r.ScopeSchemaURL != "" {
		b = r.text.quote(append(b, `,"scopeSchemaUrl":`...), r.ScopeSchemaURL)
	}
	if metadata {
		b = r.text.object(append(b, `,"metadata":`...), r.Metric.Metadata(), nil)
		b = append(append(append(b, `,"metadataTypes":"`...), r.text.types...), '"')
	}
	otlp := r.needsOTLP()
	if otlp {
		b = append(appendOTLP(append(b, `,"otlp":"`...), r.enclosure()), '"')
	}
	r.text.buffer = append(b, '}')
	id := c.Dictionary.AddBytes(r.text.buffer)
	c.SetInt(id)
	if !metadata && !otlp {
		plain.id, plain.known = id, true
	}
}

func fillRestore(r *Row, c cell) {
	b := r.text.types
	if dropped := r.Dropped(); dropped != (request.Dropped{}) {
		b = fmt.Appendf(b, "#%d,%d,%d", dropped.Attributes, dropped.Events, dropped.Links)
	}
	whole := r.text.lostSomething()
	if whole {
		b = appendOTLP(append(b[:0], ';'), r.Only(request.RecordLevel))
	}
	hides := len(r.merged.hidden) > 0
	if hides && !whole {
		b = append(b, ';')
	}
	r.text.types = b
	if hides {
		c.SetInt(r.internWithHidden(c, b))
	} else if len(b) > 0 {
		c.SetBytes(b)
	}
}

// internWithHidden returns the id of a cell that has the given first parts, and then the row's hidden attributes.
// Many rows may hide one large value, so the cell is looked up by the attributes' ids before its text is made.
func (r *Row) internWithHidden(c cell, parts []byte) int32 {
	state := &r.restore
	state.key = append(state.key[:0], parts...)
	state.key = append(state.key, ';')
	for _, hidden := range r.merged.hidden {
		for _, n := range [...]int32{hidden.place, hidden.key, hidden.value} {
			state.key = binary.AppendUvarint(state.key, uint64(n))
		}
	}
	id, known := state.withHidden[string(state.key)]
	if known {
		return id
	}
	b := append(r.scratch(), parts...)
	b = append(b, ";["...)
	for _, hidden := range r.merged.hidden {
		b = append(comma(b), '[')
		b = strconv.AppendInt(b, int64(hidden.place), 10)
		b = r.text.quote(append(b, ','), r.merged.column.Keys.Dictionary.Value(hidden.key))
		b = r.text.quote(append(b, ','), r.merged.column.Items.Dictionary.Value(hidden.value))
		b = append(b, ']')
	}
	r.text.buffer = append(b, ']')
	id = c.Dictionary.AddBytes(r.text.buffer)
	if state.withHidden == nil {
		state.withHidden = map[string]int32{}
	}
	state.withHidden[string(state.key)] = id
	return id
}

func appendOTLP(b []byte, part *request.Request) []byte {
	data, _ := part.Proto() // Marshalling pdata does not fail.
	return base64.StdEncoding.AppendEncode(b, data)
}

// enclosure returns a request of the record's resource, scope and metric, around an empty record.
func (r *Row) enclosure() *request.Request {
	into := request.Record{Request: request.New(r.Signal)}
	for level := request.ResourceLevel; level < request.RecordLevel; level++ {
		into.AppendLevelOf(&r.Record, level)
	}
	into.AppendEmpty()
	return into.Request
}
