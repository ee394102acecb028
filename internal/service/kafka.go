package service

import (
	"context"
	"strings"

	"go.opentelemetry.io/collector/client"
)

// kafkaMessage returns the topic, partition and offset that the Kafka receiver has put in a context, or "".
func kafkaMessage(ctx context.Context) string {
	metadata := client.FromContext(ctx).Metadata
	var parts []string
	for _, key := range []string{"kafka.topic", "kafka.partition", "kafka.offset"} {
		values := metadata.Get(key)
		if len(values) == 0 {
			return ""
		}
		parts = append(parts, values[0]) // Further ones are from the message's own headers.
	}
	return strings.Join(parts, "/")
}
