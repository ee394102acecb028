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
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/budget"
	"github.com/otel-lakehouse/lakehouse/internal/metadata"
)

const (
	// assumedSize stands for a request until it has been read. It is the most that gRPC takes by default.
	assumedSize = 4 << 20
	// slowUpload is how long a request that is being read keeps its share, so that slow senders lock nobody out.
	slowUpload = time.Second
	// refusalPause is how long a request that the pipeline has refused keeps its share. Otherwise the receiver would
	// decode requests only to have them refused, as fast as it can, and leave no CPU for the accepted ones.
	refusalPause = 2 * time.Second
	// lineFraction keeps the line to a part of the room, since the wait there uses up the senders' time.
	lineFraction = 4
	logEvery     = time.Minute
)

// overloaded has the code that every OTLP sender retries.
var overloaded = status.New(codes.Unavailable, "the collector is overloaded: "+
	"it has as many requests in hand as lakehouse_admission allows; send this one again later")

// gate lets requests in while there is room. The next ones wait in line unread, which takes no memory.
// Once the line is full too, any more are refused at once.
type gate struct {
	component.StartFunc
	component.ShutdownFunc
	room    *budget.Budget
	logger  *zap.Logger
	refused metric.Int64Counter
	labels  metric.AddOption

	mu          sync.Mutex
	typicalSize int64 // a moving average of the requests that were read
	refusals    int64
	logged      time.Time
}

func newGate(set extension.Settings, config *Config) (*gate, error) {
	metrics, err := metadata.NewTelemetryBuilder(set.TelemetrySettings)
	if err != nil {
		return nil, err
	}
	g := &gate{
		room: budget.New(int64(config.MaxSize)), logger: set.Logger,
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
	if time.Since(g.logged) >= logEvery {
		g.logged = time.Now()
		g.logger.Warn("The collector is overloaded, and refuses requests for their senders to retry; "+
			"add collectors if that lasts", zap.Int64("since_start", g.refusals))
	}
}

// visit is one request's way through the gate.
type visit struct {
	gate  *gate
	share *budget.Share

	mu    sync.Mutex
	lapse *time.Timer // nil once the request has been read, or has left
}

// enter waits for room for a request of a size, which is negative if unknown. It returns nil if time runs out.
func (g *gate) enter(ctx context.Context, size int64) *visit {
	if size < 0 {
		size = assumedSize
	}
	// A sender's word is not taken for more than assumedSize, or one header could close the gate.
	share := g.room.Take(ctx, min(size, assumedSize))
	if share == nil {
		g.countRefusal(ctx)
		return nil
	}
	v := &visit{gate: g, share: share}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.lapse = time.AfterFunc(slowUpload, func() {
		v.mu.Lock()
		defer v.mu.Unlock()
		if v.lapse != nil {
			share.Release()
		}
	})
	return v
}

// wasRead notes the request's true size.
func (v *visit) wasRead(size int64) {
	v.gate.mu.Lock()
	v.gate.typicalSize += (size - v.gate.typicalSize) / 8
	v.gate.mu.Unlock()
	v.hold(size)
}

// leave ends the visit. A request was refused if its sender is told to send it again.
func (v *visit) leave(wasRefused bool) {
	if wasRefused {
		time.AfterFunc(refusalPause, func() { v.hold(0) })
		return
	}
	v.hold(0)
}

func (v *visit) hold(size int64) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.lapse != nil {
		v.lapse.Stop()
		v.lapse = nil
	}
	v.share.Resize(size)
}
