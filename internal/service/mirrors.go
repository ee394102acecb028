package service

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/dustin/go-humanize/english"
	"go.uber.org/zap"

	"github.com/otel-lakehouse/lakehouse/internal/jobs/iceberg"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/observe"
	"github.com/otel-lakehouse/lakehouse/internal/service/settings"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

const (
	// tidyEvery spares the store a listing of every mirror at every publish.
	tidyEvery = time.Hour
	// catalogLimit is how long a catalog may take over one table.
	catalogLimit = 30 * time.Second
	// mirrorStopLimit is how long a stop takes, at the most, to bring the mirrors level.
	mirrorStopLimit = 10 * time.Second
)

// mirrors publishes each table's Iceberg mirror. Another goroutine then tells the catalog, so that a
// catalog that is down holds up nothing else.
type mirrors struct {
	*Service
	tables    []*mirroredTable
	catalog   *iceberg.Catalog // nil unless configured
	published chan struct{}    // wakes the catalog's goroutine
}

type mirroredTable struct {
	name string
	// Each goroutine has a Mirror of its own.
	publishing, registering *iceberg.Mirror
	tidied, catalogTidied   time.Time
	// These are the last moments as of which the mirror and the catalog were level. The service's lock guards them.
	mirrorLevel, catalogLevel time.Time
}

// NewMirror returns the mirror of a table of the lake at a URL, which is open as root.
func NewMirror(url string, root store.Store, name string) *iceberg.Mirror {
	location, _ := store.Parse(url) // It has been opened.
	mirror := iceberg.New(root, table.Delta.Ref(name))
	mirror.AzureAccount = location.AzureAccount()
	return mirror
}

// NewCatalog returns the catalog that the settings name, or nil.
func NewCatalog(config *settings.Lake) *iceberg.Catalog {
	if !config.Iceberg.HasValue() || !config.Iceberg.Get().Catalog.HasValue() {
		return nil
	}
	named := config.Iceberg.Get().Catalog.Get()
	properties := map[string]string{}
	for name, value := range named.Properties {
		properties[name] = string(value)
	}
	return &iceberg.Catalog{
		Type: named.Type, URI: named.URI, Namespace: named.Namespace, Properties: properties,
		VendsCredentials: named.VendsCredentials,
	}
}

func (s *Service) startMirrors(ctx context.Context) {
	m := &mirrors{Service: s, catalog: NewCatalog(s.Settings), published: make(chan struct{}, 1)}
	var names []string
	for _, t := range s.Tables {
		names = append(names, t.Name)
	}
	if s.observer != nil {
		names = append(names, observe.Tables...)
	}
	for _, name := range names {
		m.tables = append(m.tables, &mirroredTable{
			name: name, tidied: time.Now(), catalogTidied: time.Now(),
			mirrorLevel: time.Now(), catalogLevel: time.Now(),
			publishing: NewMirror(s.Settings.URL, s.Lake, name), registering: NewMirror(s.Settings.URL, s.Lake, name),
		})
	}
	s.mirrors = m
	// A round is skipped if some collector has published within a quarter of the interval.
	// So the pause is only the other three quarters, and the mirror never lags by more than the whole.
	interval := s.Settings.Iceberg.Get().Interval
	s.jobs.Go(func() {
		repeat(ctx, 0, func() time.Duration {
			s.finished(ctx, "iceberg", m.summary(), m.publish(ctx, interval/4))
			select {
			case m.published <- struct{}{}:
			default:
			}
			return jittered(ctx, interval-interval/4)
		})
	})
	if m.catalog != nil {
		s.jobs.Go(func() { m.followPublishes(ctx) })
	}
}

func (m *mirrors) summary() string {
	return english.Plural(len(m.tables), "table is", "tables are") + " kept level"
}

func (m *mirrors) followPublishes(ctx context.Context) {
	for {
		select {
		case <-m.published:
			err := m.register(ctx)
			m.finished(ctx, "catalog", m.summary(), cmp.Or(err, m.tidyCatalog(ctx)))
		case <-ctx.Done():
			return
		}
	}
}

// publish leaves alone the mirrors that were published within some time.
func (m *mirrors) publish(ctx context.Context, unlessWithin time.Duration) error {
	mayBeForeign := m.mayBeForeign()
	var f faults
	for _, t := range m.tables {
		if mayBeForeign[t.name] {
			continue
		}
		began := time.Now()
		err := t.publishing.PublishUnlessWithin(ctx, unlessWithin)
		if err == nil || errors.Is(err, table.ErrEmpty) {
			m.noteLevel(&t.mirrorLevel, began)
		} else {
			f.add("table "+t.name, err)
		}
		if err == nil && unlessWithin > 0 && time.Since(t.tidied) >= tidyEvery {
			t.tidied = time.Now()
			f.add("table "+t.name, t.publishing.Tidy(ctx))
		}
	}
	return errors.Join(f...)
}

func (m *mirrors) register(ctx context.Context) error {
	var f faults
	for _, t := range m.tables {
		m.mu.Lock()
		level := t.mirrorLevel
		m.mu.Unlock()
		limited, cancel := context.WithTimeout(ctx, catalogLimit)
		err := m.catalog.Update(limited, t.registering)
		cancel()
		if err == nil {
			m.noteLevel(&t.catalogLevel, level)
		}
		f.add("table "+t.name, err)
	}
	return errors.Join(f...)
}

// tidyCatalog runs after failed updates too, since each of those may leave a file.
func (m *mirrors) tidyCatalog(ctx context.Context) error {
	var f faults
	for _, t := range m.tables {
		if time.Since(t.catalogTidied) >= tidyEvery {
			t.catalogTidied = time.Now()
			f.add("table "+t.name, m.catalog.Tidy(ctx, t.registering))
		}
	}
	return errors.Join(f...)
}

func (m *mirrors) noteLevel(level *time.Time, moment time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	*level = moment
}

// lags returns, by table, the seconds since its mirror and the catalog were both known to be level.
func (m *mirrors) lags() map[string]int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	lags := map[string]int64{}
	for _, t := range m.tables {
		lags[t.name] = secondsSince(t.mirrorLevel)
		if m.catalog != nil {
			lags[t.name] = secondsSince(t.catalogLevel)
		}
	}
	return lags
}

// finish brings everything level after the last commits. The jobs must have ended.
func (m *mirrors) finish(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, mirrorStopLimit)
	defer cancel()
	err := m.publish(ctx, 0)
	if m.catalog != nil {
		err = errors.Join(err, m.register(ctx))
		m.catalog.Close()
	}
	if err != nil {
		m.logger.Warn("Stopping with an Iceberg mirror that is behind; the next start, or lakehouse iceberg, "+
			"brings it level", zap.String("cause", err.Error()))
	}
}
