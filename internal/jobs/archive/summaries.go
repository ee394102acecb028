package archive

import (
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

// summary declares a table that is computed from one day's logs.
type summary struct {
	name      string
	analytics bool
	schema    *arrow.Schema
	// count adds an event to the tally, and write turns the tally into rows.
	// A summary with a row for each event has each in their place.
	count func(k key, e *event, add func(key))
	write func(*tally, *longTexts, *batcher) error
	each  func(*event, *batcher) error
}

// SummaryTables names them all.
var SummaryTables = func() (names []string) {
	for _, s := range summaries {
		names = append(names, s.name)
	}
	return names
}()

// SummarySchema returns the columns of one of SummaryTables.
func SummarySchema(i int) *arrow.Schema { return summaries[i].schema }

// grouped declares a summary with a row for each key. If member is set, keys that are
// a row's key and one more text are passed to it: they list or count distinct values.
func grouped[T any](name string, analytics bool, count func(key, *event, func(key)),
	row func(*keyReader, totals) T, member func(*T, string),
) summary {
	write := func(t *tally, long *longTexts, out *batcher) error {
		var current *T
		finish := func() error {
			if current == nil {
				return nil
			}
			if listing, ok := any(current).(interface{ sortMembers() }); ok {
				listing.sortMembers()
			}
			return out.add(current)
		}
		err := t.each(func(g group) error {
			k := keyReader{left: g.Key, long: long}
			next := row(&k, g.Totals)
			if k.left != "" {
				member(current, k.text())
				return nil
			}
			err := finish()
			current = &next
			return err
		})
		if err != nil {
			return err
		}
		return finish()
	}
	return summary{name: name, analytics: analytics, schema: vector.SchemaOf[T](), count: count, write: write}
}

func moment(micros int64) time.Time { return time.UnixMicro(micros).UTC() }

type logBatch struct {
	Org          string    `json:"org"`
	MessageID    string    `json:"message_id,omitempty"`
	IngestedAt   time.Time `json:"ingested_at" role:"event_time"`
	EventCount   int64     `json:"event_count"`
	ByteCount    int64     `json:"byte_count"`
	FieldNames   []string  `json:"field_names"`
	MinEventTime time.Time `json:"min_event_time"`
	MaxEventTime time.Time `json:"max_event_time"`
}

// The tally gives the names in the order of their lengths.
func (b *logBatch) sortMembers() { slices.Sort(b.FieldNames) }

type jsonField struct {
	Org        string    `json:"org"`
	Hour       time.Time `json:"hour" role:"event_time"`
	FieldName  string    `json:"field_name"`
	EventCount int64     `json:"event_count"`
}

type logSource struct {
	Org        string    `json:"org"`
	Hour       time.Time `json:"hour" role:"event_time"`
	Source     string    `json:"source,omitempty"`
	Service    string    `json:"service,omitempty"`
	EventCount int64     `json:"event_count"`
	ByteCount  int64     `json:"byte_count"`
	ErrorCount int64     `json:"error_count"`
}

type analyticsEvent struct {
	Org        string            `json:"org"`
	EventTime  time.Time         `json:"event_time" role:"event_time"`
	EventID    string            `json:"event_id"`
	UserID     string            `json:"user_id,omitempty"`
	SessionID  string            `json:"session_id,omitempty"`
	Service    string            `json:"service,omitempty"`
	AppVersion string            `json:"app_version,omitempty"`
	Platform   string            `json:"platform,omitempty"`
	Country    string            `json:"country,omitempty"`
	Value      *float64          `json:"value"`
	Attributes map[string]string `json:"attributes"`
}

type eventID struct {
	Org        string    `json:"org"`
	Hour       time.Time `json:"hour" role:"event_time"`
	EventID    string    `json:"event_id"`
	EventCount int64     `json:"event_count"`
}

type userDay struct {
	Org          string     `json:"org"`
	Day          vector.Day `json:"day" role:"event_time"`
	UserID       string     `json:"user_id"`
	EventCount   int64      `json:"event_count"`
	SessionCount int64      `json:"session_count"`
	FirstSeen    time.Time  `json:"first_seen"`
	LastSeen     time.Time  `json:"last_seen"`
}

type userEventDay struct {
	Org        string     `json:"org"`
	Day        vector.Day `json:"day" role:"event_time"`
	UserID     string     `json:"user_id"`
	EventID    string     `json:"event_id"`
	EventCount int64      `json:"event_count"`
	ValueSum   *float64   `json:"value_sum"`
	ValueMin   *float64   `json:"value_min"`
	ValueMax   *float64   `json:"value_max"`
}

func (t totals) ifAny(value float64) *float64 {
	if t.Values == 0 {
		return nil
	}
	return &value
}

var summaries = []summary{
	grouped("log_batches", false, func(k key, e *event, add func(key)) {
		k = k.number(e.ingested).text(e.message)
		add(k)
		for _, field := range e.keys {
			add(k.text(field))
		}
	}, func(k *keyReader, t totals) logBatch {
		org, ingested := k.text(), moment(k.number())
		return logBatch{org, k.text(), ingested, t.Count, t.Bytes, []string{}, moment(t.First), moment(t.Last)}
	}, func(b *logBatch, field string) { b.FieldNames = append(b.FieldNames, field) }),

	grouped("logs_json_fields", false, func(k key, e *event, add func(key)) {
		k = k.number(e.hour())
		for _, field := range e.keys {
			add(k.text(field))
		}
	}, func(k *keyReader, t totals) jsonField {
		return jsonField{k.text(), moment(k.number()), k.text(), t.Count}
	}, nil),

	grouped("logs_sources", false, func(k key, e *event, add func(key)) {
		add(k.number(e.hour()).text(e.source()).text(e.service))
	}, func(k *keyReader, t totals) logSource {
		return logSource{k.text(), moment(k.number()), k.text(), k.text(), t.Count, t.Bytes, t.Errors}
	}, nil),

	{name: "g_analytics", analytics: true, schema: vector.SchemaOf[analyticsEvent](), each: addAnalyticsEvent},

	grouped("g_analytics_event_ids", true, func(k key, e *event, add func(key)) {
		add(k.number(e.hour()).text(e.name))
	}, func(k *keyReader, t totals) eventID { return eventID{k.text(), moment(k.number()), k.text(), t.Count} }, nil),

	grouped("g_analytics_snapshot_users", true, func(k key, e *event, add func(key)) {
		if user := e.attribute("user.id"); user != "" {
			k = k.number(e.day()).text(user)
			add(k)
			if e.attribute("session.id") != "" {
				add(k.text(e.attribute("session.id")))
			}
		}
	}, func(k *keyReader, t totals) userDay {
		return userDay{k.text(), vector.Day(k.number()), k.text(), t.Count, 0, moment(t.First), moment(t.Last)}
	}, func(u *userDay, _ string) { u.SessionCount++ }),

	grouped("g_analytics_snapshot_events", true, func(k key, e *event, add func(key)) {
		if user := e.attribute("user.id"); user != "" {
			add(k.number(e.day()).text(user).text(e.name))
		}
	}, func(k *keyReader, t totals) userEventDay {
		return userEventDay{
			k.text(), vector.Day(k.number()), k.text(), k.text(),
			t.Count, t.ifAny(t.Sum), t.ifAny(t.Min), t.ifAny(t.Max),
		}
	}, nil),
}

func addAnalyticsEvent(e *event, out *batcher) error {
	if e.name == "" {
		return nil
	}
	// The attributes bypass the struct, whose Go map would store them in a random order.
	out.setMap("attributes", e.keys, e.values)
	return out.add(&analyticsEvent{
		Org:        e.org,
		EventTime:  moment(e.time),
		EventID:    e.name,
		UserID:     e.attribute("user.id"),
		SessionID:  e.attribute("session.id"),
		Service:    e.service,
		AppVersion: e.attribute("service.version"),
		Platform:   e.attribute("os.name"),
		Country:    e.attribute("geo.country.iso_code"),
		Value:      e.totals.ifAny(e.totals.Sum),
	})
}
