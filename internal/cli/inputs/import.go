package inputs

import (
	"context"
	"io"

	"github.com/otel-lakehouse/lakehouse/internal/ingest/backfill"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// Import runs an importer over inputs. Progress is told how many of their bytes have been read.
func Import(
	ctx context.Context, importer *backfill.Importer, inputs []Input, stdin io.Reader, progress table.Progress,
) ([]backfill.Outcome, error) {
	files, before, total := make([]backfill.File, len(inputs)), make([]int64, len(inputs)), int64(0)
	for i, in := range inputs {
		open := func() (*io.SectionReader, func(), error) { return in.Open(ctx, stdin) }
		if in.pipe { // It can be read only once, so its copy is kept to the end.
			content, release, err := open()
			if err == nil {
				defer release()
				in.size = content.Size()
			}
			open = func() (*io.SectionReader, func(), error) { return content, func() {}, err }
		}
		files[i], before[i] = backfill.File{Name: in.Name, Open: open}, total
		total += in.size
	}
	importer.Progress = func(file int, read int64) { progress.Tell(min(before[file]+read, total), total) }
	return importer.Run(ctx, files)
}
