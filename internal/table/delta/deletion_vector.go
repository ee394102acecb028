package delta

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"path"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/google/uuid"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
)

// DeletionVector says where the numbers of a file's deleted rows are kept.
type DeletionVector struct {
	StorageType    string `json:"storageType"`
	PathOrInlineDv string `json:"pathOrInlineDv"`
	Offset         *int32 `json:"offset,omitempty"`
	SizeInBytes    int32  `json:"sizeInBytes"`
	Cardinality    int64  `json:"cardinality"`
}

// ID tells a vector from any other of its file. It is empty if there is no vector.
func (v *DeletionVector) ID() string {
	switch {
	case v == nil:
		return ""
	case v.Offset == nil:
		return v.StorageType + v.PathOrInlineDv
	}
	return fmt.Sprintf("%s%s@%d", v.StorageType, v.PathOrInlineDv, *v.Offset)
}

const vectorMagic = 1681511377

// Read returns the deleted rows' numbers.
func (v *DeletionVector) Read(ctx context.Context, table store.Store) (*roaring64.Bitmap, error) {
	data, err := v.bytes(ctx, table)
	if err != nil {
		return nil, fmt.Errorf("deletion vector: %w", err)
	}
	if len(data) < 4 || binary.LittleEndian.Uint32(data) != vectorMagic {
		return nil, errors.New("deletion vector: unknown format")
	}
	rows := roaring64.New()
	if _, err := rows.ReadFrom(bytes.NewReader(data[4:])); err != nil {
		return nil, fmt.Errorf("deletion vector: %w", err)
	}
	return rows, nil
}

// Key returns the key of the vector's file, or "" if it is inline or there is no vector.
func (v *DeletionVector) Key(tableURL string) (string, error) {
	if v == nil || v.StorageType == "i" {
		return "", nil
	}
	file := Add{Path: v.PathOrInlineDv}
	idStart := len(file.Path) - 20 // A relative path is a folder and then a UUID, in 20 characters of Z85.
	if v.StorageType == "u" && idStart >= 0 {
		id := uuid.UUID(decodeZ85(file.Path[idStart:]))
		file.Path = path.Join(file.Path[:idStart], "deletion_vector_"+id.String()+".bin")
	}
	return file.Key(tableURL)
}

func (v *DeletionVector) bytes(ctx context.Context, table store.Store) ([]byte, error) {
	if v.StorageType == "i" {
		return decodeZ85(v.PathOrInlineDv), nil
	}
	key, err := v.Key(table.URL(""))
	if err != nil {
		return nil, err
	}
	offset := int64(*cmp.Or(v.Offset, new(int32(1)))) // The file's first byte is its version.
	// The bitmap stands between its length and its checksum.
	r, err := table.Read(ctx, key, offset+4, int64(v.SizeInBytes)+4)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	data, err := io.ReadAll(r)
	if err != nil {
		return nil, err
	}
	end := len(data) - 4
	if end < 0 || crc32.ChecksumIEEE(data[:end]) != binary.BigEndian.Uint32(data[end:]) {
		return nil, fmt.Errorf("%s has a wrong checksum", key)
	}
	return data, nil
}

func decodeZ85(text string) []byte {
	const alphabet = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
	var data []byte
	for ; len(text) >= 5; text = text[5:] {
		var word uint32
		for i := range 5 {
			word = word*85 + uint32(strings.IndexByte(alphabet, text[i]))
		}
		data = binary.BigEndian.AppendUint32(data, word)
	}
	return data
}
