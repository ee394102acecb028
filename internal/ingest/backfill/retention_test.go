package backfill_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/ingest/backfill"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table/laketable"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
)

const day = 24 * time.Hour

// agedMessage has a log for each age in days, whose body is the message's name, its place and the age.
func agedMessage(name string, ages ...int) (text string, ageOf map[string]int) {
	var logs []string
	ageOf = map[string]int{}
	for i, age := range ages {
		body, moment := fmt.Sprint(name, "/", i, "/", age), time.Now().Add(-time.Duration(age)*day-time.Hour)
		logs = append(logs, fmt.Sprintf(`{"timeUnixNano":"%d","body":{"stringValue":%q}}`, moment.UnixNano(), body))
		ageOf[body] = age
	}
	return `{"resourceLogs":[{"scopeLogs":[{"logRecords":[` + strings.Join(logs, ",") + "]}]}]}\n", ageOf
}

func TestRecordsOlderThanTheRetentionAreLeftForALaterImport(t *testing.T) {
	old, _ := agedMessage("old", 40, 50)
	mixed, _ := agedMessage("mixed", 40, 1)
	root, files := tabletest.Memory(), []backfill.File{fileOf("f", old+mixed)}
	var told []string
	importer := newImporter(t, root, "delta", 30*day)
	importer.Expiring = func(name string, retention time.Duration) {
		refs, _ := laketable.List(t.Context(), root)
		told = append(told, fmt.Sprint(name, " ", retention, " ", len(refs)))
	}
	outcomes, err := importer.Run(t.Context(), files)
	require.NoError(t, err)
	require.Equal(t, backfill.Outcome{Stored: 1, Expired: 1, ExpiredRecords: 3}, outcomes[0])
	require.Equal(t, "logs 720h0m0s 0", told[0], "it is said before anything is stored")
	require.Equal(t, []string{"mixed/1/1"}, bodies(t, root))

	importer = newImporter(t, root, "delta", 30*day)
	importer.IgnoreRetention = true
	outcomes, err = importer.Run(t.Context(), files)
	require.NoError(t, err)
	require.Equal(t, backfill.Outcome{Stored: 2}, outcomes[0])
	require.ElementsMatch(t, []string{"old/0/40", "old/1/50", "mixed/0/40", "mixed/1/1"}, bodies(t, root))
}

// Each import takes the starts of some files with some retention, and may have another cut in before its commit.
func TestImportsWithAnyRetentionsStoreEachRecordOnce(t *testing.T) {
	for seed := range uint64(160) {
		rng, format := rand.New(rand.NewPCG(seed, 0)), []string{"delta", "hive"}[seed%2]
		var texts [2][5]string
		var ages [2][5]map[string]int
		for file := range texts {
			for i := range texts[file] {
				texts[file][i], ages[file][i] = agedMessage(fmt.Sprint(file, i), rng.IntN(4), rng.IntN(4))
			}
		}
		root, wanted := tabletest.Memory(), map[string]bool{}
		importSome := func(into store.Store) error {
			var files []backfill.File
			days := rng.IntN(4) // Zero keeps everything.
			for range 1 + rng.IntN(3) {
				file, length := rng.IntN(2), 1+rng.IntN(5)
				files = append(files, fileOf("f", strings.Join(texts[file][:length], "")))
				for _, ageOf := range ages[file][:length] {
					for body, age := range ageOf {
						wanted[body] = wanted[body] || days == 0 || age < days
					}
				}
			}
			_, err := newImporter(t, into, format, time.Duration(days)*day).Run(t.Context(), files)
			return err
		}
		for range 4 {
			cutsIn := rng.IntN(2) == 0
			require.NoError(t, importSome(&interrupted{root, func() error {
				if !cutsIn {
					return nil
				}
				cutsIn = false
				return importSome(root)
			}}))
			var want []string
			for body, isWanted := range wanted {
				if isWanted {
					want = append(want, body)
				}
			}
			if len(want) > 0 {
				require.ElementsMatch(t, want, bodies(t, root), "seed %d", seed)
			}
		}
	}
}
