package stored

import (
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
)

// holding is a part of a query's memory that is given back before the query ends. It is for one goroutine at a time.
type holding struct {
	budget *records.Budget
	bytes  int
}

func (h *holding) add(bytes int) error {
	h.bytes += bytes
	return h.budget.Hold(bytes)
}

func (h *holding) releaseAll() {
	if h.bytes != 0 {
		h.budget.Release(h.bytes)
	}
	h.bytes = 0
}
