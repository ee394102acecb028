package prometheus

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"

	"github.com/prometheus/prometheus/promql"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
)

// heapCheck is the pause between two looks at the heap.
const heapCheck = 20 * time.Millisecond

func liveHeap() int64 {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	return int64(live[0].Value.Uint64())
}

// execute runs a query. It stops it if the heap grows by more than a query may take, and past
// the process's soft limit, which is what all queries together may take. One of them has then escaped its limits.
func execute(ctx context.Context, query promql.Query, limits records.Limits) (result *promql.Result, outgrew bool) {
	ctx, stop := context.WithCancel(ctx)
	most := max(liveHeap()+limits.Bytes(), debug.SetMemoryLimit(-1))
	var watching sync.WaitGroup
	watching.Go(func() {
		defer stop()
		for ticks := time.Tick(heapCheck); !outgrew; outgrew = liveHeap() > most {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
			}
		}
	})
	result = query.Exec(ctx)
	stop()
	watching.Wait()
	return result, outgrew
}
