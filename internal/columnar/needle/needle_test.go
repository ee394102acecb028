package needle

import (
	"encoding/json"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/needle/needletest"
)

func TestAWordStandsWholeInAnyCase(t *testing.T) {
	for _, c := range []struct {
		word, text string
		want       bool
	}{
		{"a17", "order=A17 refused", true},
		{"a17", "a170 and then a17", true},
		{"a17", "order=a170", false},
		{"a17", "x_a17", false},
		{"a17", "éa17", false},
		{"a17", "注文 a17 失敗", true},
		{"GRÖßE", "Größe: 7", true},
		{"5b0e-77d4", "id=5B0E-77D4.", true},
		{"5b0e-77d4", "5b0e 77d4", false},
		{"5b0e-77d4", "5b0e-77d4e", false},
		{"/cart", "GET /api/cart?x", true},
		{"/cart", "GET /api/carts", false},
	} {
		require.Equal(t, c.want, Word(c.word).Finds(c.text), "%q in %q", c.word, c.text)
	}
}

func TestAPatternsNeedles(t *testing.T) {
	for pattern, want := range map[string][]Needle{
		`\bord17\b`:           {Whole("ord17")},
		`^GET .* (404|500)\b`: {{Text: "GET ", StartsWord: true}},
		`(?i)time.?d`:         {{Text: "TIME", AnyCase: true}},
		`\b(red|green)\s`:     {Whole("red"), Whole("green")},
		`\b-17`:               {{Text: "-17"}},
		`(red)?`:              nil,
		`red|.`:               nil,
		`(`:                   nil,
	} {
		require.Equal(t, want, OfPattern(pattern), pattern)
	}
}

func TestOnlyFourCharactersFoldIntoASCIIAndPatternsFoldNoFurther(t *testing.T) {
	var intoASCII []rune
	for r := rune(utf8.RuneSelf); r <= unicode.MaxRune; r++ {
		if Fold(r) < utf8.RuneSelf {
			intoASCII = append(intoASCII, r)
		}
		if Fold(unicode.SimpleFold(r)) != Fold(r) {
			t.Errorf("a pattern takes %U for %U, and Fold does not", r, unicode.SimpleFold(r))
		}
	}
	require.Equal(t, []rune{DottedI, DotlessI, LongS, Kelvin}, intoASCII)
}

func TestUnescapeAgreesWithJSON(t *testing.T) {
	maker := needletest.Maker{Rand: rand.New(rand.NewPCG(1, 0))}
	for range 2000 {
		escaped, want := maker.Text(8), ""
		if json.Unmarshal([]byte(`"`+escaped+`"`), &want) == nil {
			require.Equal(t, want, Unescape(escaped))
		}
	}
	require.Equal(t, `C:\dir `+"\n"+`\u12 \`, Unescape(`C:\dir \n\u12 \`))
}

func TestAFinderMarksEachTextThatASearchFinds(t *testing.T) {
	var found, spared int
	for seed := range uint64(3000) {
		maker := needletest.Maker{Rand: rand.New(rand.NewPCG(seed, 0)), WithRare: true}
		texts, offsets, data := make([]string, 1+maker.IntN(8)), []int32{3}, []byte("ask")
		for i := range texts {
			texts[i] = maker.Text(6)
			data = append(data, texts[i]...)
			offsets = append(offsets, int32(len(data)))
		}
		from := needletest.OneOf(maker.Rand, texts...)
		part, inJSON := maker.PartOf(from), Exactly(maker.PartOf(Unescape(from)))
		search := needletest.OneOf(maker.Rand, Exactly(part), InAnyCase(part), Word(part),
			Pattern(regexp.MustCompile(maker.Pattern(from))), AnyOf(Word(part), Exactly(maker.Text(2))),
			Search{func(text string) bool { return inJSON.Finds(Unescape(text)) }, InJSON(inJSON.Needles...)})
		finder, marks := NewFinder(search.Needles...), make([]bool, len(texts))
		if finder == nil {
			continue
		}
		finder.Mark(marks, offsets, append(data, "ask"...))
		for i, text := range texts {
			if search.Finds(text) {
				require.True(t, marks[i], "seed %d: %v in %q", seed, search.Needles, text)
				found++
			} else if !marks[i] {
				spared++
			}
		}
	}
	require.Greater(t, found, 1000)
	require.Greater(t, spared, 4000)
}

func BenchmarkFinder(b *testing.B) {
	const line = "served /api/cart in 17 ms with 3 items for order 48211 from upstream 10.2.7.19:8080"
	data, offsets := []byte(strings.Repeat(line, 32<<10)), make([]int32, 32<<10+1)
	for i := range offsets {
		offsets[i] = int32(i * len(line))
	}
	b.SetBytes(int64(len(data)))
	for finder := NewFinder(InAnyCase("rd7e3a9c21e5").Needles...); b.Loop(); {
		finder.Mark(make([]bool, len(offsets)-1), offsets, data)
	}
}
