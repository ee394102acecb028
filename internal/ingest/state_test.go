package ingest

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

// liveState is a table that has nothing to do.
func liveState(t *testing.T) *state {
	s := &state{conditions: Conditions{time.Hour, 1000, 100}, backlogBytes: 500, faulty: map[uint64]error{}}
	expect(t, s, facts{now: noon}, sleep)
	return s
}

func expect(t *testing.T, s *state, f facts, want action) time.Duration {
	t.Helper()
	s.goLiveIfCaughtUp()
	got, longest := s.next(f)
	require.Equal(t, want, got)
	require.LessOrEqual(t, s.done, s.cursor)
	return longest
}

// take converts the whole of an entry that came at noon.
func (s *state) take(number uint64, records, bytes int64) {
	s.offered = max(s.offered, number)
	s.converted(number, tally{records, bytes, noon}, 0, true)
}

func TestALiveTableCommitsAtTheFirstConditionThatIsMet(t *testing.T) {
	for name, meet := range map[string]func(*state, *facts){
		"interval":  func(_ *state, f *facts) { f.now = noon.Add(time.Hour) },
		"bytes":     func(s *state, _ *facts) { s.take(2, 1, 990) },
		"records":   func(s *state, _ *facts) { s.take(2, 99, 1) },
		"a flush":   func(s *state, _ *facts) { s.hurried = 1 },
		"the draft": func(_ *state, f *facts) { f.draftDue = true },
		"a new day": func(s *state, _ *facts) { s.admits(vector.DayOf(noon) + 1) },
	} {
		t.Run(name, func(t *testing.T) {
			s, f := liveState(t), facts{now: noon.Add(time.Hour - time.Second), hasRows: true}
			s.take(1, 1, 10)
			require.Equal(t, time.Second, expect(t, s, f, sleep))
			meet(s, &f)
			expect(t, s, f, commitRows)
		})
	}
}

func TestAnEntryIsNeverCommittedInPart(t *testing.T) {
	s, late := liveState(t), noon.Add(2*time.Hour)
	s.offered, s.hurried = 1, 1
	s.converted(1, tally{200, 2000, noon}, 200, false)
	s.fallBehind(tally{300, 3000, noon})
	expect(t, s, facts{now: late, hasRows: true, draftDue: true}, writeRows)
	expect(t, s, facts{now: late, draftDue: true}, readJournal)
	s.take(1, 100, 1000)
	expect(t, s, facts{now: late, hasRows: true}, commitRows)
}

func TestABacklogIsTakenInLargeCommitsHoweverOldItIs(t *testing.T) {
	s, f := liveState(t), facts{now: noon.Add(48 * time.Hour), hasRows: true}
	s.offered = 9
	s.fallBehind(tally{9, 2700, noon})
	s.take(1, 1, 300)
	expect(t, s, f, readJournal)
	s.take(2, 1, 300)
	expect(t, s, f, commitRows)
}

func TestATableIsDoneWithAnEntryOnlyWhenAllBeforeItHaveLanded(t *testing.T) {
	s := liveState(t)
	s.offerForeign(1)
	require.EqualValues(t, 1, s.done)
	s.take(2, 1, 10)
	s.beginCommit()
	s.offerForeign(3)
	require.EqualValues(t, 1, s.done)
	s.committed(2)
	require.EqualValues(t, 3, s.done)

	s.take(4, 1, 10)
	s.beginCommit()
	s.take(5, 1, 10)
	s.committed(4)
	require.Equal(t, []any{uint64(4), tally{1, 10, noon}}, []any{s.done, s.waiting()})
}

func TestStartingOverReturnsAllThatWaitsToTheBacklog(t *testing.T) {
	s := liveState(t)
	s.take(1, 2, 20)
	s.beginCommit()
	s.take(2, 3, 30)
	s.startOver()
	require.Equal(t, tally{5, 50, noon}, s.backlog)
	require.Zero(t, s.cursor)
	expect(t, s, facts{now: noon}, readJournal)
}

func TestAPanicAmongSeveralEntriesGetsEachACommitOfItsOwn(t *testing.T) {
	s, cause := liveState(t), errors.New("panic")
	s.take(1, 1, 10)
	s.take(2, 1, 10)
	s.spoil(s.first, s.last, cause)
	expect(t, s, facts{now: noon, hasRows: true, crowded: true}, startOver)
	require.Empty(t, s.faulty)

	s.startOver()
	s.take(1, 1, 10)
	expect(t, s, facts{now: noon, hasRows: true}, commitRows)
	s.spoil(s.first, s.last, cause)
	require.Equal(t, map[uint64]error{1: cause}, s.faulty)
	s.startOver()
	s.pass(1)
	require.Empty(t, s.faulty)
}

func TestWorkThatIsOnlyRedoneIsNoHeadway(t *testing.T) {
	s := liveState(t)
	for range 5 {
		s.headway.step()
		s.headway.step()
		s.startOver()
	}
	require.Equal(t, 2, s.headway.count)
}
