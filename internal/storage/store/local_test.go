package store

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
)

var errAnswerLost = errors.New("the answer was lost")

// losingAnswers renames, and reports a failure all the same.
type losingAnswers struct{ vfs.FS }

func (l losingAnswers) Rename(from, to string) error {
	return errors.Join(l.FS.Rename(from, to), errAnswerLost)
}

func TestWhatAFailedPutHasReplacedDoesNotComeBackAfterAPowerCut(t *testing.T) {
	ctx, disk := t.Context(), vfs.NewMemory()
	require.NoError(t, Local(disk, "/lake").Put(ctx, "day/file", Bytes([]byte("with the erased rows"))))
	err := Local(losingAnswers{disk}, "/lake").Put(ctx, "day/file", Bytes([]byte("without")))
	require.ErrorIs(t, err, errAnswerLost)

	content, err := Get(ctx, Local(disk.AfterPowerCut(func(int) int { return 0 }), "/lake"), "day/file")
	require.NoError(t, err)
	require.Equal(t, "without", string(content))
}
