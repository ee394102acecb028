// Package serve answers the explorer, and the query APIs of Jaeger, Prometheus and Loki, from a lake's otel tables.
//
// A request passes the guard and is admitted as some reader's (guard.go), and waits for its turn (turns.go). Its API's
// handler is then given one snapshot of what that reader may see of the signal's tables (signal_tables.go).
// The server keeps nothing but caches, so any number of them may read one lake.
// It also runs the alerting rules of package alerting, whose queries take the same path.
package serve

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/access"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/alerting"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/loki"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/prometheus"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

const signals = request.Traces + 1

// DefaultLatencyOffset covers a collector's default commit interval, a sender's batching, and the age of a snapshot.
const DefaultLatencyOffset = 45 * time.Second

// Config says what to serve, and to whom.
type Config struct {
	Root store.Store
	// Lake is how a command would name it.
	Lake string
	// Tables names those of each signal, which are read as one. There is at least one.
	Tables [signals][]string
	// Cache may be nil.
	Cache *scanner.Cache
	Guard Guard
	// Readers must have passed CheckReaders.
	Readers access.Readers
	// TLS may be nil.
	TLS    *tls.Config
	Limits records.Limits
	// Concurrent is how many queries run at once. The others wait.
	Concurrent int
	// Lookback is that of api.Query.
	Lookback time.Duration
	// LatencyOffset is how long a record may take to reach the lake. Zero lets metric queries reach any time.
	LatencyOffset time.Duration
	// ResourceLabels are further attributes of resources that are labels in PromQL.
	ResourceLabels []string
	// Alerting takes effect with LoadRules.
	Alerting alerting.Config
	Log      *slog.Logger
}

// Bytes is the memory that the server should keep within. All queries seldom reach their limits at once, which leaves
// room for the caches, the answers and the rules.
func (c Config) Bytes() int64 { return int64(c.Concurrent) * c.Limits.Bytes() }

// Server is an http.Handler that must be closed.
type Server struct {
	http.Handler
	config  Config
	readers atomic.Pointer[access.Readers]
	tables  [signals]*signalTables
	turns   *turns
	unsent  *semaphore.Weighted // the bytes of the answers whose queries have given up their turn
	files   *api.FileCache
	metrics *metrics
	rules   *alerting.Evaluator

	promQL, logQL api.API
	// admitted has the routes for a request whose reader is known.
	admitted *http.ServeMux

	// stopping ends as soon as the server is to stop.
	stopping    context.Context
	stop        context.CancelFunc
	stopOpening context.CancelFunc
	opening     sync.WaitGroup
}

// New makes no request to the lake.
func New(config Config) *Server {
	s := &Server{
		config: config, turns: newTurns(config.Concurrent),
		unsent: semaphore.NewWeighted(config.Limits.Memory),
		files:  api.NewFileCache(),
	}
	s.metrics = newMetrics(s.files, config.Cache)
	s.readers.Store(&config.Readers)
	ctx, stop := context.WithCancel(context.Background())
	s.stopOpening = stop
	s.stopping, s.stop = context.WithCancel(ctx)
	for _, signal := range request.Signals {
		s.tables[signal] = newSignalTables(signal, config)
		for _, member := range s.tables[signal].members {
			s.opening.Go(func() { member.run(ctx, s.files) })
		}
	}
	s.promQL, s.logQL = prometheus.API(config.Limits, config.ResourceLabels), loki.API()
	turns := newTurns(ruleTurns)
	s.rules = alerting.New(config.Alerting, alerting.Lake{
		Metrics:       s.newRuleTable(s.promQL, "/prometheus/api/v1/query", turns),
		Logs:          s.newRuleTable(s.logQL, "/loki/api/v1/query", turns),
		LatencyOffset: config.LatencyOffset,
	}, s.metrics.registry, config.Log)
	s.Handler = s.newHandler()
	return s
}

// Close ends the server's goroutines. No request may be under way.
func (s *Server) Close() {
	s.rules.Close()
	s.stopOpening()
	s.opening.Wait()
}

// grace is how long the queries under way get to finish at a stop.
const grace = 5 * time.Second

// Serve answers requests until the context ends.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	var handlers sync.RWMutex // Each request holds it for reading, so that a stop can wait for them.
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			handlers.RLock()
			defer handlers.RUnlock()
			s.ServeHTTP(w, r)
		}),
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(s.config.Log.Handler(), slog.LevelWarn),
	}
	if s.config.TLS != nil {
		listener = tls.NewListener(listener, s.config.TLS)
	}
	var err error
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		err = server.Serve(listener)
	}()
	select {
	case <-ended:
	case <-ctx.Done():
		s.stop()
		patience, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
		defer cancel()
		_ = server.Shutdown(patience)
		<-ended
		err = nil
	}
	s.stop()
	_ = server.Close() // This cancels the queries that are left.
	handlers.Lock()
	defer handlers.Unlock()
	return err
}
