package request

import (
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	otlp "go.opentelemetry.io/proto/otlp/logs/v1"
)

var logs = description{
	name:       "logs",
	definition: new(otlp.LogsData).ProtoReflect().Descriptor(),

	create:    func(r *Request) { r.Logs = plog.NewLogs() },
	payload:   func(r *Request) any { return &r.Logs },
	records:   func(r *Request) int { return r.Logs.LogRecordCount() },
	size:      func(r *Request) int { return new(plog.ProtoMarshaler).LogsSize(r.Logs) },
	toProto:   func(r *Request) ([]byte, error) { return new(plog.ProtoMarshaler).MarshalLogs(r.Logs) },
	toJSON:    func(r *Request) ([]byte, error) { return new(plog.JSONMarshaler).MarshalLogs(r.Logs) },
	fromProto: func(b []byte) (*Request, error) { return ofLogs(new(plog.ProtoUnmarshaler).UnmarshalLogs(b)) },
	fromJSON:  func(b []byte) (*Request, error) { return ofLogs(new(plog.JSONUnmarshaler).UnmarshalLogs(b)) },
	walk:      walkLogs,

	appendResource: func(r *Record, schemaURL string) {
		r.ResourceLogs = r.Logs.ResourceLogs().AppendEmpty()
		r.ResourceLogs.SetSchemaUrl(schemaURL)
		r.Resource = r.ResourceLogs.Resource()
	},
	appendScope: func(r *Record, schemaURL string) {
		r.ScopeLogs = r.ResourceLogs.ScopeLogs().AppendEmpty()
		r.ScopeLogs.SetSchemaUrl(schemaURL)
		r.Scope = r.ScopeLogs.Scope()
	},
	appendRecord: func(r *Record) {
		r.Log = r.ScopeLogs.LogRecords().AppendEmpty()
		r.Attributes = r.Log.Attributes()
	},

	copyRecord: func(from, to *Record) { from.Log.CopyTo(to.Log) },
	recordSize: func(r *Record) int { return new(plog.ProtoMarshaler).LogRecordSize(r.Log) },
	dropped:    func(r *Record) Dropped { return Dropped{Attributes: r.Log.DroppedAttributesCount()} },
	ownValues:  func(r *Record, holds func(pcommon.Value) bool) bool { return holds(r.Log.Body()) },
}

func ofLogs(payload plog.Logs, err error) (*Request, error) {
	return &Request{Signal: Logs, Logs: payload}, err
}

func walkLogs(r *Record, visit func() bool) bool {
	for _, r.ResourceLogs = range r.Logs.ResourceLogs().All() {
		r.enterResource(r.ResourceLogs.Resource(), r.ResourceLogs.SchemaUrl())
		for _, r.ScopeLogs = range r.ResourceLogs.ScopeLogs().All() {
			r.enterScope(r.ScopeLogs.Scope(), r.ScopeLogs.SchemaUrl())
			for _, r.Log = range r.ScopeLogs.LogRecords().All() {
				r.Attributes, r.Timestamp = r.Log.Attributes(), r.Log.Timestamp()
				if !visit() {
					return false
				}
			}
		}
	}
	return true
}
