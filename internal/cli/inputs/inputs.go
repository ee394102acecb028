// Package inputs lists and opens the files that a command is given: on a disk, in a bucket, or on standard input.
package inputs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
)

// Input is a file that the command line names.
type Input struct {
	// Name is its path or URL, or - for standard input.
	Name string
	size int64
	pipe bool
	// These are set for an object in a bucket.
	bucket store.Store
	key    string
}

// AddressError means that the text given for a file is a URL that cannot be read.
type AddressError struct{ error }

// List opens folders and buckets up, leaving out hidden files.
func List(ctx context.Context, arguments []string) (inputs []Input, _ error) {
	for _, argument := range arguments {
		found, err := listArgument(ctx, argument)
		if err != nil {
			return nil, err
		}
		inputs = append(inputs, found...)
	}
	if len(inputs) == 0 {
		return nil, errors.New("there are no files in " + strings.Join(arguments, ", "))
	}
	return inputs, nil
}

func listArgument(ctx context.Context, argument string) ([]Input, error) {
	if argument == "-" {
		return []Input{{Name: argument, pipe: true}}, nil
	}
	if !strings.Contains(argument, "://") {
		return listFolder(argument)
	}
	location, err := store.Parse(argument)
	if err != nil {
		return nil, AddressError{fmt.Errorf("a file's address: %w", err)}
	}
	if location.Dir != "" {
		return listFolder(location.Dir)
	}
	inputs, err := listBucket(ctx, location)
	if err == nil && len(inputs) == 0 { // A bucket cannot tell an empty folder from a misspelled one.
		err = fmt.Errorf("there are no files in %s", location)
	}
	return inputs, err
}

func listFolder(path string) (inputs []Input, _ error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path += string(filepath.Separator) // This follows a link to a folder.
	}
	err := filepath.WalkDir(path, func(name string, entry fs.DirEntry, err error) error {
		hidden := name != path && strings.HasPrefix(filepath.Base(name), ".")
		switch {
		case err != nil:
			return err
		case hidden && entry.IsDir():
			return fs.SkipDir
		case hidden || entry.IsDir():
			return nil
		}
		info, err := os.Stat(name)
		if err == nil {
			inputs = append(inputs, Input{Name: name, size: info.Size(), pipe: !info.Mode().IsRegular()})
		}
		return err
	})
	return inputs, err
}

// Open returns content that can be read twice, and does not grow in between.
// A pipe or an object is first copied to a temporary file.
func (in Input) Open(ctx context.Context, stdin io.Reader) (_ *io.SectionReader, release func(), _ error) {
	if in.bucket != nil {
		return spool(func(to *os.File) error { return download(ctx, to, in) })
	}
	pipe := stdin
	if in.Name != "-" {
		file, err := os.Open(in.Name)
		if err != nil {
			return nil, nil, err
		}
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return io.NewSectionReader(file, 0, info.Size()), func() { _ = file.Close() }, nil
		}
		defer file.Close()
		pipe = file
	}
	return spool(func(to *os.File) error {
		_, err := io.Copy(to, pipe)
		return err
	})
}

func spool(fill func(*os.File) error) (_ *io.SectionReader, release func(), _ error) {
	file, err := vfs.NewTemporary("import")
	if err != nil {
		return nil, nil, err
	}
	failure := fill(file.File)
	size, err := file.Seek(0, io.SeekEnd)
	if err := errors.Join(failure, err); err != nil {
		file.Discard()
		return nil, nil, err
	}
	return io.NewSectionReader(file, 0, size), file.Discard, nil
}
