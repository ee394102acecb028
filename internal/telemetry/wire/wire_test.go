package wire

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"
)

func TestAWalkEndsAtABrokenField(t *testing.T) {
	text := AppendField(nil, 1, []byte("text"))
	number := protowire.AppendVarint(protowire.AppendTag(nil, 1000, protowire.VarintType), 300)
	message := slices.Concat(text, number, text[:len(text)-1])

	require.Equal(t, []Field{
		{Tag: Tag{1, protowire.BytesType}, Whole: text, Content: []byte("text")},
		{Tag: Tag{1000, protowire.VarintType}, Whole: number, Value: 300},
	}, slices.Collect(Fields(message)))
	require.ErrorContains(t, EachField(message, func(Field) error { return nil }), "the protobuf is broken")
}

func TestALoopOverFieldsCanStopEarly(t *testing.T) {
	for f := range Fields(AppendField(AppendField(nil, 1, nil), 2, nil)) {
		require.EqualValues(t, 1, f.Number)
		break
	}
}
