package backfill

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/otlpfile"
)

// message is one of a file's messages, with its number, from 1.
type message struct {
	otlpfile.Message
	number int64
	hash   hash
}

// eachMessage visits the messages that have any bytes. The NULs that rotation leaves before a file's frames
// read as millions of empty ones. They are still numbered and hashed, as every release has done.
func eachMessage(ctx context.Context, name string, file io.Reader, visit func(message) error) error {
	reader := otlpfile.NewReader(file)
	defer reader.Close()
	var chain [sha256.Size]byte
	sum := sha256.New()
	for number := int64(1); ctx.Err() == nil; number++ {
		m, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return &BrokenError{name, m.Line, err}
		}
		sum.Reset()
		sum.Write(chain[:])
		sum.Write(m.Data)
		sum.Sum(chain[:0])
		if len(m.Data) == 0 {
			continue
		}
		if err := visit(message{m, number, hash(chain[:])}); err != nil {
			return err
		}
	}
	return ctx.Err()
}
