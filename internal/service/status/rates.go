package status

import (
	"context"
	"sync"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/ingest"
)

const (
	sampleEvery = 2 * time.Second
	samples     = 90
)

// rates keeps each table's recent records per second.
type rates struct {
	mu     sync.Mutex
	recent map[string][]float64
}

func (r *rates) sample(ctx context.Context, engine *ingest.Engine) {
	totals := map[string]int64{}
	ticks := time.Tick(sampleEvery)
	for {
		recent := map[string][]float64{}
		for _, t := range engine.Status().Tables {
			total := t.Committed.Records + t.Waiting.Records
			if before, seen := totals[t.Name]; seen {
				series := append(r.of(t.Name), float64(max(total-before, 0))/sampleEvery.Seconds())
				recent[t.Name] = series[max(len(series)-samples, 0):]
			}
			totals[t.Name] = total
		}
		r.mu.Lock()
		r.recent = recent
		r.mu.Unlock()
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
	}
}

// of returns a copy, oldest first.
func (r *rates) of(table string) []float64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return append([]float64{}, r.recent[table]...)
}
