package admissionextension

import (
	"context"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.uber.org/zap"
	"golang.org/x/time/rate"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/budget"
	"github.com/otel-lakehouse/lakehouse/internal/metadata"
)

// A wait at the gate uses up time that the sender may need for the pipeline, and the pipeline cannot tell that it has.
// So the line holds only a part of the room, and a request waits only briefly.
const (
	lineFraction = 4
	longestWait  = time.Second
)

// overloaded has the code that every OTLP sender retries.
var overloaded = status.New(codes.Unavailable, "the collector is overloaded: "+
	"it has as many requests in hand as lakehouse_admission allows; send this one again later")

// gate lets requests in while there is room. The next ones wait in line unread, which takes no memory.
// Once the line is full too, any more are refused at once.
type gate struct {
	component.StartFunc
	component.ShutdownFunc
	room *budget.Budget
	// slowLane is a second room, for the gRPC calls whose upload takes long.
	slowLane *budget.Budget
	logger   *zap.Logger
	refused  metric.Int64Counter
	labels   metric.AddOption

	mu          sync.Mutex
	typicalSize int64 // a moving average of the requests that were read
	refusals    int64
	refusalLog  rate.Sometimes
}

func newGate(set extension.Settings, config *Config) (*gate, error) {
	metrics, err := metadata.NewTelemetryBuilder(set.TelemetrySettings)
	if err != nil {
		return nil, err
	}
	g := &gate{
		room: budget.New(int64(config.MaxSize)), slowLane: budget.New(int64(config.MaxSize)),
		logger: set.Logger, refusalLog: rate.Sometimes{Interval: time.Minute},
		refused: metrics.LakehouseAdmissionRefusedRequests,
		labels:  metric.WithAttributes(attribute.String("extension", set.ID.String())),
	}
	g.refused.Add(context.Background(), 0, g.labels) // An alert sees the first refusal only if the series has begun.
	return g, nil
}

// refuses reports whether a new request must be refused, and counts it if so. It does not block.
func (g *gate) refuses(ctx context.Context) bool {
	usage := g.room.Usage()
	g.mu.Lock()
	isFull := int64(usage.Waiting)*g.typicalSize >= usage.Limit/lineFraction
	g.mu.Unlock()
	if isFull {
		g.countRefusal(ctx)
	}
	return isFull
}

func (g *gate) countRefusal(ctx context.Context) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.refused.Add(ctx, 1, g.labels)
	g.refusals++
	g.refusalLog.Do(func() {
		g.logger.Warn("The collector is overloaded, and refuses requests for their senders to retry; "+
			"add collectors if that lasts", zap.Int64("since_start", g.refusals))
	})
}

// expectedSize stands for a request of unknown size. It is generous, so that most requests need no more.
func (g *gate) expectedSize(atLeast int64) int64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	return min(max(2*g.typicalSize, atLeast), mostUnread)
}

func (g *gate) noteSize(size int64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.typicalSize += (size - g.typicalSize) / 8
}
