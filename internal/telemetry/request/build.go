package request

import "go.opentelemetry.io/collector/pdata/pmetric"

// AppendResource adds an empty resource to r's request, and points r at it.
func (r *Record) AppendResource(schemaURL string) {
	descriptions[r.Signal].appendResource(r, schemaURL)
}

// AppendResourceScope adds an empty scope to r's resource, and points r at it.
func (r *Record) AppendResourceScope(schemaURL string) {
	descriptions[r.Signal].appendScope(r, schemaURL)
}

// AppendScope adds an empty resource and scope, and returns a Record that points at them.
func (r *Request) AppendScope(resourceSchemaURL, scopeSchemaURL string) *Record {
	at := &Record{Request: r}
	at.AppendResource(resourceSchemaURL)
	at.AppendResourceScope(scopeSchemaURL)
	return at
}

// AppendLevelOf adds a copy of one level of another record, without the levels inside it, and points r at the copy.
func (r *Record) AppendLevelOf(from *Record, level Level) {
	switch level {
	case ResourceLevel:
		r.AppendResource(from.ResourceSchemaURL)
		from.Resource.CopyTo(r.Resource)
	case ScopeLevel:
		r.AppendResourceScope(from.ScopeSchemaURL)
		from.Scope.CopyTo(r.Scope)
	case MetricLevel:
		r.appendMetricOf(from)
	case RecordLevel:
		r.AppendCopy(from)
	}
}

// AppendLevelsOf adds a copy of another record and of what encloses it, from the outermost level given.
// The copy shares the levels further out with the record that r pointed at.
func (r *Record) AppendLevelsOf(from *Record, outermost Level) {
	for level := outermost; level <= RecordLevel; level++ {
		r.AppendLevelOf(from, level)
	}
}

// Only returns a request that holds a copy of one level of r. The levels around it are empty.
func (r *Record) Only(level Level) *Request {
	part := New(r.Signal)
	into := &Record{Request: part, Instrument: r.Instrument}
	if level > ResourceLevel {
		into.AppendResource("")
	}
	if level > ScopeLevel {
		into.AppendResourceScope("")
	}
	if level > MetricLevel && r.Signal == Metrics {
		into.AppendMetric(pmetric.AggregationTemporalityUnspecified, false)
	}
	into.AppendLevelOf(r, level)
	return part
}

// Filter returns a request with copies of the records to keep.
// Records that shared a resource, scope or metric still do.
func (r *Request) Filter(keep func(*Record) bool) *Request {
	into := Record{Request: New(r.Signal)}
	var from Record
	from.Walk(r, func() bool {
		if keep(&from) {
			into.AppendLevelsOf(&from, from.Changed)
			from.Changed = RecordLevel
		}
		return true
	})
	return into.Request
}

// AppendEmpty adds a record to r's scope or metric, and points r at it.
func (r *Record) AppendEmpty() { descriptions[r.Signal].appendRecord(r) }

// AppendCopy adds a copy of a record of the same signal and instrument.
func (r *Record) AppendCopy(from *Record) {
	r.AppendEmpty()
	descriptions[r.Signal].copyRecord(from, r)
}
