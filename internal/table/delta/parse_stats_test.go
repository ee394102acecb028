package delta

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

// usualStats is spelled by the encoder that EncodeStats uses.
var usualStats = func() string {
	text, _ := json.Marshal(Stats{
		new(int64(120)), map[string]any{"n": -5, "ratio": 1e-9, "service": "café, {a}", "time": "2026-01-01T00:00:00Z"},
		map[string]any{}, map[string]any{"n": 0, "ratio": 17, "service": 0, "time": 0},
	})
	return string(text)
}()

func TestOurOwnStatsAreParsedWithoutTheGeneralDecoder(t *testing.T) {
	stats, ok := parseOwnStats(usualStats)
	require.True(t, ok)
	require.Equal(t, parseAnyStats(usualStats), stats)
}

func TestAnyChangeToStatsIsParsedAsTheGeneralDecoderDoes(t *testing.T) {
	others := []string{"", `"`, `\`, `\n`, ",", "}", "{", ":", "0", "-", "e", " ", "\n", "\xff", "null"}
	for at := range len(usualStats) {
		for _, other := range others {
			for _, text := range []string{
				usualStats[:at] + other, usualStats[:at] + other + usualStats[at:],
				usualStats[:at] + other + usualStats[at+1:],
			} {
				require.Equal(t, parseAnyStats(text), ParseStats(text), text)
			}
		}
	}
}

func FuzzParseStats(f *testing.F) {
	f.Add(usualStats)
	f.Fuzz(func(t *testing.T, text string) { require.Equal(t, parseAnyStats(text), ParseStats(text)) })
}

func BenchmarkParseStats(b *testing.B) {
	for name, parse := range map[string]func(string) Stats{"own": ParseStats, "general": parseAnyStats} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				parse(usualStats)
			}
		})
	}
}
