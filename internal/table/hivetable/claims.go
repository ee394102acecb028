package hivetable

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table/appending"
	"github.com/otel-lakehouse/lakehouse/internal/table/hive"
)

// Several processes may try the same step of a Shared sink, and each can overwrite
// the others' bookmark. So they agree on the file's name through claims: numbered objects
// beside the bookmark, each created once, that hold a name. Only the newest counts, and
// another is made only when its name has gone to some other file.

func claimKey(writer string, number int) string { return fmt.Sprintf("%s.claim-%d", writer, number) }

// newestClaim returns the name in a writer's newest claim, and how many claims there are.
func (s *hiveSink) newestClaim(ctx context.Context, writer string) (name string, count int, _ error) {
	for ; ; count++ {
		data, err := store.Get(ctx, s.Bookmarks, claimKey(writer, count))
		if errors.Is(err, store.ErrNotFound) {
			return name, count, nil
		}
		if err != nil {
			return "", 0, err
		}
		name = string(data)
	}
}

// followClaims moves a bookmark with no position on to where the writer's claims lead.
func (s *hiveSink) followClaims(ctx context.Context, writer string, mark *bookmark) (err error) {
	mark.Next, mark.claims, err = s.newestClaim(ctx, writer)
	if err != nil {
		return err
	}
	return s.lookAtNext(ctx, writer, mark)
}

// claim sets the name for the pending commit's file. It returns store.ErrExists if the name that it tried is taken.
func (p *pendingCommit) claim(ctx context.Context, writer string, mark *bookmark, index int) error {
	if mark.Next == "" {
		mark.Next = hive.FileKey(p.folder, p.ingested, time.Now(), index)
		return p.Bookmarks.Create(ctx, claimKey(writer, mark.claims), store.Bytes([]byte(mark.Next)))
	}
	if p.isOfItsDay(mark.Next) {
		return p.Bookmarks.Sync(claimKey(writer, mark.claims-1))
	}
	// The name is of another day, and its claimant may yet use it. So take it, with an empty file.
	format, err := p.format()
	if err != nil {
		return err
	}
	empty, err := appending.NewBufferedFile(format)
	if err != nil {
		return err
	}
	if err := empty.Close(FooterNotes(p.Schema, empty.Stats())); err != nil {
		return err
	}
	return cmp.Or(p.root.Create(ctx, mark.Next, empty.Content), store.ErrExists)
}
