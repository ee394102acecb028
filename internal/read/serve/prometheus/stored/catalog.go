// Package stored shows a table of metrics as Prometheus's series: a Source for its engine, and a List for its API.
//
// Prometheus's own OTLP translator gives the names and labels. For a selector, the Catalog lists the runs of series ids
// in each file (catalog.go, runs.go), and translates one point of each id to learn its labels (shape.go, identity.go).
// The points of the selected runs are read as the engine comes to them (selection.go, feed.go, load.go),
// and package samples makes them ready for it (sampler.go).
package stored

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/foundation/lru"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/restore"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/seriesid"
)

// Catalog knows which series a table's files have. It makes a series's labels once, and keeps them for all queries.
type Catalog struct {
	translator
	shapes   *lru.Cache[int64, *shape] // by series id
	families *lru.Cache[api.Cells, *Family]
}

const shapeBytes, familyBytes = 96 << 20, 8 << 20

// NewCatalog takes the attributes of resources that are labels, besides the usual ones.
func NewCatalog(resourceLabels []string) *Catalog {
	return &Catalog{
		newTranslator(resourceLabels), lru.New[int64, *shape](shapeBytes), lru.New[api.Cells, *Family](familyBytes),
	}
}

// visitRuns is given the selected runs of a file, in the order of their blocks. It may keep them, but not change them.
// It is called for one file at a time, in no order.
//
// ShapeOf gives that of a run. If that is nil, the visit must return errForgotten, and is made again later.
type visitRuns func(f file, runs []run, shapeOf func(place int) *shape) error

// runVisitor is told what a selector finds. Only one of its functions is called at a time.
type runVisitor struct {
	ofFile visitRuns
	// ofNew, if set, is given each run whose shape has just been made, selected or not, before its file is visited.
	ofNew func(run, *shape) error
}

var errForgotten = errors.New("the catalog has forgotten a series")

// withShapes makes a visit of one that needs the shapes of all runs.
func withShapes(visit func(f file, runs []run, shapes []*shape) error) visitRuns {
	return func(f file, runs []run, shapeOf func(int) *shape) error {
		shapes := make([]*shape, len(runs))
		for i := range runs {
			if shapes[i] = shapeOf(i); shapes[i] == nil {
				return errForgotten
			}
		}
		return visit(f, runs, shapes)
	}
}

// eachRuns resolves a selector in some files. It reads only those of which it has forgotten the answer.
func (c *Catalog) eachRuns(ctx context.Context, q *api.Query, files []file, s selector, v runVisitor) error {
	if err := findIndexes(ctx, q, files); err != nil {
		return err
	}
	topic := "runs of " + s.String()
	var unknown []file
	for _, f := range files {
		err := errForgotten
		if runs, isKnown := api.Recall[[]run](q, *f.File, topic); isKnown {
			err = cmp.Or(ctx.Err(), v.ofFile(f, runs, func(i int) *shape { return c.shape(runs[i].id) }))
		}
		if errors.Is(err, errForgotten) {
			unknown = append(unknown, f)
		} else if err != nil {
			return err
		}
	}
	var inTurn sync.Mutex
	remember := func(f file, runs []run, shapes []*shape) error {
		runs = slices.Clone(runs)
		q.Remember(*f.File, topic, runs, runSize*len(runs))
		inTurn.Lock()
		defer inTurn.Unlock()
		return v.ofFile(f, runs, func(i int) *shape { return shapes[i] })
	}
	learned := func(r run, of *shape) error {
		if v.ofNew == nil {
			return nil
		}
		inTurn.Lock()
		defer inTurn.Unlock()
		return v.ofNew(r, of)
	}
	for _, alike := range groupedBy(unknown, func(f file) bool { return f.hasIDs }) {
		if err := c.readRuns(ctx, q, alike, s, remember, learned); err != nil {
			return err
		}
	}
	return nil
}

// groupedBy keeps the order of the items, and gives the groups in the order of their first.
func groupedBy[T any, K comparable](items []T, keyOf func(T) K) (groups [][]T) {
	places := map[K]int{}
	for _, item := range items {
		key := keyOf(item)
		if _, exists := places[key]; !exists {
			places[key], groups = len(groups), append(groups, nil)
		}
		groups[places[key]] = append(groups[places[key]], item)
	}
	return groups
}

// shape returns nil if it is not known.
func (c *Catalog) shape(id int64) *shape {
	known, _ := c.shapes.Get(id)
	return known
}

// readRuns visits the selected runs of files that either all have ids, or all lack them.
func (c *Catalog) readRuns(
	ctx context.Context, q *api.Query, files []file, s selector,
	visit func(file, []run, []*shape) error, learned func(run, *shape) error,
) error {
	listings := listingsOf(files)
	families, err := c.familiesIn(ctx, q, listings)
	if err != nil {
		return err
	}
	names, places, isVisited := s.namesAmong(families), table.PlacesOf(listings), make([]bool, len(files))
	scan := scanner.Scan{
		Columns: columnsNamed(q, slices.Concat(idColumns(files[0].hasIDs), runColumns)...),
		Where:   expr.Hint(expr.In(nameColumn, names...)),
	}
	if len(names) > 0 {
		scan.Files = listings
	}
	err = eachFile(ctx, q, scan, func() records.FileReader {
		picker := newPicker(c, s)
		lister := runLister{query: q, names: names, isRuledOut: picker.isRuledOut, held: holding{budget: q.Budget}}
		return func(listing table.File, read scanner.ReadRows) error {
			place := places[listing.Key]
			isVisited[place] = true
			defer lister.held.releaseAll()
			if err := lister.list(files[place], read); err != nil {
				return err
			}
			shapes, missing := picker.shapesOf(lister.runs)
			if err := c.learnShapes(ctx, &lister, listing, shapes, missing, learned); err != nil {
				return err
			}
			runs, shapes := picker.pick(lister.runs, shapes)
			return visit(files[place], runs, shapes)
		}
	})
	for i := 0; i < len(files) && err == nil; i++ {
		if !isVisited[i] { // The scan has ruled it out.
			err = visit(files[i], nil, nil)
		}
	}
	return err
}

// learnShapes sets the missing ones of those of a lister's runs. It translates the example row of each.
func (c *Catalog) learnShapes(
	ctx context.Context, listed *runLister, listing table.File, shapes []*shape, missing []int,
	visit func(run, *shape) error,
) error {
	if len(missing) == 0 {
		return nil
	}
	q, runs := listed.query, listed.runs
	scan := scanner.Scan{
		Files: []table.File{listing}, Columns: table.Only(q.Table.Schema, seriesid.Columns...),
		Rows: roaring64.New(), Cache: q.Table.Cache,
	}
	for _, i := range missing {
		scan.Rows.Add(uint64(listed.examples[i]))
	}
	rebuilder, learned := restore.NewRebuilder(), 0
	return scanner.EachBatch(ctx, q.Table.Snapshot, scan, func(batch arrow.RecordBatch, live []int32) error {
		rebuilder.Use(batch)
		for _, row := range live {
			i := missing[0] // The examples ascend.
			missing = missing[1:]
			if shapes[i] = c.shape(runs[i].id); shapes[i] != nil { // Another file has had it meanwhile.
				continue
			}
			if err := rebuilder.Add(int(row)); err != nil {
				return fmt.Errorf("a point of file %s cannot be rebuilt: %w", listing.Key, err)
			}
			shapes[i] = c.learnShape(ctx, rebuilder.Take()[0])
			size := shapes[i].size()
			c.shapes.Put(runs[i].id, shapes[i], size)
			learned += size
			beyond := min(size, max(learned-shapeBytes, 0)) // What the catalog has no room for is the query's own.
			if err := cmp.Or(ctx.Err(), listed.held.add(beyond), visit(runs[i], shapes[i])); err != nil {
				return err
			}
		}
		return nil
	})
}
