package service

import (
	"context"
	"strings"

	"go.opentelemetry.io/collector/client"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// kafkaMessage returns the topic, partition and offset that the Kafka receiver has put in a context, if any.
func kafkaMessage(ctx context.Context) request.Message {
	metadata := client.FromContext(ctx).Metadata
	var parts []string
	for _, key := range []string{"kafka.topic", "kafka.partition", "kafka.offset"} {
		values := metadata.Get(key)
		if len(values) == 0 {
			return request.Message{}
		}
		parts = append(parts, values[0]) // Further ones are from the message's own headers.
	}
	return request.ParseMessage(strings.Join(parts, "/"))
}
