package streams

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"go.opentelemetry.io/collector/client"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// A request's stream travels in its context, as authentication data. Batches and stored queues keep only
// client metadata, which a sender can set too. So the stream has two more forms:
//
//   - From the receiver on, it is also under MetadataKey, with a seal that only this process can make.
//   - In the exporter's queue, which may outlast the process, it is under QueueKey. The exporter sets that
//     for every request, whatever the sender put there.
const (
	MetadataKey = "lakehouse_stream"
	QueueKey    = "lakehouse_queued_stream"
)

// identity is a stream as the collector's authentication data, which a sender cannot forge.
type identity request.Stream

func (i identity) GetAttribute(name string) any {
	return map[string]any{"project": i.Project, "source": i.Source, "workspace_id": i.Workspace}[name]
}

func (identity) GetAttributeNames() []string { return []string{"project", "source", "workspace_id"} }

// Only the workspace can have a slash.
func encode(stream request.Stream) string { return stream.String() + "/" + stream.Workspace }

func decode(text string) (stream request.Stream) {
	stream.Project, text, _ = strings.Cut(text, "/")
	stream.Source, stream.Workspace, _ = strings.Cut(text, "/")
	return stream
}

var sealKey = []byte(rand.Text())

func sealed(encoded string) string {
	mac := hmac.New(sha256.New, sealKey)
	mac.Write([]byte(encoded))
	return hex.EncodeToString(mac.Sum(nil)) + "/" + encoded
}

func with(ctx context.Context, stream request.Stream) context.Context {
	info := client.FromContext(ctx)
	metadata := map[string][]string{}
	for key := range info.Metadata.Keys() {
		metadata[key] = info.Metadata.Get(key)
	}
	metadata[MetadataKey] = []string{sealed(encode(stream))}
	info.Auth, info.Metadata = identity(stream), client.NewMetadata(metadata)
	return client.NewContext(ctx, info)
}

// Of returns the stream of the request under way, or the zero Stream.
func Of(ctx context.Context) request.Stream {
	info := client.FromContext(ctx)
	if stream, isSet := info.Auth.(identity); isSet {
		return request.Stream(stream)
	}
	for _, value := range info.Metadata.Get(MetadataKey) {
		if _, encoded, _ := strings.Cut(value, "/"); hmac.Equal([]byte(value), []byte(sealed(encoded))) {
			return decode(encoded)
		}
	}
	return request.Stream{}
}

// IntoQueue returns the context with which a request enters the exporter's queue. Of its other metadata it
// has only some keys, so that a stored queue keeps no secret.
func IntoQueue(ctx context.Context, keep []string) context.Context {
	info := client.FromContext(ctx)
	metadata := map[string][]string{}
	for _, key := range keep {
		if values := info.Metadata.Get(key); values != nil {
			metadata[strings.ToLower(key)] = values
		}
	}
	metadata[QueueKey] = []string{encode(Of(ctx))}
	info.Metadata = client.NewMetadata(metadata)
	return client.NewContext(ctx, info)
}

// OutOfQueue gives a request that has passed IntoQueue its stream back.
func OutOfQueue(ctx context.Context) context.Context {
	info := client.FromContext(ctx)
	if values := info.Metadata.Get(QueueKey); len(values) > 0 {
		info.Auth = identity(decode(values[0]))
	}
	return client.NewContext(ctx, info)
}
