package otlpfile

import (
	"encoding/binary"
	"io"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// WriteFramed writes a request as protobuf, after its length.
func WriteFramed(to io.Writer, r *request.Request) error {
	data, err := r.Proto()
	if err == nil {
		_, err = to.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(data))), data...))
	}
	return err
}

// WriteLine writes a request as one line of JSON.
func WriteLine(to io.Writer, r *request.Request) error {
	data, err := r.JSON()
	if err == nil {
		_, err = to.Write(append(data, '\n'))
	}
	return err
}
