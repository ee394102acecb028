package observe

import (
	"cmp"
	"context"
	"crypto/sha1"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/deltatable"
)

func (o *Observer) discover(ctx context.Context) (faults []error) {
	known := o.watched
	o.watched = map[string]*watched{}
	for _, pattern := range o.options.Watch {
		found, err := o.expand(ctx, pattern)
		if err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", strings.SplitN(pattern, "?", 2)[0], err))
		}
		for _, s := range found {
			url := s.URL("")
			if slices.ContainsFunc(Tables, func(name string) bool { return url == o.options.Lake.URL(name) }) {
				continue
			}
			puid := fmt.Sprintf("%x", sha1.Sum([]byte(url)))[:7]
			o.watched[url] = cmp.Or(known[url], &watched{url: url, puid: puid, source: delta.NewTable(s)})
		}
	}
	return faults
}

func (o *Observer) expand(ctx context.Context, pattern string) ([]store.Store, error) {
	if strings.EqualFold(pattern, Self) {
		return matching(ctx, o.options.Lake, []string{"*"})
	}
	location, err := store.Parse(pattern)
	if err != nil {
		return nil, err
	}
	base, elements := location.CutPattern()
	s, err := o.options.Stores.OpenLocation(ctx, base)
	if err != nil {
		return nil, err
	}
	if len(elements) == 0 {
		return []store.Store{s}, nil
	}
	return matching(ctx, s, elements)
}

// matching finds the tables in the folders that a pattern's elements lead to.
func matching(ctx context.Context, s store.Store, elements []string) (found []store.Store, _ error) {
	if len(elements) == 0 {
		isTable, err := deltatable.HasLog(ctx, s, "")
		if !isTable {
			return nil, err
		}
		return []store.Store{s}, nil
	}
	objects, err := s.List(ctx, "", false)
	for _, object := range objects {
		name, isFolder := strings.CutSuffix(object.Key, "/")
		matches, _ := path.Match(elements[0], name)
		if isFolder && matches && !strings.HasPrefix(name, "_") {
			inside, fault := matching(ctx, store.Sub(s, name), elements[1:])
			found = append(found, inside...)
			err = errors.Join(err, fault)
		}
	}
	return found, err
}
