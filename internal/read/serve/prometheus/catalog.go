package prometheus

import (
	"cmp"
	"context"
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

// catalog knows which series a table's files have. It makes a series's labels once, and keeps them for all queries.
type catalog struct {
	translator
	shapes   *lru.Cache[int64, *shape] // by series id
	families *lru.Cache[api.Cells, *family]
}

const shapeBytes, familyBytes = 96 << 20, 8 << 20

func newCatalog(resourceLabels []string) *catalog {
	return &catalog{
		newTranslator(resourceLabels), lru.New[int64, *shape](shapeBytes), lru.New[api.Cells, *family](familyBytes),
	}
}

// visitRuns is given the selected runs of a file, in the order of their blocks, and the shape of each.
// It may keep the runs, but not change them. It is called for one file at a time, in no order.
type visitRuns func(f file, runs []run, shapes []*shape) error

// eachRuns resolves a selector in some files. It reads only those of which it has forgotten the answer.
func (c *catalog) eachRuns(ctx context.Context, q *api.Query, files []file, s selector, visit visitRuns) error {
	if err := findIndexes(ctx, q, files); err != nil {
		return err
	}
	topic := "runs of " + s.String()
	var unknown [2][]file // without ids, and with them
	for _, f := range files {
		runs, isKnown := api.Recall[[]run](q, *f.File, topic)
		shapes, missing := c.shapesOf(runs)
		switch {
		case isKnown && len(missing) == 0:
			if err := cmp.Or(ctx.Err(), visit(f, runs, shapes)); err != nil {
				return err
			}
		case f.hasIDs:
			unknown[1] = append(unknown[1], f)
		default:
			unknown[0] = append(unknown[0], f)
		}
	}
	var inTurn sync.Mutex
	pick := func(f file, runs []run, shapes []*shape) error {
		runs, shapes = s.pick(runs, shapes)
		runs = slices.Clone(runs)
		q.Remember(*f.File, topic, runs, runSize*len(runs))
		inTurn.Lock()
		defer inTurn.Unlock()
		return visit(f, runs, shapes)
	}
	for _, alike := range unknown {
		if err := c.readRuns(ctx, q, alike, s, pick); err != nil {
			return err
		}
	}
	return nil
}

// shapesOf also returns the places of the runs whose shapes are not known.
func (c *catalog) shapesOf(runs []run) (shapes []*shape, missing []int) {
	shapes = make([]*shape, len(runs))
	for i, r := range runs {
		if shapes[i], _ = c.shapes.Get(r.id); shapes[i] == nil {
			missing = append(missing, i)
		}
	}
	return shapes, missing
}

// readRuns visits all runs of the families that a selector may fit. Either all the files have ids, or none has.
func (c *catalog) readRuns(ctx context.Context, q *api.Query, files []file, s selector, visit visitRuns) error {
	if len(files) == 0 {
		return nil
	}
	listings := listingsOf(files)
	families, err := c.familiesIn(ctx, q, listings)
	if err != nil {
		return err
	}
	names, places, isVisited := s.namesAmong(families), placesOf(listings), make([]bool, len(files))
	scan := scanner.Scan{
		Columns: columnsNamed(q, slices.Concat(idColumns(files[0].hasIDs), runColumns)...),
		Where:   expr.Hint(expr.In(nameColumn, names...)),
	}
	if len(names) > 0 {
		scan.Files = listings
	}
	err = eachFile(ctx, q, scan, func() records.FileReader {
		lister := runLister{query: q, names: names, held: holding{budget: q.Budget}}
		return func(listing table.File, read scanner.ReadRows) error {
			place := places[listing.Key]
			isVisited[place] = true
			defer lister.held.releaseAll()
			if err := lister.list(files[place], read); err != nil {
				return err
			}
			shapes, err := c.learnShapes(ctx, q, listing, lister.runs, lister.examples)
			if err != nil {
				return err
			}
			return visit(files[place], lister.runs, shapes)
		}
	})
	for i := 0; i < len(files) && err == nil; i++ {
		if !isVisited[i] { // The scan has ruled it out.
			err = visit(files[i], nil, nil)
		}
	}
	return err
}

// learnShapes returns that of each run. For one that is not known, it translates the run's example row.
func (c *catalog) learnShapes(
	ctx context.Context, q *api.Query, listing table.File, runs []run, examples []int64,
) ([]*shape, error) {
	shapes, missing := c.shapesOf(runs)
	if len(missing) == 0 {
		return shapes, nil
	}
	scan := scanner.Scan{
		Files: []table.File{listing}, Columns: table.Only(q.Table.Schema, seriesid.Columns...),
		Rows: roaring64.New(), Cache: q.Table.Cache,
	}
	for _, i := range missing {
		scan.Rows.Add(uint64(examples[i]))
	}
	rebuilder, held := restore.NewRebuilder(), holding{budget: q.Budget}
	defer held.releaseAll()
	return shapes, scanner.EachBatch(ctx, q.Table.Snapshot, scan, func(batch arrow.RecordBatch, live []int32) error {
		rebuilder.Use(batch)
		for _, row := range live {
			i := missing[0] // The examples ascend.
			missing = missing[1:]
			if shapes[i], _ = c.shapes.Get(runs[i].id); shapes[i] != nil { // Another file has had it meanwhile.
				continue
			}
			if err := rebuilder.Add(int(row)); err != nil {
				return fmt.Errorf("a point of file %s cannot be rebuilt: %w", listing.Key, err)
			}
			shapes[i] = c.learnShape(ctx, rebuilder.Take()[0])
			c.shapes.Put(runs[i].id, shapes[i], shapes[i].size())
			if err := cmp.Or(ctx.Err(), held.add(shapes[i].size())); err != nil {
				return err
			}
		}
		return nil
	})
}
