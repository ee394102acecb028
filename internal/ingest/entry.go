package ingest

import "github.com/otel-lakehouse/lakehouse/internal/telemetry/request"

// entry is a request in the journal.
type entry struct {
	number  uint64
	head    *request.Head
	payload []byte
	request *request.Request // nil unless it is in hand
}

// decode reads an entry of the journal.
func (e *Engine) decode(number uint64, data []byte) (entry, error) {
	head, payload, err := request.DecodeHead(data)
	head.Listed = head.Listed && number > e.listedAfter
	return entry{number: number, head: &head, payload: payload}, err
}

func (e entry) tally() tally { return tally{int64(e.head.Records), int64(len(e.payload)), e.head.Time} }

// part returns an entry with some of the records, or with none. It has them all if they cannot be taken apart.
func (e entry) part(pick func(whole *request.Request) *request.Request) entry {
	part := entry{number: e.number, head: new(*e.head)}
	err := catchPanic(func() error {
		whole, err := e.head.Request(e.payload)
		if err != nil {
			return err
		}
		picked := pick(whole)
		part.head.Records = picked.Records()
		part.payload, err = picked.Proto()
		return err
	})
	if err != nil {
		return e
	}
	return part
}
