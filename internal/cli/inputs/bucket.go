package inputs

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/otel-lakehouse/lakehouse/internal/storage/connect"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// listBucket returns the objects under a bucket's URL, leaving out hidden ones, or else the one object that it names.
func listBucket(ctx context.Context, location store.Location) (inputs []Input, _ error) {
	folder, err := connect.Open(ctx, location)
	if err != nil {
		return nil, err
	}
	var objects []store.Object
	err = table.RetryAFewTimes(ctx, func() (err error) {
		objects, err = folder.List(ctx, "", true)
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, object := range objects {
		path := "/" + object.Key
		if !strings.Contains(path, "/.") && !strings.HasSuffix(path, "/") {
			inputs = append(inputs, inputOf(folder, object))
		}
	}
	parent, name := location.CutName()
	if len(objects) > 0 || name == "" {
		return inputs, nil
	}
	if folder, err = connect.Open(ctx, parent); err != nil {
		return nil, err
	}
	object, err := folder.Stat(ctx, name)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	return []Input{inputOf(folder, object)}, err
}

func inputOf(folder store.Store, object store.Object) Input {
	return Input{Name: folder.URL(object.Key), size: object.Size, bucket: folder, key: object.Key}
}

// download copies an object to a file, from the start again if the store fails halfway.
func download(ctx context.Context, to *os.File, from Input) error {
	return table.RetryAFewTimes(ctx, func() error {
		_, err := to.Seek(0, io.SeekStart)
		if err := errors.Join(err, to.Truncate(0)); err != nil {
			return err
		}
		return store.Copy(ctx, to, from.bucket, from.key)
	})
}
