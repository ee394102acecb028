package query

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/deltatable"
	"github.com/otel-lakehouse/lakehouse/internal/table/laketable"
)

var (
	isParquet = regexp.MustCompile(`(?i)\.(parquet|parq|pq)$`).MatchString
	csvEnding = regexp.MustCompile(`(?i)\.(csv|tsv)(\.gz|\.zst)?$`)
)

var errNotCSV = errors.New("the options of read_csv apply only to CSV files")

// Opener returns the store at a location, which must stay open for as long as the session.
type Opener func(context.Context, store.Location) (store.Store, error)

// Attach gives a name to data outside the lake: a Delta table, or Parquet or CSV files. The location may be one
// file, a folder, or a pattern with *.
func (s *Session) Attach(
	ctx context.Context, name string, at store.Location, csv CSVOptions, open Opener,
) error {
	taken, err := s.Tables(ctx)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(taken, func(other string) bool { return strings.EqualFold(other, name) }) {
		return fmt.Errorf("there is a table %s already; choose another name", name)
	}
	from := &source{name: name, word: name, views: []string{dialect.Identifier(name)}}
	if err := s.locate(ctx, from, at, csv, open); err != nil {
		return err
	}
	s.attached = append(s.attached, from)
	return nil
}

func (s *Session) locate(
	ctx context.Context, from *source, at store.Location, csv CSVOptions, open Opener,
) error {
	base, pattern := at.CutPattern()
	if pattern == nil && (isParquet(at.String()) || csvEnding.MatchString(at.String())) {
		folder, file, err := statFile(ctx, at, open)
		if err == nil {
			return s.attachFiles(ctx, from, folder, []store.Object{file}, csv)
		}
		if !errors.Is(err, store.ErrNotFound) { // Otherwise it may be a folder, which Spark names like a file.
			return err
		}
	}
	folder, err := open(ctx, base)
	if err != nil {
		return err
	}
	isDelta, _ := deltatable.HasLog(ctx, folder, "") // The listing below reports a fault.
	if isDelta && pattern == nil {
		if len(csv) > 0 {
			return errNotCSV
		}
		t := deltatable.New(folder, table.Delta.Ref(""), 0)
		from.open = func(ctx context.Context) (*table.Snapshot, error) { return t.Snapshot(ctx, table.View{}) }
		return nil
	}
	files, err := listFiles(ctx, folder, pattern)
	if err != nil {
		return err
	}
	if len(files) == 0 {
		return fmt.Errorf("there is no Delta table, and no .parquet, .csv or .tsv file, at %s", at)
	}
	return s.attachFiles(ctx, from, folder, files, csv)
}

func statFile(ctx context.Context, at store.Location, open Opener) (store.Store, store.Object, error) {
	if info, err := os.Stat(at.Dir); err == nil && info.IsDir() {
		return nil, store.Object{}, store.ErrNotFound
	}
	parent, name := at.CutName()
	folder, err := open(ctx, parent)
	if err != nil {
		return nil, store.Object{}, err
	}
	file, err := folder.Stat(ctx, name)
	return folder, file, err
}

// listFiles returns the data files under a folder, or those that match a pattern. Like engines, it passes
// over names that begin with _ or a dot. A Delta table's files are refused, since some of them are not live.
func listFiles(ctx context.Context, folder store.Store, pattern []string) (files []store.Object, _ error) {
	objects, err := folder.List(ctx, "", true)
	if err != nil {
		return nil, err
	}
	var logs []string
	for _, object := range objects {
		if home, _, isLog := strings.Cut(object.Key, delta.LogFolder); isLog {
			logs = append(logs, home)
		}
	}
	logs = slices.Compact(logs)
	for _, object := range objects {
		matches, _ := path.Match(path.Join(pattern...), object.Key)
		isHidden := strings.Contains("/"+object.Key, "/_") || strings.Contains("/"+object.Key, "/.")
		if pattern != nil && !matches || isHidden || !isParquet(object.Key) && !csvEnding.MatchString(object.Key) {
			continue
		}
		holdsIt := func(home string) bool { return strings.HasPrefix(object.Key, home) }
		if at := slices.IndexFunc(logs, holdsIt); at >= 0 {
			return nil, fmt.Errorf("%s is a Delta table; attach exactly that folder", folder.URL(logs[at]))
		}
		files = append(files, object)
	}
	return files, nil
}

func (s *Session) attachFiles(
	ctx context.Context, from *source, folder store.Store, files []store.Object, csv CSVOptions,
) error {
	for _, f := range files {
		if isParquet(f.Key) != isParquet(files[0].Key) {
			return fmt.Errorf("%s has both Parquet and CSV files; pick some with a pattern, such as *.csv",
				folder.URL(""))
		}
	}
	if !isParquet(files[0].Key) {
		return s.attachCSV(ctx, from.views[0], folder, files, csv)
	}
	if len(csv) > 0 {
		return errNotCSV
	}
	t, err := laketable.OfFiles(ctx, folder, files)
	from.open = func(context.Context) (*table.Snapshot, error) { return t, nil }
	return err
}
