package streams_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/client"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/streams"
)

func withMetadata(t *testing.T, metadata map[string][]string) context.Context {
	return client.NewContext(t.Context(), client.Info{Metadata: client.NewMetadata(metadata)})
}

// stripped is what a batch or a stored queue leaves of a context.
func stripped(t *testing.T, ctx context.Context, key string) context.Context {
	return withMetadata(t, map[string][]string{key: client.FromContext(ctx).Metadata.Get(key)})
}

func TestAStreamSurvivesAsMetadataButCannotBeForged(t *testing.T) {
	headers := map[string][]string{
		"authorization": {"Bearer " + shopSecret}, "X-Site": {"brno"},
		streams.MetadataKey: {"/blog/web/"}, streams.QueueKey: {"blog/web/"},
	}
	forged := withMetadata(t, headers)
	require.Zero(t, streams.Of(forged))
	require.Zero(t, streams.Of(streams.OutOfQueue(streams.IntoQueue(forged, []string{streams.QueueKey}))))

	admitted, err := registry(t).Authenticate(forged, headers)
	require.NoError(t, err)
	batched := stripped(t, admitted, streams.MetadataKey)
	require.Equal(t, shop, streams.Of(batched))
	dequeued := stripped(t, streams.IntoQueue(batched, nil), streams.QueueKey)
	require.Equal(t, shop, streams.Of(streams.OutOfQueue(dequeued)))

	altered := strings.Replace(client.FromContext(admitted).Metadata.Get(streams.MetadataKey)[0], "shop", "blog", 1)
	require.Zero(t, streams.Of(withMetadata(t, map[string][]string{streams.MetadataKey: {altered}})))

	queued := client.FromContext(streams.IntoQueue(admitted, []string{"X-Site"})).Metadata
	require.Equal(t, []string{streams.QueueKey, "x-site"}, slices.Sorted(queued.Keys()), "no secret is queued")
}
