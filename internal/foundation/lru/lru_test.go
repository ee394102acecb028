package lru_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/lru"
)

func TestTheLeastRecentlyUsedMakeRoom(t *testing.T) {
	c := lru.New[string, int](10)
	c.Put("a", 1, 4)
	c.Put("b", 2, 4)
	c.Put("a", 3, 4)
	c.Put("huge", 4, 6)
	c.Put("c", 5, 4)
	for key, want := range map[string]int{"a": 3, "b": 0, "huge": 0, "c": 5} {
		got, isKept := c.Get(key)
		require.Equal(t, want, got, key)
		require.Equal(t, want != 0, isKept, key)
	}
}
