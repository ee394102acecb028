// Package request holds one OTLP export request of any signal with its envelope,
// walks its records, and encodes it for the journal.
package request

import (
	"context"
	"encoding/binary"
	"strings"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
)

// Stream names the application that a request came from. It is zero without one.
type Stream struct{ Project, Source, Workspace string }

// String returns project/source.
func (s Stream) String() string { return s.Project + "/" + s.Source }

// ParseStream reads project/source. The empty text is no stream.
func ParseStream(text string) Stream {
	project, source, _ := strings.Cut(text, "/")
	return Stream{Project: project, Source: source}
}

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
	now    func() time.Time
}

// NewStamper picks a random start.
func NewStamper(ctx context.Context) *Stamper {
	s := &Stamper{now: chance.Clock(ctx)}
	chance.Fill(ctx, s.prefix[:])
	return s
}

// Stamp returns the envelope of a request that is accepted now.
func (s *Stamper) Stamp() Envelope {
	var id uuid.UUID
	binary.BigEndian.PutUint64(id[8:], s.count.Add(1))
	copy(id[:], s.prefix[:])
	id[6] = id[6]&0x0f | 0x80 // version 8: custom
	id[8] = id[8]&0x3f | 0x80 // the variant of RFC 9562
	return Envelope{Time: s.now().UTC().Truncate(time.Microsecond), ID: id}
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
	Message Message // zero unless it came from a broker
}

// New returns an empty request of a signal.
func New(signal Signal) *Request {
	r := &Request{Signal: signal}
	descriptions[signal].create(r)
	return r
}

// Records returns the number of logs, points or spans.
func (r *Request) Records() int { return descriptions[r.Signal].records(r) }

// Size returns the length of the payload as OTLP protobuf.
func (r *Request) Size() int { return descriptions[r.Signal].size(r) }

// Proto returns the payload as OTLP protobuf.
func (r *Request) Proto() ([]byte, error) { return descriptions[r.Signal].toProto(r) }

// JSON returns the payload as OTLP JSON.
func (r *Request) JSON() ([]byte, error) { return descriptions[r.Signal].toJSON(r) }

// FromProto decodes OTLP protobuf, with values nested as deep as MaxDepth.
func FromProto(signal Signal, data []byte) (*Request, error) {
	r, err := descriptions[signal].fromProto(data)
	if tooDeepForPdata(err) {
		return unmarshalDeep(signal, data)
	}
	return r, err
}

// FromJSON decodes OTLP JSON.
func FromJSON(signal Signal, data []byte) (*Request, error) {
	return descriptions[signal].fromJSON(data)
}
