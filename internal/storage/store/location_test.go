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
		"s3a://bucket/a?region=x":                        "s3://bucket/a",
		"abfss://lake@shop.dfs.core.windows.net/a/b/":    "abfss://lake@shop.dfs.core.windows.net/a/b",
		"ABFS://lake@Shop.dfs.core.windows.net":          "abfss://lake@shop.dfs.core.windows.net",
		"wasbs://lake@shop.blob.core.chinacloudapi.cn/A": "abfss://lake@shop.dfs.core.chinacloudapi.cn/A",
	} {
		location, err := store.Parse(given)
		require.NoError(t, err)
		require.Equal(t, want, location.String())
	}
	for given, word := range map[string]string{
		"": "empty", "ftp://x/y": "ftp", "s3://key:secret@bucket": "credentials", "s3:///x": "bucket",
		"abfss://lake/x": "CONTAINER@ACCOUNT", "abfss://lake:secret@shop.dfs.core.windows.net": "credentials",
		"abfss://lake@shop.dfs.core.windows.net?storage_account=other": "accounts shop and other",
	} {
		_, err := store.Parse(given)
		require.ErrorContains(t, err, word)
		require.NotContains(t, err.Error(), "secret")
	}
}

func TestTheAzureAccountOfAURLWinsOverTheEnvironment(t *testing.T) {
	t.Setenv("AZURE_STORAGE_ACCOUNT", "usual")
	for given, want := range map[string]string{
		"azblob://lake":                          "usual",
		"azblob://lake?storage_account=shop":     "shop",
		"abfss://lake@shop.dfs.core.windows.net": "shop",
	} {
		location, err := store.Parse(given)
		require.NoError(t, err)
		require.Equal(t, want, location.AzureAccount())
	}
}

func TestAMistypedURLIsNoFolder(t *testing.T) {
	for _, given := range []string{
		"s3:/bucket", "s3//bucket", "s3:bucket", `S3:\\bucket`, "s3;//bucket", "gs:/bucket", "azblob//lake",
		"abfss:/lake@shop.dfs.core.windows.net", "file:/data", "minio:/bucket", "arn:aws:s3:::bucket",
	} {
		_, err := store.Parse(given)
		require.ErrorContains(t, err, "mistyped URL", given)
	}
	for _, given := range []string{"./s3:/bucket", "/s3//bucket", "s3/lake", "s3-copy", "lake//logs", "lake-12:30"} {
		location, err := store.Parse(given)
		require.NoError(t, err)
		require.NotEmpty(t, location.Dir, given)
	}
}
