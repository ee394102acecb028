package request

import (
	"fmt"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// Signal is a kind of telemetry. The numbers are stored in journals.
// ParseSignal and DecodeHead refuse an unknown signal; anywhere else it is a bug, and panics.
type Signal byte

// The signals.
const (
	Logs Signal = iota
	Metrics
	Traces
)

// Signals lists them all.
var Signals = []Signal{Logs, Metrics, Traces}

var descriptions = [...]*description{Logs: &logs, Metrics: &metrics, Traces: &traces}

// description holds what differs between the signals. logs.go, metrics.go and traces.go each fill in one.
type description struct {
	name       string
	definition protoreflect.MessageDescriptor

	// These act on a whole request.
	create              func(*Request)
	payload             func(*Request) any // a pointer to its pdata
	records, size       func(*Request) int
	toProto, toJSON     func(*Request) ([]byte, error)
	fromProto, fromJSON func([]byte) (*Request, error)
	walk                func(r *Record, visit func() bool) bool

	// These add an empty level inside the one that r points at, and point r at it.
	appendResource, appendScope func(r *Record, schemaURL string)
	appendRecord                func(r *Record)

	// These act on one record.
	copyRecord func(from, to *Record)
	recordSize func(*Record) int
	dropped    func(*Record) Dropped
	// ownValues reports whether a test holds for the values in the places that only this signal has.
	ownValues func(r *Record, holds func(pcommon.Value) bool) bool
}

func (s Signal) String() string { return descriptions[s].name }

// Definition returns the protobuf definition of the signal's request.
func (s Signal) Definition() protoreflect.MessageDescriptor { return descriptions[s].definition }

// ParseSignal reads a signal's name, in any letter case.
func ParseSignal(name string) (Signal, error) {
	for _, signal := range Signals {
		if signal.String() == strings.ToLower(name) {
			return signal, nil
		}
	}
	return 0, fmt.Errorf("unknown signal %q; use logs, metrics or traces", name)
}
