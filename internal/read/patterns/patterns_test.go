package patterns

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func someWord(random *rand.Rand) string {
	word := []byte("x")
	for range 6 {
		word = append(word, byte('a'+random.IntN(26)))
	}
	return string(word)
}

func TestLinesAreCountedByTheirTemplates(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	m := Miner{Step: time.Minute}
	for i := range 100 {
		at := noon.Add(time.Duration(i) * time.Second)
		m.Add(fmt.Sprintf("user u%d paid %d in %dms", i, 7*i, i%90), at)
		m.Add(fmt.Sprintf("connection to 10.0.0.%d:80 %s", i, []string{"refused", "accepted"}[min(i%10, 1)]), at)
		m.Add(fmt.Sprintf("Mar %2d 12:00:%02d session opened for user %s", i%20, i%60, someWord(random)), at)
		m.Add(fmt.Sprintf(`{"level":%q,"user":%q,"ms":%d}`, []string{"info", "error"}[i%2], someWord(random), i), at)
		m.Add("panic: boom\n"+someWord(random), at)
	}
	got := map[string]int64{}
	found := m.Patterns()
	for _, p := range found {
		got[p.Text] = p.Count
	}
	require.Equal(t, map[string]int64{
		"user <_> paid <_> in <_>": 100, "<_> session opened for user <_>": 100, "panic: boom<_>": 100,
		"connection to <_> accepted": 90, "connection to <_> refused": 10,
		`{"level":"info","user":"<_>","ms":<_>}`: 50, `{"level":"error","user":"<_>","ms":<_>}`: 50,
	}, got)
	require.Equal(t, Pattern{
		Text: "connection to <_> refused", Count: 10, Example: "connection to 10.0.0.0:80 refused",
		First: noon, Last: noon.Add(90 * time.Second), Samples: []Sample{{noon, 6}, {noon.Add(time.Minute), 4}},
	}, found[len(found)-1])
}

func TestFilter(t *testing.T) {
	for _, c := range []struct {
		pattern, line string
		isFound       bool
	}{
		{"", "", true}, {"", "a", false}, {"<_>", "", false}, {"<_>", "a\nb", true}, {"a", "ab", false},
		{"a<_>", "a", false}, {"a<_>a", "aa", false}, {"<_>a<_>", "aaa", true}, {"<_>a", "baba", true},
		{"<_>a<_>", "bbb", false}, {"b<_>", "abc", false}, {"<_><_>", "a", false}, {"<init> <_>", "<init> a", true},
	} {
		require.Equal(t, c.isFound, Filter(c.pattern).Finds(c.line), c)
	}
}

func TestEachPatternFindsItsOwnLines(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 0))
	parts := strings.Split("a|b |go | |  |7|:|,|=|\":|<|_|>|<_>|\xff|\xfe|é|\n", "|")
	for range 300 {
		var m Miner
		var lines []string
		for range 60 {
			line := ""
			for range random.IntN(7) {
				line += strings.Repeat(parts[random.IntN(len(parts))], 1+random.IntN(50)/49*700)
			}
			m.Add(line, noon)
			lines = append(lines, line)
		}
		total, isFound := int64(0), map[string]bool{}
		for _, p := range m.Patterns() {
			require.True(t, utf8.ValidString(p.Text))
			count, filter := int64(0), Filter(p.Text)
			for _, line := range lines {
				if filter.Finds(line) {
					count, isFound[line] = count+1, true
				}
			}
			require.GreaterOrEqual(t, count, p.Count, p.Text)
			total += p.Count
		}
		require.EqualValues(t, len(lines), total)
		for _, line := range lines {
			require.True(t, isFound[line], line)
		}
	}
}

func TestDistinctLinesTakeBoundedMemoryAndLeaveTheFrequentOnes(t *testing.T) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	random, before := rand.New(rand.NewPCG(3, 0)), heap()
	var m Miner
	const rounds = 12_000
	for i := range rounds {
		m.Add(fmt.Sprint("paid ", i), noon)
		m.Add(someWord(random)+" "+someWord(random), noon)
		m.Add(someWord(random)+"="+strings.Repeat(someWord(random)+"abcde ", 300), noon)
	}
	require.Less(t, heap()-before, int64(MostBytes))
	found := m.Patterns()
	require.LessOrEqual(t, len(found), mostClusters+1)
	require.Equal(t, Wildcard, found[0].Text)
	require.Equal(t, "paid <_>", found[1].Text)
	require.EqualValues(t, rounds, found[1].Count)
}

func BenchmarkAdd(b *testing.B) {
	random := rand.New(rand.NewPCG(4, 0))
	for name, someLine := range map[string]func() string{
		"numbers": func() string { return fmt.Sprintf("order %d was paid from 10.0.0.%d in 7ms", random.Int(), 7) },
		"names":   func() string { return "session opened for user " + someWord(random) + " by root" },
		"noise":   func() string { return someWord(random) + " " + someWord(random) + " " + someWord(random) },
	} {
		lines := make([]string, 1<<17)
		for i := range lines {
			lines[i] = someLine()
		}
		b.Run(name, func(b *testing.B) {
			var m Miner
			for i := 0; b.Loop(); i++ {
				m.Add(lines[i%len(lines)], noon)
			}
		})
	}
}
