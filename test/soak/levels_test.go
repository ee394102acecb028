package soak

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"

	"github.com/otel-lakehouse/lakehouse/test/distro"
)

// checkLevels samples what could leak. Each level's median in the soak's last quarter may be at most
// a quarter above the higher of those in the first two. A level that leaks is higher in the second. But the idle
// connections to the bucket, with their files and goroutines, come and go by the hundred.
func (s *soak) checkLevels(ctx context.Context) {
	samples := map[string][]float64{}
	for pause(ctx, *length/240) {
		for name, level := range s.levels() {
			samples[name] = append(samples[name], level)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(samples)) {
		all := samples[name]
		var quarters [4]float64
		for i := range quarters {
			quarters[i] = median(all[i*len(all)/4 : (i+1)*len(all)/4])
		}
		s.t.Logf("%s: %.0f by quarter, and at most %.0f", name, quarters, slices.Max(all))
		assert.Positive(s.t, quarters[3], name)
		assert.LessOrEqual(s.t, quarters[3], 1.25*max(quarters[0], quarters[1])+10, name)
	}
}

func (s *soak) levels() map[string]float64 {
	page := distro.Server{Address: s.page}
	get := func(path string, into any) {
		body, err := page.Get(path)
		if assert.NoError(s.t, err) {
			assert.NoError(s.t, json.Unmarshal(body, into))
		}
	}
	var status struct{ Goroutines float64 }
	tables := []struct{ Files float64 }{{}}
	get("/api/status", &status)
	get("/api/tables", &tables)

	metrics, err := s.server.Get("/metrics")
	assert.NoError(s.t, err)
	_, rest, _ := strings.Cut(string(metrics), "\ngo_goroutines ")
	var serverGoroutines float64
	_, _ = fmt.Sscan(rest, &serverGoroutines)

	collector, server := s.collectors[0].Command.Process.Pid, s.server.Command.Process.Pid
	return map[string]float64{
		"collector, MiB":        distro.AnonymousMiB(collector),
		"collector, goroutines": status.Goroutines,
		"collector, open files": float64(distro.OpenFiles(collector)),
		"serve, MiB":            distro.AnonymousMiB(server),
		"serve, goroutines":     serverGoroutines,
		"serve, open files":     float64(distro.OpenFiles(server)),
		"logs, live files":      tables[0].Files,
	}
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
