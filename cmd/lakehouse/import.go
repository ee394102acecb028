package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/otel-lakehouse/lakehouse/internal/backfill"
	"github.com/otel-lakehouse/lakehouse/internal/preview"
	"github.com/otel-lakehouse/lakehouse/internal/render"
)

func importCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "import LAKE FILE...",
		Short: "Add files of OTLP to the lake, once",
		Long: `Add what the file and S3 exporters wrote: OTLP JSON, JSON lines or protobuf, framed
or bare, plain, gzip or zstd. FILE may be a folder, or - for standard input. One
message may have up to 64 MiB.

Importing a file again adds nothing. One that has grown, was mended, or was
interrupted adds only the rest.`,
		Example: `  lakehouse import ./lake exports/
  zcat old.jsonl.gz | lakehouse import s3://bucket/otel - --config collector.yaml`,
		Args: cobra.MinimumNArgs(2),
	}
	var config configFlags
	var signal signalFlag
	format := formatFlag(c)
	config.addTo(c, "a collector's config, whose format, schema and tables apply")
	signal.addTo(c)
	stream := c.Flags().String("stream", "", "the project/source that the requests count as coming from")
	c.RunE = func(c *cobra.Command, arguments []string) error {
		ctx := c.Context()
		lake, _, err := config.load(ctx)
		if err != nil {
			return err
		}
		root, err := openStore(ctx, arguments[0])
		if err != nil {
			return err
		}
		lake.URL, lake.Ack = arguments[0], "commit" // An import keeps no journal.
		names, total, err := listFiles(arguments[1:])
		if err = errors.Join(err, lake.Check()); err != nil {
			return err
		}
		importer, err := backfill.New(ctx, root, lake, noteProblems(c))
		if err != nil {
			return err
		}
		importer.Signal, importer.Stream = signal.signal, preview.ParseStream(*stream)
		err = importFiles(c, importer, names, total)
		out, imported := render.NewPrinter(c.OutOrStdout(), *format, "table", "rows"), importer.Imported()
		for _, table := range slices.Sorted(maps.Keys(imported)) {
			out.Row(table, imported[table])
		}
		return errors.Join(err, out.Close())
	}
	return c
}

// listFiles opens folders up, leaving out hidden files.
func listFiles(arguments []string) (names []string, total int64, _ error) {
	for _, argument := range arguments {
		if argument = expandHome(argument); argument == "-" {
			names = append(names, argument)
			continue
		}
		if info, err := os.Stat(argument); err == nil && info.IsDir() {
			argument += string(filepath.Separator) // This follows a link to a folder.
		}
		err := filepath.WalkDir(argument, func(name string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return err
			case name != argument && strings.HasPrefix(entry.Name(), ".") && entry.IsDir():
				return fs.SkipDir
			case entry.IsDir() || name != argument && strings.HasPrefix(entry.Name(), "."):
				return nil
			}
			info, err := os.Stat(name)
			if err == nil {
				names, total = append(names, name), total+info.Size()
			}
			return err
		})
		if err != nil {
			return nil, 0, err
		}
	}
	if len(names) == 0 {
		return nil, 0, errors.New("there are no files in " + strings.Join(arguments, ", "))
	}
	return names, total, nil
}

type countingReader struct {
	io.Reader
	count func(int)
}

func (r countingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.count(n)
	return n, err
}

func importFiles(c *cobra.Command, importer *backfill.Importer, names []string, total int64) error {
	tell, finish := progress(c, "importing")
	defer finish()
	var broken []error
	var sum backfill.Outcome
	var done int64
	for _, name := range names {
		file, release, err := openInput(c, name)
		if err != nil {
			broken = append(broken, err)
			continue
		}
		outcome, err := importer.Import(c.Context(), name, func(first bool) io.Reader {
			whole := io.NewSectionReader(file, 0, file.Size())
			if first {
				return whole
			}
			return countingReader{whole, func(n int) { done += int64(n); tell(min(done, total), total) }}
		})
		release()
		if errors.As(err, new(*backfill.BrokenError)) {
			broken = append(broken, fmt.Errorf("%w\n  %s. Mend it and import again: nothing will be doubled", err, whatIsStored(outcome)))
		} else if err != nil {
			return fmt.Errorf("%w\n  The import stopped in %s. Run it again to go on from the last commit", err, name)
		}
		sum = backfill.Outcome{Stored: sum.Stored + outcome.Stored, Known: sum.Known + outcome.Known, Ignored: sum.Ignored + outcome.Ignored}
	}
	if err := importer.Finish(c.Context()); err != nil {
		return err
	}
	finish()
	note(c, "Messages: %d stored, %d imported before, %d empty or for no table.", sum.Stored, sum.Known, sum.Ignored)
	return errors.Join(broken...)
}

func whatIsStored(before backfill.Outcome) string {
	switch stored := before.Stored + before.Known; stored {
	case 0:
		return "Nothing of this file is stored"
	case 1:
		return "The message before it is stored; it and the rest of the file are not"
	default:
		return fmt.Sprintf("The %d messages before it are stored; it and the rest of the file are not", stored)
	}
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
