package journal

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
)

func open(t testing.TB, fsys vfs.FS, dir string, maxSize int64) (j *Journal, damaged *[]string) {
	t.Helper()
	damaged = new([]string)
	j, err := Open(t.Context(), Options{
		FS: fsys, Dir: dir, MaxSize: maxSize,
		Damaged: func(path string) { *damaged = append(*damaged, path) },
	})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, j.Close()) })
	return j, damaged
}

func ignore(Result) {}

func add(t testing.TB, j *Journal, entries ...string) (last uint64) {
	t.Helper()
	report := func(r Result) { last = r.Number }
	for _, entry := range entries {
		require.NoError(t, j.Append(t.Context(), report, []byte(entry[:1]), []byte(entry[1:])))
	}
	return last
}

func entries(t testing.TB, j *Journal, after uint64) (found []string) {
	t.Helper()
	reader := j.ReadAfter(after)
	defer reader.Close()
	for {
		number, data, err := reader.Next()
		require.NoError(t, err)
		if number == 0 {
			return found
		}
		require.Greater(t, number, after)
		after = number
		found = append(found, string(data))
	}
}

// written returns a closed journal's folder, and its one segment.
func written(t *testing.T, entries ...string) (dir, segment string, data []byte) {
	dir = t.TempDir()
	j, _ := open(t, vfs.OS, dir, 1<<20)
	add(t, j, entries...)
	segment = j.path(j.active())
	require.NoError(t, j.Close())
	data, err := os.ReadFile(segment)
	require.NoError(t, err)
	return dir, segment, data
}

func TestEntriesAndIDSurviveAPowerCut(t *testing.T) {
	disk := vfs.NewMemory()
	before, _ := open(t, disk, "/j", 1<<20)
	first := add(t, before, "one")
	add(t, before, "two", strings.Repeat("3", 200_000))
	after, _ := open(t, disk.AfterPowerCut(func(int) int { return 0 }), "/j", 1<<20)
	require.Greater(t, add(t, after, "four"), before.last)
	require.Equal(t, []string{"two", strings.Repeat("3", 200_000), "four"}, entries(t, after, first))
	require.Equal(t, before.ID(), after.ID())
}

func TestATornTailIsCutOffQuietly(t *testing.T) {
	for cut := 1; cut < frameSize+len("second"); cut++ {
		dir, segment, data := written(t, "first", "second")
		require.NoError(t, os.WriteFile(segment, data[:len(data)-cut], 0o600))
		j, damaged := open(t, vfs.OS, dir, 1<<20)
		add(t, j, "third")
		require.Equal(t, []string{"first", "third"}, entries(t, j, 0))
		require.Empty(t, *damaged)
	}
}

func TestDamageToAnyByteCostsOneEntry(t *testing.T) {
	for offset := range frameSize + len("second") {
		dir, segment, data := written(t, "first", "second", "third")
		data[headerSize+frameSize+len("first")+offset] ^= 0x40
		require.NoError(t, os.WriteFile(segment, data, 0o600))
		j, damaged := open(t, vfs.OS, dir, 1<<20)
		require.Equal(t, []string{"first", "third"}, entries(t, j, 0))
		require.NoError(t, j.Release(j.last))
		require.Equal(t, []string{segment + ".damaged"}, *damaged)
		require.FileExists(t, segment+".damaged")
	}
}

func TestANewerFormatIsRefusedByName(t *testing.T) {
	dir, segment, data := written(t, "first")
	data[8] = 2
	le.PutUint32(data[44:], checksum(data[:44]))
	require.NoError(t, os.WriteFile(segment, data, 0o600))
	_, err := Open(t.Context(), Options{FS: vfs.OS, Dir: dir, MaxSize: 1 << 20})
	require.ErrorContains(t, err, "format version 2")
}

func TestOneOwner(t *testing.T) {
	dir := t.TempDir()
	open(t, vfs.OS, dir, 1<<20)
	_, err := Open(t.Context(), Options{FS: vfs.OS, Dir: dir, MaxSize: 1 << 20})
	require.ErrorContains(t, err, "in use by another collector")
}

func TestAFullJournalRecoversAndStaysWithinItsSize(t *testing.T) {
	disk := vfs.NewMemory()
	j, _ := open(t, disk, "/j", 4000)
	require.ErrorIs(t, j.Append(t.Context(), ignore, make([]byte, 4000)), ErrTooLarge)
	for range 3 {
		accepted := 0
		for j.Append(t.Context(), ignore, make([]byte, 300)) == nil {
			accepted++
			require.LessOrEqual(t, j.Size(), int64(4000+headerSize))
		}
		require.ErrorIs(t, j.Append(t.Context(), ignore, make([]byte, 300)), ErrFull)
		require.Len(t, entries(t, j, 0), accepted)
		require.GreaterOrEqual(t, accepted, 10)
		require.NoError(t, j.Release(j.last))
		require.EqualValues(t, headerSize, j.Size())
	}
}

func TestACopyDoesNotKnowTheOriginalsLaterNumbers(t *testing.T) {
	disk := vfs.NewMemory()
	original, _ := open(t, disk, "/j", 1<<20)
	shared := add(t, original, "shared")
	copied, _ := open(t, disk.AfterPowerCut(func(int) int { return 0 }), "/j", 1<<20)
	ours, theirs := add(t, original, "ours"), add(t, copied, "theirs")
	require.NoError(t, copied.Release(theirs))
	require.True(t, original.Issued(shared) && copied.Issued(shared) && original.Issued(ours) && copied.Issued(theirs))
	require.False(t, copied.Issued(ours) || original.Issued(theirs))
}

// slowDisk counts syncs, takes time over them, and can run out of space.
type slowDisk struct {
	vfs.FS
	syncs atomic.Int64
	full  atomic.Bool
	hang  time.Duration // added to each sync
}

type slowFile struct {
	vfs.File
	disk *slowDisk
}

func (d *slowDisk) Create(name string) (vfs.File, error) {
	f, err := d.FS.Create(name)
	return slowFile{f, d}, err
}

func (d *slowDisk) Append(name string) (vfs.File, error) {
	f, err := d.FS.Append(name)
	return slowFile{f, d}, err
}

func (f slowFile) Write(p []byte) (int, error) {
	if f.disk.full.Load() {
		n, _ := f.File.Write(p[:len(p)/2])
		return n, syscall.ENOSPC
	}
	return f.File.Write(p)
}

func (f slowFile) Sync() error {
	f.disk.syncs.Add(1)
	time.Sleep(time.Millisecond + f.disk.hang)
	return f.File.Sync()
}

func TestConcurrentAppendsShareASyncAndTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := &slowDisk{FS: vfs.NewMemory()}
		j, _ := open(t, disk, "/j", 1<<20)
		disk.syncs.Store(0)
		var turns []uint64
		var senders sync.WaitGroup
		for i := range 200 {
			senders.Go(func() {
				_ = j.Append(t.Context(), func(r Result) { turns = append(turns, r.Number) }, fmt.Append(nil, i))
			})
		}
		senders.Wait()
		require.Len(t, turns, 200)
		require.True(t, slices.IsSorted(turns))
		require.LessOrEqual(t, disk.syncs.Load(), int64(2))
	})
}

func TestACancelledAppendIsAnsweredUnlessTheDiskIsSlow(t *testing.T) {
	for name, c := range map[string]struct {
		hang, cancelAfter time.Duration
		want              error
		took              time.Duration
	}{
		"cancelled from the start": {hang: time.Second, took: time.Second},
		"cancelled during a sync":  {hang: time.Second, cancelAfter: time.Second / 2, took: time.Second},
		"a hung disk":              {time.Hour, time.Second, ErrUndecided, cancelGrace},
		"a sender that gave up":    {time.Hour, 5 * time.Second, ErrUndecided, 5 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				disk := &slowDisk{FS: vfs.NewMemory()}
				j, _ := open(t, disk, "/j", 1<<20)
				add(t, j, "first")
				disk.hang = c.hang
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				time.AfterFunc(c.cancelAfter, cancel)
				synctest.Wait()
				began, reported := time.Now(), make(chan Result, 1)
				require.Equal(t, c.want, j.Append(ctx, func(r Result) { reported <- r }, []byte("second")))
				require.Equal(t, c.took, time.Since(began).Truncate(time.Second))
				require.Equal(t, c.want != nil, (<-reported).Late)
				require.Equal(t, []string{"first", "second"}, entries(t, j, 0))
				disk.hang = 0
			})
		})
	}
}

func TestACancelledAppendThatStillQueuesIsWithdrawn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := &slowDisk{FS: vfs.NewMemory()}
		j, _ := open(t, disk, "/j", 1<<20)
		disk.hang = time.Minute
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		first := make(chan Result, 1)
		require.ErrorIs(t, j.Append(ctx, func(r Result) { first <- r }, []byte("being written")), ErrUndecided)
		require.ErrorIs(t, j.Append(ctx, func(Result) {}, []byte("queued")), ErrWithdrawn)
		require.NoError(t, (<-first).Err)
		require.Equal(t, []string{"being written"}, entries(t, j, 0))
		disk.hang = 0
	})
}

func TestOnAHungDiskAppendsLeaveInTimeAndDoNotPileUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := &slowDisk{FS: vfs.NewMemory()}
		j, _ := open(t, disk, "/j", 1<<20)
		disk.hang = time.Hour
		results := make(chan Result, 3)
		send := func(entry string) (time.Duration, error) {
			ctx, cancel := context.WithTimeout(t.Context(), 6*time.Second)
			defer cancel()
			began := time.Now()
			err := j.Append(ctx, func(r Result) { results <- r }, []byte(entry))
			return time.Since(began), err
		}
		for _, want := range []struct {
			entry string
			took  time.Duration
			err   error
		}{
			{"being written", 6 * time.Second, ErrUndecided},
			{"queued", 6 * time.Second, ErrStalled},
			{"refused", 0, ErrStalled},
		} {
			took, err := send(want.entry)
			require.ErrorIs(t, err, want.err)
			require.Equal(t, want.took, took)
		}
		require.Equal(t, []Result{{Err: ErrStalled}, {Err: ErrStalled}}, []Result{<-results, <-results})
		late := <-results
		require.Equal(t, Result{Number: j.last, Late: true}, late)

		disk.hang = 0
		add(t, j, "after")
		require.Equal(t, []string{"being written", "after"}, entries(t, j, 0))
	})
}

func TestAFullDiskRefusesAndRecovers(t *testing.T) {
	disk := &slowDisk{FS: vfs.NewMemory()}
	j, _ := open(t, disk, "/j", 1<<20)
	add(t, j, "before")
	disk.full.Store(true)
	require.ErrorIs(t, j.Append(t.Context(), ignore, []byte("refused")), syscall.ENOSPC)
	require.NoError(t, j.Close())
	j, _ = open(t, disk, "/j", 1<<20)
	require.ErrorIs(t, j.Append(t.Context(), ignore, []byte("refused too")), syscall.ENOSPC)
	disk.full.Store(false)
	add(t, j, "after")
	require.Equal(t, []string{"before", "after"}, entries(t, j, 0))
}

// FuzzOpen overwrites part of a segment and cuts it short. Whatever is read must have been written, in order.
func FuzzOpen(f *testing.F) {
	f.Add([]byte{0}, uint16(60), uint16(0))
	f.Add([]byte("LHJOURNL"), uint16(3), uint16(9))
	f.Add(make([]byte, 64), uint16(90), uint16(30))
	f.Fuzz(func(t *testing.T, noise []byte, at, cut uint16) {
		disk, all := vfs.NewMemory(), []string{"alpha", "beta", strings.Repeat("gamma", 30), "delta"}
		j, _ := open(t, disk, "/j", 1<<20)
		add(t, j, all...)
		name, data := j.path(j.active()), make([]byte, j.active().size)
		require.NoError(t, j.Close())
		file, _ := disk.Open(name)
		_, _ = file.ReadAt(data, 0)
		start := int(at) % len(data)
		data = append(append(slices.Clone(data[:start]), noise...), data[min(start+len(noise), len(data)):]...)
		data = data[:len(data)-int(cut)%len(data)]
		require.NoError(t, disk.Remove(name))
		file, _ = disk.Create(name)
		_, _ = file.Write(data)

		j, err := Open(t.Context(), Options{FS: disk, Dir: filepath.Dir(name), MaxSize: 1 << 30})
		if err != nil {
			require.True(t, start < headerSize || len(data) < headerSize, err)
			return
		}
		add(t, j, "omega")
		left := append(all, "omega")
		for _, entry := range entries(t, j, 0) {
			require.Contains(t, left, entry)
			left = left[slices.Index(left, entry)+1:]
		}
		require.Empty(t, left)
	})
}
