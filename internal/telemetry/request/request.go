// Package request holds one OTLP export request of any signal with its envelope,
// walks its records, and encodes it for the journal.
package request

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
)

// Signal is a kind of telemetry. The numbers are stored in journals.
type Signal byte

// The signals.
const (
	Logs Signal = iota
	Metrics
	Traces
)

// Signals lists them all.
var Signals = []Signal{Logs, Metrics, Traces}

var signalNames = []string{"logs", "metrics", "traces"}

func (s Signal) String() string { return signalNames[s] }

// ParseSignal reads a signal's name, in any letter case.
func ParseSignal(name string) (Signal, error) {
	at := slices.Index(signalNames, strings.ToLower(name))
	if at < 0 {
		return 0, fmt.Errorf("unknown signal %q; use logs, metrics or traces", name)
	}
	return Signal(at), nil
}

// Stream names the application that a request came from. It is zero without one.
type Stream struct{ Project, Source, Workspace string }

// Envelope is what is known of a request beyond its payload.
type Envelope struct {
	Time    time.Time // when it was accepted, to the microsecond
	ID      uuid.UUID
	Stream  Stream
	Headers map[string]string // those that the envelope settings name, by column
}

// Stamper makes envelopes. Their ids are UUIDs that count up from a random start,
// which take far less room in a table than wholly random ones. It is safe for concurrent use.
type Stamper struct {
	prefix [10]byte
	count  atomic.Uint64
}

// NewStamper picks a random start.
func NewStamper(ctx context.Context) *Stamper {
	s := &Stamper{}
	chance.Fill(ctx, s.prefix[:])
	return s
}

// Stamp returns the envelope of a request that is accepted now.
func (s *Stamper) Stamp() Envelope {
	var id uuid.UUID
	binary.BigEndian.PutUint64(id[8:], s.count.Add(1))
	copy(id[:], s.prefix[:])
	id[6], id[8] = id[6]&0x0f|0x80, id[8]&0x3f|0x80 // version 8: custom
	return Envelope{Time: time.Now().UTC().Truncate(time.Microsecond), ID: id}
}

var processStamper = NewStamper(context.Background())

// NewEnvelope stamps a request with the process's own Stamper.
func NewEnvelope() Envelope { return processStamper.Stamp() }

// Request is one OTLP request. Only its signal's field is set.
// The payload may be shared with other exporters, so nothing changes it.
type Request struct {
	Envelope
	Signal  Signal
	Logs    plog.Logs
	Metrics pmetric.Metrics
	Traces  ptrace.Traces
}

// New returns an empty request of a signal.
func New(signal Signal) *Request {
	switch signal {
	case Logs:
		return &Request{Signal: signal, Logs: plog.NewLogs()}
	case Metrics:
		return &Request{Signal: signal, Metrics: pmetric.NewMetrics()}
	}
	return &Request{Signal: signal, Traces: ptrace.NewTraces()}
}

// Records returns the number of logs, points or spans.
func (r *Request) Records() int {
	switch r.Signal {
	case Logs:
		return r.Logs.LogRecordCount()
	case Metrics:
		return r.Metrics.DataPointCount()
	}
	return r.Traces.SpanCount()
}

// Proto returns the payload as OTLP protobuf.
func (r *Request) Proto() ([]byte, error) {
	switch r.Signal {
	case Logs:
		return (&plog.ProtoMarshaler{}).MarshalLogs(r.Logs)
	case Metrics:
		return (&pmetric.ProtoMarshaler{}).MarshalMetrics(r.Metrics)
	}
	return (&ptrace.ProtoMarshaler{}).MarshalTraces(r.Traces)
}

// JSON returns the payload as OTLP JSON.
func (r *Request) JSON() ([]byte, error) {
	switch r.Signal {
	case Logs:
		return (&plog.JSONMarshaler{}).MarshalLogs(r.Logs)
	case Metrics:
		return (&pmetric.JSONMarshaler{}).MarshalMetrics(r.Metrics)
	}
	return (&ptrace.JSONMarshaler{}).MarshalTraces(r.Traces)
}

// FromProto decodes OTLP protobuf, with values nested as deep as MaxDepth.
func FromProto(signal Signal, data []byte) (*Request, error) {
	r, err := unmarshal(signal, data)
	if tooDeepForPdata(err) {
		return unmarshalDeep(signal, data)
	}
	return r, err
}

func unmarshal(signal Signal, data []byte) (_ *Request, err error) {
	r := &Request{Signal: signal}
	switch signal {
	case Logs:
		r.Logs, err = (&plog.ProtoUnmarshaler{}).UnmarshalLogs(data)
	case Metrics:
		r.Metrics, err = (&pmetric.ProtoUnmarshaler{}).UnmarshalMetrics(data)
	default:
		r.Traces, err = (&ptrace.ProtoUnmarshaler{}).UnmarshalTraces(data)
	}
	return r, err
}

// FromJSON decodes OTLP JSON.
func FromJSON(signal Signal, data []byte) (_ *Request, err error) {
	r := &Request{Signal: signal}
	switch signal {
	case Logs:
		r.Logs, err = (&plog.JSONUnmarshaler{}).UnmarshalLogs(data)
	case Metrics:
		r.Metrics, err = (&pmetric.JSONUnmarshaler{}).UnmarshalMetrics(data)
	default:
		r.Traces, err = (&ptrace.JSONUnmarshaler{}).UnmarshalTraces(data)
	}
	return r, err
}
