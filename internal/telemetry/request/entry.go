package request

import (
	"encoding/binary"
	"errors"
	"maps"
	"slices"
	"time"
)

// A journal entry is a head, then the payload as OTLP protobuf. Integers are
// little-endian, and a text is its length as a uvarint, then its bytes.
//
//	version u8 | signal u8 | records u32 | ingest time, Unix µs, i64 | id [16] | digest [16] |
//	project | source | workspace | header count, uvarint | (column | value)...
//
// Two headers have a name that no column has, so an earlier release passes over them.
const (
	entryVersion = 1
	fixedHead    = 46

	messageHeader = ""
	listedHeader  = "." // Its value is empty.
)

// Head describes an entry without decoding its payload.
type Head struct {
	Envelope
	Signal  Signal
	Records int
	// Digest recognises a resent request. It is zero when resends are not looked for.
	Digest  [16]byte
	Message Message
	// Listed says that the tables for which it was accepted are listed beside the journal.
	Listed bool
}

func appendText(b []byte, text string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(text))), text...)
}

// AppendOrigin appends the part of the envelope that a sender determines.
func (e *Envelope) AppendOrigin(b []byte) []byte {
	b = appendText(appendText(appendText(b, e.Stream.Project), e.Stream.Source), e.Stream.Workspace)
	b = binary.AppendUvarint(b, uint64(len(e.Headers)))
	if len(e.Headers) > 0 { // Sorting allocates, even for no keys.
		for _, column := range slices.Sorted(maps.Keys(e.Headers)) {
			b = appendText(appendText(b, column), e.Headers[column])
		}
	}
	return b
}

// Encode returns the bytes that go before the payload.
func (h *Head) Encode() []byte {
	b := append(make([]byte, 0, 64), entryVersion, byte(h.Signal))
	b = binary.LittleEndian.AppendUint32(b, uint32(h.Records))
	b = binary.LittleEndian.AppendUint64(b, uint64(h.Time.UnixMicro()))
	stored := h.Envelope
	stored.Headers = map[string]string{}
	maps.Copy(stored.Headers, h.Headers)
	if h.Message.Exists() {
		stored.Headers[messageHeader] = h.Message.String()
	}
	if h.Listed {
		stored.Headers[listedHeader] = ""
	}
	return stored.AppendOrigin(append(append(b, h.ID[:]...), h.Digest[:]...))
}

var errEntry = errors.New("a journal entry is in an unknown format; it may come from a newer Lakehouse")

// DecodeHead splits an entry into its head and its payload.
func DecodeHead(entry []byte) (h Head, payload []byte, err error) {
	if len(entry) < fixedHead || entry[0] != entryVersion || int(entry[1]) >= len(Signals) {
		return h, nil, errEntry
	}
	h.Signal = Signal(entry[1])
	h.Records = int(binary.LittleEndian.Uint32(entry[2:]))
	h.Time = time.UnixMicro(int64(binary.LittleEndian.Uint64(entry[6:]))).UTC()
	h.ID = [16]byte(entry[14:])
	h.Digest = [16]byte(entry[30:])
	payload = entry[fixedHead:]
	count := func() int {
		n, size := binary.Uvarint(payload)
		if size <= 0 || n > uint64(len(payload)-size) {
			err = errEntry
			return 0
		}
		payload = payload[size:]
		return int(n)
	}
	text := func() (s string) {
		n := count()
		s, payload = string(payload[:n]), payload[n:]
		return s
	}
	h.Stream = Stream{text(), text(), text()}
	for range count() {
		switch column, value := text(), text(); column {
		case messageHeader:
			h.Message = ParseMessage(value)
		case listedHeader:
			h.Listed = true
		default:
			if h.Headers == nil {
				h.Headers = map[string]string{}
			}
			h.Headers[column] = value
		}
	}
	return h, payload, err
}

// Request decodes the payload that followed the head.
func (h *Head) Request(payload []byte) (*Request, error) {
	r, err := FromProto(h.Signal, payload)
	if err != nil {
		return nil, err
	}
	r.Envelope = h.Envelope
	return r, nil
}
