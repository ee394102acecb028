package simulation

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/erase"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/promote"
	"github.com/otel-lakehouse/lakehouse/internal/service"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/role"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/match"
)

// lateColumn promotes the records' ids in a wide lake. No collector knows of it, so all their files lack it.
const lateColumn = "late_id"

// custodyExplanations are the further errors to which an operator's commands beside the other processes may lead.
var custodyExplanations = []string{
	"a commit may yet name them", "they are older than the table", "rows were erased from the lake",
	"it was rewritten while it was being read",
	"the log has no entry or checkpoint", // A purge leaves one checkpoint, and reading it has met a fault.
	"could not be verified",              // The replica's file was rewritten between the copy and the check.
}

// operate erases some records, and promotes an attribute, while the other programs run.
func (a *actor) operate(rounds int) {
	for range rounds {
		a.live(func(p *process) {
			// A write that gave no answer may land for two minutes, and an archive has no log to keep it out.
			p.sleep(p.ctx, 3*time.Minute)
			select {
			case <-time.After(a.duration(pick(a.dice, time.Hour, 15*time.Hour, 15*time.Hour))):
			case <-a.world.frozenCopy:
			case <-p.ctx.Done():
			}
			if p.dead() {
				return
			}
			p.Yield("operate")
			if a.world.wide && a.oneIn(2) {
				p.promoteLate()
			} else {
				p.eraseSome()
			}
		})
	}
}

// shortLanes makes a purge cut even a short log into lanes, whose length goes by the checkpoint interval.
func shortLanes(s *delta.Snapshot) (*delta.Change, error) {
	return withProperties(s, map[string]string{"delta.checkpointInterval": "2"}), nil
}

// eraseSome picks its records from those that the lake has. If it succeeds, those rows must never be seen again.
func (p *process) eraseSome() {
	w, rowsOf := p.world, map[string][]string{}
	var ids []string
	for _, t := range w.tables {
		rowsOf[t.Name] = w.peek("lake", t.Name)
		ids = append(ids, rowsOf[t.Name]...)
	}
	slices.Sort(ids)
	ids = slices.DeleteFunc(ids, func(string) bool { return !p.oneIn(4) })
	if len(ids) == 0 {
		return
	}
	w.victims = append(w.victims, ids...)
	purge := p.oneIn(2)
	if purge && !w.impatient && service.TableFormat(&w.config) == table.Delta {
		for _, t := range w.tables {
			_, err := delta.NewTable(store.Sub(p.open("lake"), t.Name)).Commit(p.ctx, shortLanes)
			p.explain("set properties", err)
		}
	}
	if p.erase(ids, purge) != nil || p.dead() {
		return
	}
	w.mu.Lock()
	for name, present := range rowsOf {
		w.erased[name] = append(w.erased[name], slices.DeleteFunc(present, func(id string) bool {
			return !slices.Contains(ids, id)
		})...)
	}
	w.mu.Unlock()
	w.checkErased("after " + p.name)
}

// checkErased holds that no row of an erasure that succeeded is in the lake, the archive or the replica.
// It is called as each job ends, since the next one might hide a row that had come back.
func (w *world) checkErased(when string) {
	w.mu.Lock()
	erased := maps.Clone(w.erased)
	w.mu.Unlock()
	places := []string{"lake", "cold", "replica"}
	if w.overslept.Load() {
		places = places[:2]
	}
	for _, place := range places {
		for _, name := range slices.Sorted(maps.Keys(erased)) {
			for _, id := range w.peek(place, name) {
				if slices.Contains(erased[name], id) {
					w.fail(fmt.Errorf("%s: the erased %s is back in %s %s", place, id, name, when))
				}
			}
		}
	}
}

// peek returns the ids in a table of one of the stores, or none if another process is in the way.
func (w *world) peek(place, name string) []string {
	t, _ := openVerified(w.inspect(place), name)
	ids, _ := column(t, idKey)
	return ids
}

func (p *process) erase(ids []string, purge bool) error {
	job := erase.Job{Lake: p.open("lake"), Purge: purge}
	job.Condition = erase.Values{Attributes: match.Attributes{idKey: ids}}
	if p.world.archiving {
		job.Copies = []store.Store{p.open("cold"), p.open("replica")}
	}
	erasure, err := job.Count(p.ctx)
	if err == nil {
		err = erasure.Run(p.ctx)
	}
	p.explain("erase", err)
	p.Yield("erased")
	return err
}

// promoteLate covers the tables that have a schema.
func (p *process) promoteLate() {
	late := role.WithOrigin(arrow.Field{Name: lateColumn, Type: vector.String, Nullable: true}, "attribute:"+idKey)
	job := promote.Job{Columns: arrow.NewSchema([]arrow.Field{late}, nil)}
	for _, t := range p.world.tables {
		if t.Name != chosenTable {
			_, err := job.Run(p.ctx, p.open("lake"), service.TableFormat(&p.world.config).Ref(t.Name))
			p.explain("promote", err)
			p.Yield("promoted")
		}
	}
}

// finishCustody finishes the erasures that failed, and those whose records reached a table only afterwards.
// It does not erase the others again. From then on, the model expects no victim anywhere.
func (p *process) finishCustody() {
	w := p.world
	if unfinished := slices.DeleteFunc(slices.Clone(w.victims), w.isErasedEverywhere); len(unfinished) > 0 {
		_ = p.erase(unfinished, false) // It explains its own errors.
	}
	if w.wide {
		p.promoteLate()
	}
	isVictim := func(id string) bool { return slices.Contains(w.victims, id) }
	for _, sent := range w.sent {
		sent.ids, sent.chosen = slices.DeleteFunc(sent.ids, isVictim), slices.DeleteFunc(sent.chosen, isVictim)
	}
}

// isErasedEverywhere reports whether erasures that succeeded have found a record in each of its tables.
func (w *world) isErasedEverywhere(id string) bool {
	var inMain, inChosen bool
	for name, ids := range w.erased {
		inMain = inMain || name != chosenTable && slices.Contains(ids, id)
		inChosen = inChosen || name == chosenTable && slices.Contains(ids, id)
	}
	isChosen := func(sent *sentRequest) bool { return slices.Contains(sent.chosen, id) }
	return inMain && (inChosen || !slices.ContainsFunc(w.sent, isChosen))
}

// withoutVictims takes the erased records out of what sample.Records has printed.
func (w *world) withoutVictims(records []string) []string {
	return slices.DeleteFunc(records, func(record string) bool {
		isItsID := func(id string) bool { return strings.Contains(record, strconv.Quote(id)) }
		return slices.ContainsFunc(w.victims, isItsID)
	})
}

// checkPromoted holds that every row of a table has its id in the late column.
func checkPromoted(t *table.Snapshot, ids []string) error {
	if !t.Schema.HasField(lateColumn) {
		return fmt.Errorf("it lacks the column %s", lateColumn)
	}
	filled, err := column(t, lateColumn)
	if err == nil && !slices.Equal(filled, ids) {
		return fmt.Errorf("%s has %q in place of %q", lateColumn, filled, ids)
	}
	return err
}
