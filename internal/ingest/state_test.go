package ingest

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

var (
	noon   = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	atNoon = facts{now: noon}
)

// liveState is a table that has nothing to do.
func liveState(t *testing.T) *state {
	s := newState(Conditions{time.Hour, 1000, 100}, 500)
	expect(t, &s, atNoon, sleep)
	return &s
}

func expect(t *testing.T, s *state, f facts, want action) time.Duration {
	t.Helper()
	s.goLiveIfCaughtUp()
	got, longest := s.next(f)
	require.Equal(t, want, got)
	require.LessOrEqual(t, s.done, s.cursor)
	return longest
}

// begin admits an entry that came at noon, and returns the function that ends its conversion.
func (s *state) begin(number uint64, records, bytes int64) (end func(rows int64)) {
	s.offered = max(s.offered, number)
	size := tally{records, bytes, noon}
	b := s.admit(number, size, noon)
	return func(rows int64) { s.converted(b, size, rows) }
}

// take admits an entry and converts it.
func (s *state) take(number uint64, records, bytes int64) { s.begin(number, records, bytes)(records) }

func TestALiveTableCommitsAtTheFirstConditionThatIsMet(t *testing.T) {
	for name, meet := range map[string]func(*state, *facts){
		"interval":           func(_ *state, f *facts) { f.now = noon.Add(time.Hour) },
		"bytes":              func(s *state, _ *facts) { s.take(2, 1, 990) },
		"records":            func(s *state, _ *facts) { s.take(2, 99, 1) },
		"a flush":            func(s *state, _ *facts) { s.hurried = 1 },
		"the pending commit": func(_ *state, f *facts) { f.commitDue = true },
		"a new day":          func(s *state, _ *facts) { s.admit(2, tally{1, 1, noon.AddDate(0, 0, 1)}, noon) },
	} {
		t.Run(name, func(t *testing.T) {
			s, f := liveState(t), facts{now: noon.Add(time.Hour - time.Second)}
			s.take(1, 1, 10)
			require.Equal(t, time.Second, expect(t, s, f, sleep))
			meet(s, &f)
			expect(t, s, f, closeBatch)
			s.closeBatch()
			expect(t, s, f, commitRows)
		})
	}
}

func TestACommitWaitsForAnEarlierEntryThatIsConvertedLater(t *testing.T) {
	s := liveState(t)
	endFirst := s.begin(1, 1, 10)
	s.take(2, 100, 10)
	expect(t, s, atNoon, closeBatch)
	s.closeBatch()
	s.take(3, 1, 10)
	expect(t, s, atNoon, sleep)
	endFirst(1)
	expect(t, s, atNoon, commitRows)
	require.Equal(t, []int64{101, 2}, []int64{s.landing.converted.records, int64(s.landing.upTo)})
}

func TestWhatASenderLeavesIsConvertedBeforeTheCommitAndBeforeLaterEntries(t *testing.T) {
	s := liveState(t)
	end := s.begin(1, 300, 3000)
	s.take(2, 100, 10)
	s.closeBatch()
	s.postpone(&conversion{batch: s.landing})
	s.landing.full = []*rows.Converter{nil}
	expect(t, s, atNoon, writeRows)
	s.landing.full = nil
	expect(t, s, atNoon, convertRest)
	require.False(t, s.live)
	s.landing.unfinished = nil
	end(300)
	expect(t, s, atNoon, commitRows)
	require.True(t, s.live)
}

func TestABacklogIsTakenInLargeCommitsUnlessThatTakesLong(t *testing.T) {
	s, f := liveState(t), facts{now: noon.Add(48 * time.Hour)}
	s.offered = 9
	s.fallBehind(tally{9, 2700, noon})
	s.take(1, 1, 300)
	s.open.opened = f.now
	expect(t, s, f, readJournal)
	expect(t, s, facts{now: f.now.Add(time.Hour)}, closeBatch)
	require.True(t, s.wantsMore(1000))
	end := s.begin(2, 1, 300)
	require.False(t, s.wantsMore(1000))
	end(1)
	expect(t, s, f, closeBatch)
}

func TestATableIsDoneWithAnEntryOnlyWhenAllBeforeItHaveLanded(t *testing.T) {
	s := liveState(t)
	s.offerForeign(1)
	require.EqualValues(t, 1, s.done)
	s.take(2, 1, 10)
	s.closeBatch()
	s.offerForeign(3)
	require.EqualValues(t, 1, s.done)
	s.committed()
	require.EqualValues(t, 3, s.done)

	s.take(4, 1, 10)
	s.closeBatch()
	s.take(5, 1, 10)
	s.committed()
	require.Equal(t, []any{uint64(4), tally{1, 10, noon}}, []any{s.done, s.waiting()})
}

func TestEntriesThatGiveNoRowsNeedNoCommit(t *testing.T) {
	s := liveState(t)
	endFirst, endSecond := s.begin(1, 5, 10), s.begin(2, 5, 10)
	endSecond(0)
	require.Zero(t, s.done)
	endFirst(0)
	require.EqualValues(t, 2, s.done)
	require.Zero(t, expect(t, s, atNoon, sleep))
}

func TestStartingOverReturnsAllThatWaitsToTheBacklog(t *testing.T) {
	s := liveState(t)
	s.take(1, 2, 20)
	s.closeBatch()
	end := s.begin(2, 3, 30)
	s.startOver()
	end(0) // Its sender was still at work.
	require.Equal(t, tally{5, 50, noon}, s.waiting())
	require.Zero(t, s.cursor)
	expect(t, s, atNoon, readJournal)
}

func TestAPanicAmongSeveralEntriesGetsEachACommitOfItsOwn(t *testing.T) {
	s, cause := liveState(t), errors.New("panic")
	s.take(1, 1, 10)
	s.take(2, 1, 10)
	s.spoil(s.open, 1, 2, cause)
	expect(t, s, atNoon, startOver)
	require.Empty(t, s.faulty)

	s.startOver()
	s.take(1, 1, 10)
	require.False(t, s.wantsMore(1000))
	expect(t, s, atNoon, closeBatch)
	s.spoil(s.open, 1, 1, cause)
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
