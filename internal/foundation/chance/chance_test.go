package chance

import (
	"context"
	"math/rand/v2"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
)

type seeded struct{ *rand.ChaCha8 }

func (s seeded) Fill(p []byte) { _, _ = s.Read(p) }
func (seeded) Yield(string)    {}

func TestASourceDecidesEverything(t *testing.T) {
	draw := func(ctx context.Context) []any {
		order := []int{1, 2, 3, 4, 5, 6, 7, 8}
		Shuffle(ctx, order)
		id := UUID(ctx)
		require.Equal(t, []any{uuid.Version(4), uuid.RFC4122}, []any{id.Version(), id.Variant()})
		return []any{order, id, Below(ctx, 1<<40)}
	}
	replay := func() context.Context { return With(t.Context(), seeded{rand.NewChaCha8([32]byte{})}) }
	require.Equal(t, draw(replay()), draw(replay()))
	require.NotEqual(t, draw(t.Context()), draw(t.Context()))
}
