// Package icebergtest reads a mirror as an engine would, for tests.
package icebergtest

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go"
	icetable "github.com/apache/iceberg-go/table"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
)

// Newest returns the metadata with the highest number in a table's folder, or nil if there is none.
func Newest(ctx context.Context, folder store.Store) (icetable.Metadata, error) {
	objects, err := folder.List(ctx, "metadata/", false)
	var newest int
	for _, object := range objects {
		var version int
		_, _ = fmt.Sscanf(object.Key, "metadata/v%d.metadata.json", &version)
		newest = max(newest, version)
	}
	if newest == 0 {
		return nil, err
	}
	data, err := store.Get(ctx, folder, fmt.Sprintf("metadata/v%d.metadata.json", newest))
	if err != nil {
		return nil, err
	}
	return icetable.ParseMetadataBytes(data)
}

// DeltaVersion returns the version of the Delta table that a snapshot claims to show.
func DeltaVersion(snapshot *icetable.Snapshot) int64 {
	version, _ := strconv.ParseInt(snapshot.Summary.Properties["lakehouse.delta-version"], 10, 64)
	return version
}

// Entries returns all the entries of a snapshot's manifests, the deleted ones too.
func Entries(ctx context.Context, folder store.Store, s *icetable.Snapshot) (all []iceberg.ManifestEntry, _ error) {
	list, err := store.Get(ctx, folder, Key(folder, s.ManifestList))
	if err != nil {
		return nil, err
	}
	manifests, err := iceberg.ReadManifestList(bytes.NewReader(list))
	if err != nil {
		return nil, err
	}
	for _, manifest := range manifests {
		data, err := store.Get(ctx, folder, Key(folder, manifest.FilePath()))
		if err != nil {
			return nil, err
		}
		entries, err := iceberg.ReadManifest(manifest, bytes.NewReader(data), false)
		if err != nil {
			return nil, err
		}
		all = append(all, entries...)
	}
	return all, nil
}

// Files returns the keys of a snapshot's data files, in order. It fails if one of them is missing.
func Files(ctx context.Context, folder store.Store, s *icetable.Snapshot) (keys []string, _ error) {
	entries, err := Entries(ctx, folder, s)
	for _, entry := range entries {
		if err == nil && entry.Status() != iceberg.EntryStatusDELETED {
			keys = append(keys, Key(folder, entry.DataFile().FilePath()))
			_, err = folder.Stat(ctx, keys[len(keys)-1])
		}
	}
	slices.Sort(keys)
	return keys, err
}

// Key returns the key in a table's folder that a URL names.
func Key(folder store.Store, url string) string { return strings.TrimPrefix(url, folder.URL("")+"/") }
