package datafile

import (
	"bytes"
	"io"
)

// Buffer keeps bytes in the pieces in which they come, where one growing slice would need twice the room.
type Buffer [][]byte

func (b *Buffer) Write(piece []byte) (int, error) {
	*b = append(*b, bytes.Clone(piece))
	return len(piece), nil
}

// CopyTo writes all the bytes, and keeps them.
func (b *Buffer) CopyTo(to io.Writer) error {
	for _, piece := range *b {
		if _, err := to.Write(piece); err != nil {
			return err
		}
	}
	return nil
}
