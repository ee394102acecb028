package main

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
)

// input is a file that the command line names.
type input struct {
	name string
	size int64
	pipe bool
}

// listFiles opens folders up, leaving out hidden files.
func listFiles(arguments []string) (inputs []input, _ error) {
	for _, argument := range arguments {
		argument = expandHome(argument)
		if argument == "-" {
			inputs = append(inputs, input{name: argument, pipe: true})
			continue
		}
		if info, err := os.Stat(argument); err == nil && info.IsDir() {
			argument += string(filepath.Separator) // This follows a link to a folder.
		}
		err := filepath.WalkDir(argument, func(name string, entry fs.DirEntry, err error) error {
			hidden := name != argument && strings.HasPrefix(filepath.Base(name), ".")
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
				inputs = append(inputs, input{name, info.Size(), !info.Mode().IsRegular()})
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	if len(inputs) == 0 {
		return nil, errors.New("there are no files in " + strings.Join(arguments, ", "))
	}
	return inputs, nil
}

// openInput returns content that can be read twice, and does not grow in between.
// A pipe is first copied to a temporary file.
func openInput(c *cobra.Command, name string) (_ *io.SectionReader, release func(), _ error) {
	pipe := c.InOrStdin()
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return nil, nil, err
		}
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return io.NewSectionReader(file, 0, info.Size()), func() { _ = file.Close() }, nil
		}
		defer file.Close()
		pipe = file
	}
	spool, err := os.CreateTemp("", "lakehouse-import-")
	if err != nil {
		return nil, nil, err
	}
	release = func() { _, _ = spool.Close(), os.Remove(spool.Name()) }
	size, err := io.Copy(spool, pipe)
	if err != nil {
		release()
		return nil, nil, err
	}
	return io.NewSectionReader(spool, 0, size), release, nil
}
