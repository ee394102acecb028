package index

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/needle"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/needle/needletest"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

type row struct {
	Text string            `json:"text"`
	Map  map[string]string `json:"map"`
	Note string            `json:"note"`
}

var columns = Columns{Main: []string{"text", "map"}, Other: []string{"note"}}

// indexOf returns an index with its pages inline, as it is read back.
func indexOf(t testing.TB, groups ...[]row) *Layout {
	var builder Builder
	for _, rows := range groups {
		var structs vector.Structs[row]
		for _, r := range rows {
			structs.Add(&r)
		}
		group := NewGroup(columns, MostGroupTerms)
		group.Add(structs.Take(), vector.Sequence(nil, len(rows)))
		builder.Add(group)
	}
	var pages bytes.Buffer
	layout, err := builder.Write(&pages, columns)
	require.NoError(t, err)
	layout.Inline = pages.Bytes()
	layout = Parse(layout.String(), 0)
	require.NotNil(t, layout)
	return layout
}

// holdersOf returns the groups that may have all of some terms.
func holdersOf(layout *Layout, terms ...Term) (groups []int) {
	answers := Answers{Layout: layout}
	for group := range layout.Groups {
		if !slices.ContainsFunc(terms, answers.Lacks(group, "text")) {
			groups = append(groups, group)
		}
	}
	return groups
}

func word(text string) []Term { return OfNeedle(needle.Word(text).Needles[0]) }

func TestNoGroupIsRuledOutInWhichASearchFindsSomething(t *testing.T) {
	var found, ruledOut int
	for seed := range uint64(6000) {
		maker := needletest.Maker{Rand: rand.New(rand.NewPCG(seed, 0)), WithRare: seed%4 == 0}
		texts := []string{maker.Text(8), maker.Text(8)}
		layout := indexOf(t, []row{{Text: texts[0]}}, []row{{Map: map[string]string{"k": texts[1]}}})
		from := needletest.OneOf(maker.Rand, texts...)
		part, inJSON := maker.PartOf(from), needle.Word(maker.PartOf(needle.Unescape(from)))
		isFrom := func(text string) bool { return text == from }
		isInJSON := func(text string) bool { return inJSON.Finds(needle.Unescape(text)) }
		search := needletest.OneOf(maker.Rand, needle.Exactly(part), needle.InAnyCase(part), needle.Word(part),
			needle.Pattern(regexp.MustCompile(maker.Pattern(from))),
			needle.Search{Finds: isFrom, Needles: []needle.Needle{needle.Whole(from)}},
			needle.Search{Finds: isInJSON, Needles: inJSON.Needles})
		for group, text := range texts {
			mayHold := func(n needle.Needle) bool { return slices.Contains(holdersOf(layout, OfNeedle(n)...), group) }
			isRuledOut := len(search.Needles) > 0 && !slices.ContainsFunc(search.Needles, mayHold)
			if search.Finds(text) {
				require.False(t, isRuledOut, "seed %d: %v in %q", seed, search.Needles, text)
				found++
			} else if isRuledOut {
				ruledOut++
			}
		}
	}
	require.Greater(t, found, 3000)
	require.Greater(t, ruledOut, 1500)
}

func TestALookUpNamesEachHolderAndFewOthers(t *testing.T) {
	sizes := []int{20_000, 2, 1, 30_000, 700}
	groups := make([][]row, len(sizes))
	for group, size := range sizes {
		for i := range size {
			groups[group] = append(groups[group], row{Text: fmt.Sprint("served id", group, "_", i)})
		}
	}
	layout := indexOf(t, groups...)
	require.Greater(t, layout.Pages, 4)
	require.Less(t, 8*float64(layout.Size())/50_701, 14.5, "bits for a term")
	require.Equal(t, []int{0, 1, 2, 3, 4}, holdersOf(layout, word("Served")...))
	others := 0
	for group, size := range sizes {
		for i := 0; i < size; i += 23 {
			holders := holdersOf(layout, word(fmt.Sprint("id", group, "_", i))...)
			require.Contains(t, holders, group)
			others += len(holders) - 1
		}
	}
	require.Less(t, others, 12, "of 2,200 look-ups, about three should err")
}

func TestTwoWordsThatShareAFingerprintInOneFileDoNotInAnother(t *testing.T) {
	first, second := indexOf(t, []row{{Text: "common one"}}), indexOf(t, []row{{Text: "common two"}})
	common, twin := fingerprintOf(word("common")[0], mainList, first.Seed), Term(0)
	for first.stored(fingerprintOf(twin, mainList, first.Seed)) != first.stored(common) {
		twin += 2
	}
	require.NotEmpty(t, holdersOf(first, twin))
	require.Empty(t, holdersOf(second, twin))
}

func TestALargeFileStoresMoreBitsOfEachFingerprint(t *testing.T) {
	const groups, each = 9, 500_000
	termAt := func(n int) Term { return termOf(uint64(n)) }
	var builder Builder
	for group := range groups {
		terms := NewGroup(columns, MostGroupTerms)
		for n := range each {
			terms.add(termAt(group*each + n))
		}
		builder.Add(terms)
	}
	var pages bytes.Buffer
	layout, err := builder.Write(&pages, columns)
	require.NoError(t, err)
	require.Equal(t, 26, layout.Bits)
	layout.Inline = pages.Bytes()
	others := 0
	for n := 0; n < groups*each; n += groups * each / 1000 {
		holders := holdersOf(layout, termAt(n))
		require.Contains(t, holders, n/each)
		others += len(holders) - 1
	}
	require.Less(t, others, 1000/lookUpsPerError)
}

func TestAnEntryIsFoundByItsKeysLettersAndItsExactValue(t *testing.T) {
	layout := indexOf(t, []row{{Map: map[string]string{"user.id": "Bob", "n": "7"}}}, []row{{Text: "user.id Bob"}})
	require.Equal(t, []int{0}, holdersOf(layout, OfEntry("user_id", "Bob")))
	require.Equal(t, []int{0}, holdersOf(layout, OfKey("userID")))
	require.Empty(t, holdersOf(layout, OfEntry("user.id", "bob")))
	require.Empty(t, holdersOf(layout, OfEntry("user.id", "7")))
	require.Equal(t, []int{0, 1}, holdersOf(layout, word("BOB")...))
}

func TestTheTwoListsOfColumnsAreToldApart(t *testing.T) {
	answers := Answers{Layout: indexOf(t, []row{{Text: "early", Note: "late"}})}
	for column, want := range map[string][2]bool{"text": {false, true}, "map": {false, true}, "note": {true, false}} {
		lacks := answers.Lacks(0, column)
		require.Equal(t, want, [2]bool{lacks(word("early")[0]), lacks(word("late")[0])}, column)
	}
	require.Nil(t, answers.Lacks(0, "uncovered"))
}

func TestAGroupThatIsNotIndexedMayHoldAnything(t *testing.T) {
	require.Equal(t, []int{1}, holdersOf(indexOf(t, []row{{Text: "a"}}, []row{{Text: "ſ"}}), word("b")...))

	var builder Builder
	var structs vector.Structs[row]
	structs.Add(&row{Text: "three different words"})
	group := NewGroup(columns, 2)
	group.Add(structs.Take(), []int32{0})
	builder.Add(group)
	require.False(t, builder.IsComplete())
}

func TestADamagedPageRulesNothingOut(t *testing.T) {
	sound := indexOf(t, []row{{Text: "one two"}}, []row{{Text: "three"}})
	require.Equal(t, []int{1}, holdersOf(sound, word("three")...))
	for bit := range 8 * len(sound.Inline) {
		damaged := *sound
		damaged.Inline = slices.Clone(sound.Inline)
		damaged.Inline[bit/8] ^= 1 << (bit % 8)
		require.Equal(t, []int{0, 1}, holdersOf(&damaged, word("three")...))
	}
	misread := *sound
	misread.LowBits++
	require.Equal(t, []int{0, 1}, holdersOf(&misread, word("three")...))
}

// The rows of testdata/version1.json, which is never written again.
var storedRows = [][]row{
	{{Text: "order=A17 refused", Note: "late"}, {Text: `{"msg":"failed:\nDenied"}`}},
	{{Text: "注文が失敗した DIŞARI ışık", Map: map[string]string{"user.id": "u42"}}},
	{{Text: "273 \u212a"}},
}

func TestVersion1IsReadAndIsWhatIsWritten(t *testing.T) {
	stored, err := os.ReadFile("testdata/version1.json")
	require.NoError(t, err)
	layout := Parse(string(stored), 0)
	for text, want := range map[string][]int{
		"a17": {0, 2}, "denied": {0, 2}, "注文が失敗した": {1, 2},
		"IŞIK": {1, 2}, "u42": {1, 2}, "nowhere": {2},
	} {
		require.Equal(t, want, holdersOf(layout, word(text)...), text)
	}
	require.Equal(t, []int{1, 2}, holdersOf(layout, OfEntry("user.id", "u42")))
	require.Equal(t, layout, indexOf(t, storedRows...), "any change needs a new version")

	require.Nil(t, Parse(string(bytes.Replace(stored, []byte(`"version":1`), []byte(`"version":2`), 1)), 0))
}

func FuzzLookUp(f *testing.F) {
	sound := indexOf(f, storedRows...)
	f.Add(sound.String(), sound.Inline[checksumSize:], uint32(word("a17")[0]))
	f.Fuzz(func(t *testing.T, text string, codes []byte, number uint32) {
		layout, term := Parse(text, 1<<20), Term(number)
		if layout == nil {
			return
		}
		require.LessOrEqual(t, layout.PageOf(term)+layout.PageSize, max(1<<20, int64(len(layout.Inline))))
		page := make([]byte, layout.PageSize)
		copy(page[checksumSize:], codes)
		layout.seal(page, layout.pageNumber(term)) // Otherwise no codes would be read.
		require.Len(t, layout.holders(page, term), layout.Groups)
	})
}
