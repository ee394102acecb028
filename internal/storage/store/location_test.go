package store_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
)

func TestSpellingsOfALocation(t *testing.T) {
	home, _ := os.UserHomeDir()
	here, _ := os.Getwd()
	for given, want := range map[string]string{
		"/data/my lake/": "file:///data/my lake", "file:///data/my%20lake": "file:///data/my lake",
		" FILE://localhost/data ": "file:///data",
		"~/lake":                  "file://" + filepath.Join(home, "lake"), "./lake": "file://" + here + "/lake",
		"S3://bucket/a/b/?region=x": "s3://bucket/a/b", "gs://bucket/": "gs://bucket",
	} {
		location, err := store.Parse(given)
		require.NoError(t, err)
		require.Equal(t, want, location.String())
	}
	for given, word := range map[string]string{
		"": "empty", "ftp://x/y": "ftp", "s3://key:secret@bucket": "credentials", "s3:///x": "bucket",
	} {
		_, err := store.Parse(given)
		require.ErrorContains(t, err, word)
		require.NotContains(t, err.Error(), "secret")
	}
}
