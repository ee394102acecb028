package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
)

// input is a file that the command line names.
type input struct {
	name string
	size int64
	pipe bool
	// These are set for an object in a bucket.
	bucket store.Store
	key    string
}

// listFiles opens folders and buckets up, leaving out hidden files.
func listFiles(ctx context.Context, arguments []string) (inputs []input, _ error) {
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

func listArgument(ctx context.Context, argument string) ([]input, error) {
	if argument == "-" {
		return []input{{name: argument, pipe: true}}, nil
	}
	if !strings.Contains(argument, "://") {
		return listFolder(expandHome(argument))
	}
	location, err := store.Parse(argument)
	if err != nil {
		return nil, misuse("a file's address: %w", err)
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

func listFolder(path string) (inputs []input, _ error) {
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
			inputs = append(inputs, input{name: name, size: info.Size(), pipe: !info.Mode().IsRegular()})
		}
		return err
	})
	return inputs, err
}

// openInput returns content that can be read twice, and does not grow in between.
// A pipe or an object is first copied to a temporary file.
func openInput(c *cobra.Command, in input) (_ *io.SectionReader, release func(), _ error) {
	if in.bucket != nil {
		return spool(func(to *os.File) error { return download(c.Context(), to, in) })
	}
	pipe := c.InOrStdin()
	if in.name != "-" {
		file, err := os.Open(in.name)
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
	file, err := os.CreateTemp("", "lakehouse-import-")
	if err != nil {
		return nil, nil, err
	}
	release = func() { _, _ = file.Close(), os.Remove(file.Name()) }
	failure := fill(file)
	size, err := file.Seek(0, io.SeekEnd)
	if err := errors.Join(failure, err); err != nil {
		release()
		return nil, nil, err
	}
	return io.NewSectionReader(file, 0, size), release, nil
}
