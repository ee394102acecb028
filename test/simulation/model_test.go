package simulation

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/upkeep"
	"github.com/otel-lakehouse/lakehouse/internal/read/replay"
	"github.com/otel-lakehouse/lakehouse/internal/service"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/laketable"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
)

// Each record has an attribute that names it. One table takes only those of some resources.
const (
	idKey           = "record_id"
	chosenTable     = "chosen"
	chosenCondition = `resource.attributes["chosen"] == true`
)

// sentRequest is what the model knows of a request.
type sentRequest struct {
	*request.Request
	name                   string
	ids, chosen            []string
	expired                bool // its events are older than the retention
	imported, acknowledged bool
	stamps                 []time.Time // of each time that it was sent
}

// newRequest makes a few records in which any field may be set, to awkward values too.
func (w *world) newRequest(d *dice, signal request.Signal) *sentRequest {
	rng := rand.New(rand.NewPCG(uint64(d.n(1<<62)), 0))
	sent := &sentRequest{Request: request.New(signal), expired: d.oneIn(6)}
	for sent.Records() == 0 || len(must(sent.Proto())) > 12<<10 {
		sent.Request = sample.Random(rng, signal, pick(d, 0, 0.02, 0.2))
	}
	w.mu.Lock()
	sent.name = fmt.Sprint("r", len(w.sent))
	if d.oneIn(3) {
		sent.Message = request.Message{Partition: pick(d, "topic/0", "topic/1"), Offset: int64(len(w.sent))}
	}
	w.sent = append(w.sent, sent)
	w.mu.Unlock()

	var record request.Record
	record.Walk(sent.Request, func() bool {
		id := fmt.Sprint(sent.name, "/", len(sent.ids))
		sent.ids = append(sent.ids, id)
		record.Attributes.PutStr(idKey, id)
		if record.Changed <= request.ResourceLevel && d.oneIn(3) {
			record.Resource.Attributes().PutBool("chosen", true)
		}
		if _, chosen := record.Resource.Attributes().Get("chosen"); chosen {
			sent.chosen = append(sent.chosen, id)
		}
		if len(sent.ids) == 1 && d.oneIn(10) {
			nest(pick(d, record.Attributes, record.Resource.Attributes()), 1+d.n(request.MaxDepth))
		}
		moment := time.Now().Add(pick(d, 0, 0, 0, 0, 0, 0, 0, -24*time.Hour))
		if sent.expired {
			moment = moment.Add(-2 * retention)
		}
		setTime(&record, pcommon.NewTimestampFromTime(moment))
		record.Changed = request.RecordLevel
		return true
	})
	return sent
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func nest(m pcommon.Map, levels int) {
	for range levels {
		m = m.PutEmptyMap("deep")
	}
}

func setTime(record *request.Record, t pcommon.Timestamp) {
	switch record.Signal {
	case request.Logs:
		record.Log.SetTimestamp(t)
	case request.Traces:
		record.Span.SetStartTimestamp(t)
	case request.Metrics:
		record.Point().(interface{ SetTimestamp(pcommon.Timestamp) }).SetTimestamp(t)
	}
}

// openVerified returns nil for a table that does not exist.
func openVerified(root store.Store, name string) (*table.Snapshot, error) {
	ctx := context.Background()
	refs, err := laketable.List(ctx, root)
	at := slices.IndexFunc(refs, func(ref table.Ref) bool { return ref.Name == name })
	if err != nil || at < 0 {
		return nil, err
	}
	t, err := laketable.Open(ctx, root, refs[at], table.View{})
	if errors.Is(err, table.ErrEmpty) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	faults, err := upkeep.Verify(ctx, t, nil)
	if len(faults) > 0 {
		err = fmt.Errorf("%s: %v", root.URL(name), faults)
	}
	return t, err
}

// column reads a column of a table, which may be nil.
func column(t *table.Snapshot, name string) (values []string, _ error) {
	if t == nil {
		return nil, nil
	}
	scan := scanner.Scan{Files: t.Files, Columns: table.Only(t.Schema, name)}
	err := scanner.EachBatch(context.Background(), t, scan, func(batch arrow.RecordBatch, live []int32) error {
		for _, row := range live {
			values = append(values, strings.Clone(fmt.Sprint(vector.Value(batch.Column(0), int(row)))))
		}
		return nil
	})
	return values, err
}

func (w *world) check() error {
	faults := []error{w.checkStore("lake", service.TableFormat(&w.config) == table.Delta)}
	for _, t := range w.tables {
		if w.mirrored {
			faults = append(faults, w.checkMirror(t.Name))
		}
	}
	if w.archiving {
		faults = append(faults, w.checkStore("cold", false), w.checkStore("replica", false))
	}
	if w.archiving && w.wide {
		faults = append(faults, w.checkSummary("cold"), w.checkSummary("replica"))
	}
	return errors.Join(faults...)
}

// checkStore holds the model: an acknowledged request is in each of its tables once,
// and any other is in all of them whole, or in none.
func (w *world) checkStore(name string, expires bool) error {
	inMain, inChosen := map[string]bool{}, map[string]bool{}
	for _, declared := range w.tables {
		t, err := openVerified(w.inspect(name), declared.Name)
		if err != nil {
			return err
		}
		found := inMain
		if declared.Name == chosenTable {
			found = inChosen
		}
		ids, err := column(t, idKey)
		if err != nil {
			return err
		}
		for _, id := range ids {
			if found[id] {
				return fmt.Errorf("%s: %s in %s is doubled", name, id, declared.Name)
			}
			found[id] = true
		}
		if w.wide && declared.Name != chosenTable && len(ids) > 0 && name != "replica" {
			err := w.checkContent(t, ids)
			if w.operated && name == "lake" {
				err = errors.Join(err, checkPromoted(t, ids))
			}
			if err != nil {
				return fmt.Errorf("%s: %s: %w", name, declared.Name, err)
			}
		}
	}
	for _, sent := range w.sent {
		if err := w.checkRequest(sent, take(inMain, sent.ids), take(inChosen, sent.chosen), expires); err != nil {
			return fmt.Errorf("%s: %s %w", name, sent.name, err)
		}
	}
	if len(inMain)+len(inChosen) > 0 {
		strays := slices.Sorted(maps.Keys(inMain))
		return fmt.Errorf("%s: records were never sent to their table: %v, %v", name, strays, inChosen)
	}
	return nil
}

// take removes ids from a set, and returns how many were there.
func take(set map[string]bool, ids []string) int {
	before := len(set)
	for _, id := range ids {
		delete(set, id)
	}
	return before - len(set)
}

func (w *world) checkRequest(sent *sentRequest, inMain, inChosen int, expires bool) error {
	absent, whole := inMain+inChosen == 0, inMain == len(sent.ids) && inChosen == len(sent.chosen)
	// With no journal, a crash can come between two tables' commits.
	wholeInEach := (inMain == 0 || inMain == len(sent.ids)) && (inChosen == 0 || inChosen == len(sent.chosen)) &&
		(w.config.AwaitsCommit() || sent.imported)
	counts := fmt.Sprintf("%d of %d records, and %d of %d chosen ones",
		inMain, len(sent.ids), inChosen, len(sent.chosen))
	switch {
	case expires && sent.expired && !absent:
		return errors.New("outlived the retention")
	case expires && sent.expired:
	case sent.acknowledged && !whole:
		return errors.New("is lost: " + counts)
	case !absent && !whole && !wholeInEach:
		return errors.New("is there in part: " + counts)
	}
	return nil
}

// checkContent exports a table, and compares each record with the one that was sent.
func (w *world) checkContent(t *table.Snapshot, ids []string) error {
	var want, got []*request.Request
	for _, sent := range w.sent {
		if len(sent.ids) > 0 && slices.Contains(ids, sent.ids[0]) {
			want = append(want, sent.Request)
		}
	}
	export := replay.Export{Table: t, Send: func(_ context.Context, r *request.Request) error {
		got = append(got, r)
		return nil
	}}
	if _, err := export.Run(context.Background()); err != nil {
		return err
	}
	if !slices.Equal(w.withoutVictims(sample.Records(want...)), sample.Records(got...)) {
		return errors.New("its records do not come back as they were sent")
	}
	return nil
}

func (w *world) checkSummary(name string) error {
	var columns [2][]string
	for i, source := range [][2]string{{"logs", idKey}, {"log_batches", "event_count"}} {
		t, err := openVerified(w.inspect(name), source[0])
		if err == nil {
			columns[i], err = column(t, source[1])
		}
		if err != nil {
			return err
		}
	}
	total := 0
	for _, count := range columns[1] {
		total += must(strconv.Atoi(count))
	}
	if total != len(columns[0]) {
		return fmt.Errorf("%s: log_batches counts %d logs, but there are %d", name, total, len(columns[0]))
	}
	return nil
}
