package pace

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	testRequest  = 4_000_000
	testPatience = 10 * time.Second
)

// link is a store in which a commit takes some latency, and some more time for each request.
type link struct{ latency, perRequest time.Duration }

// flood makes commits that each hold as many requests as fit, and returns how many the last few usually held.
func (l link) flood(c *capacity, commits int) int {
	var held []int
	for range commits {
		requests := int((c.bytes + testRequest - 1) / testRequest)
		took := l.latency + time.Duration(requests)*l.perRequest
		c.learn(timedCommit{int64(requests) * testRequest, requests, took, took, true}, testPatience)
		held = append(held, requests)
	}
	return slices.Sorted(slices.Values(held[commits-9:]))[4]
}

func TestTheCapacityFollowsTheStoreFromAnyPast(t *testing.T) {
	const all = mostCapacity/testRequest + 1
	links := []struct {
		name string
		link
		least, most int
	}{
		{"fast", link{200 * time.Millisecond, 10 * time.Millisecond}, all, all},
		{"narrow", link{200 * time.Millisecond, time.Second}, 4, 7},
		{"very narrow", link{200 * time.Millisecond, 6 * time.Second}, 1, 1},
		{"distant", link{6 * time.Second, 10 * time.Millisecond}, all, all},
		{"nearly as distant", link{4500 * time.Millisecond, 10 * time.Millisecond}, all, all},
		{"too distant for any sender", link{20 * time.Second, 10 * time.Millisecond}, all, all},
	}
	for _, before := range links {
		for _, after := range links {
			c := capacity{bytes: firstCapacity}
			before.flood(&c, 30)
			held := after.flood(&c, 24)
			require.GreaterOrEqual(t, held, after.least, "%s, then %s", before.name, after.name)
			require.LessOrEqual(t, held, after.most, "%s, then %s", before.name, after.name)
		}
	}
}

func TestASlowCommitThatWasInTimeTakesNoCapacityAway(t *testing.T) {
	c := capacity{bytes: firstCapacity}
	c.learn(timedCommit{bytes: 1000, requests: 1, took: 7 * time.Second, waited: 7 * time.Second}, testPatience)
	require.EqualValues(t, firstCapacity, c.bytes)
	c.learn(timedCommit{bytes: 1000, requests: 1, took: time.Hour, waited: time.Hour}, testPatience)
	require.EqualValues(t, leastCapacity, c.bytes)
}
