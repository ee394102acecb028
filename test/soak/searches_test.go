package soak

import (
	"context"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/otel-lakehouse/lakehouse/test/distro"
)

// settling is how long an acknowledged request may take to be committed, through a kill and an outage.
const settling = 3 * time.Minute

// needles are the requests that two collectors have acknowledged, oldest first.
type needles struct {
	mu    sync.Mutex
	names []string
	times []time.Time
}

func (n *needles) add(name string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.names, n.times = append(n.names, name), append(n.times, time.Now())
}

// pick returns one that must be in the lake by now.
func (n *needles) pick(dice *rand.Rand) (name string, ok bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.names) == 0 {
		return "", false
	}
	at := dice.IntN(len(n.names))
	return n.names[at], time.Since(n.times[at]) > settling
}

// search looks for single logs of any age, while their files are merged, indexed and rewritten.
// Each must be found once. After the erasure, the server must find none of the erased user's.
func (s *soak) search(ctx context.Context) {
	dice, cache := rand.New(rand.NewPCG(*seed, 2)), s.t.TempDir()
	askServer := func(text string) (string, error) {
		body, err := s.server.Get("/loki/api/v1/query_range", "query", `{service_name="shop"} |= "`+text+`"`,
			"start", s.eventTime().Add(-*length).UnixNano(), "end", s.eventTime().UnixNano())
		return string(body), err
	}
	runCommand := func(text string) (string, error) {
		return distro.Lakehouse(s.t.Context(), "logs", s.bucket.url(deltaLake),
			"--grep", text, "--since", "3d", "--cache-dir", cache)
	}
	answered := 0
	expect := func(times int, text string, search func(string) (string, error)) {
		asked := time.Now()
		found, err := search(text)
		if (err == nil || !s.troubles.excusedSince(asked)) && assert.NoError(s.t, err) {
			assert.Equal(s.t, times, strings.Count(found, text), "%s in %s", text, found)
			answered++
		}
	}
	for pause(ctx, 15*time.Second) {
		if name, ok := s.needles.pick(dice); ok {
			expect(1, name+"/3", askServer)
			expect(1, name+"/7", runCommand)
		}
		if s.isErased.Load() {
			expect(0, "erased-", askServer)
		}
	}
	s.t.Logf("%d searches gave the right logs", answered)
	assert.Positive(s.t, answered)
}
