package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
)

// Three logs of a haystack have this word in their body, and this request.id.
const needleWord, needleRequest = "ord7f3a9c21e5", "5b0e2c1a-77d4-4e0b-9a53-c2f1d08e6a17"

// wordNumber returns one of the six words that those logs have. A word whose hash is also a common word's costs more
// than others do, so no single one stands for all.
func wordNumber(n int) string { return fmt.Sprint(needleWord[:len(needleWord)-1], n) }

// haystack is the shop's logs of the month. Every four share a request id.
type haystack struct {
	shop    *sample.Shop
	random  *rand.Rand
	needles []time.Time // the times of those that are still to come
}

func newHaystack(records int) *haystack {
	h := &haystack{shop: sample.NewShop(1), random: rand.New(rand.NewPCG(1, 0))}
	h.shop.Step = monthEnd.Sub(monthStart) / time.Duration(records)
	h.needles = []time.Time{monthStart.AddDate(0, 0, 4), monthStart.AddDate(0, 0, 15), lastDay.Add(6 * time.Hour)}
	return h
}

// next returns the logs of a period.
func (h *haystack) next(start time.Time, length time.Duration) *request.Request {
	h.shop.Now = start
	r, id := h.shop.Next(request.Logs, int(length/h.shop.Step)), ""
	for _, resource := range r.Logs.ResourceLogs().All() {
		for i, log := range resource.ScopeLogs().At(0).LogRecords().All() {
			if i%4 == 0 {
				a, b := h.random.Uint64(), h.random.Uint64()
				id = fmt.Sprintf("%08x-%04x-%04x-%04x-%012x", a>>32, uint16(a>>16), uint16(a), b>>48, b<<16>>16)
			}
			log.Attributes().PutStr("request.id", id)
			if len(h.needles) > 0 && log.Timestamp().AsTime().After(h.needles[0]) {
				h.needles = h.needles[1:]
				for n := range 6 {
					log.Body().SetStr(log.Body().Str() + " refused=" + wordNumber(n))
				}
				log.Attributes().PutStr("request.id", needleRequest)
			}
		}
	}
	return r
}

// BenchmarkNeedles times the built command line with a cold cache, on a month of logs in a bucket.
// The last half day is in 144 fresh files.
func BenchmarkNeedles(b *testing.B) {
	for _, millions := range []int{10, 100} {
		b.Run(fmt.Sprint(millions, "-million"), func(b *testing.B) {
			dir := generated(b, fmt.Sprint("haystack-", millions), func(root store.Store) {
				h := newHaystack(millions * 1_000_000)
				commit := func(from, to time.Time, every time.Duration) {
					commitEach(b, root, request.Logs, from, to, every, func(start time.Time) *request.Request {
						return h.next(start, every)
					})
				}
				commit(monthStart, lastDay, 10*time.Hour/time.Duration(millions))
				compactAll(b, root, request.Logs)
				commit(lastDay, monthEnd, 5*time.Minute)
			})
			r, logs := reading{dir, newDistantBucket(b, dir)}, []string{"logs"}
			since := "--since=" + monthStart.Format(time.DateOnly)
			r.measure(b, "word", logs, needleWord, "logs", since, "--word", needleWord)
			r.measure(b, "attribute", logs, needleWord, "logs", since, "--attr", "request.id="+needleRequest)
			r.measure(b, "sql", logs, needleWord, "query",
				"select otel_body from logs where has_word(otel_body, '"+needleWord+"')")
			r.measure(b, "part-of-a-word", logs, needleWord, "logs", since, "--grep", needleWord[1:])
			r.measure(b, "export", logs, needleWord, "export", "logs", "--output=-", "--grep", needleWord[1:])
			r.measure(b, "delete", logs, "No other row", "delete", "--dry-run", "--attr", "request.id="+needleRequest)
		})
	}
}

// BenchmarkLongLines compacts two million logs of one day, among which 2,000 are 1 MiB long.
func BenchmarkLongLines(b *testing.B) {
	for name, every := range map[string]int{"spread": 2, "in-a-burst": 1} {
		b.Run(name, func(b *testing.B) {
			dir, h, made := b.TempDir(), newHaystack(2_000_000*59/2), 0
			const requests = 4000
			length := 24 * time.Hour / requests
			collector := newCollector("lakehouse", b.TempDir(), dir)
			require.NoError(b, collector.Start())
			for i := range requests {
				r := h.next(monthStart.Add(time.Duration(i)*length), length)
				if i%every == 0 && made < 2000 {
					made++
					h.lengthen(r.Logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().At(0).Body())
				}
				require.Eventually(b, func() bool { return collector.Send(r) == nil }, time.Minute, time.Millisecond)
			}
			require.NoError(b, collector.Stop())
			b.ResetTimer()
			b.ReportMetric(runWatched(b, "logs", "compact", dir), "peak-MiB")
		})
	}
}

// lengthen makes a body 1 MiB of lines like those of a stack trace.
func (h *haystack) lengthen(body pcommon.Value) {
	var text strings.Builder
	for text.Len() < 1<<20 {
		fmt.Fprintf(&text, "\tat shop.orders.Handler%d.apply(Handler.java:%d)\n", h.random.IntN(50), h.random.IntN(900))
	}
	body.SetStr(text.String())
}
