package prometheus

import (
	"github.com/prometheus/prometheus/storage"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
)

// QueryableOf returns what the server gives its engine for one query.
func QueryableOf(q *api.Query) storage.Queryable {
	return &source{translator: newTranslator(nil), query: q}
}
