package iceberg

import (
	"errors"
	"os"
	"strings"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
)

// newLocation returns the table's folder as Iceberg engines spell it. Every path in a mirror begins with it.
func (m *Mirror) newLocation() (string, error) {
	url := m.url()
	if strings.HasPrefix(url, "azblob://") && m.AzureAccount == "" {
		return "", errors.New("an Iceberg mirror needs the name of the Azure account; " +
			"give the lake as an abfss:// URL, or set AZURE_STORAGE_ACCOUNT")
	}
	return store.WithAzureAccount(url, m.AzureAccount), nil
}

func (m *Mirror) url() string { return strings.TrimSuffix(m.folder.URL(""), "/") }

// keyOf returns the key in the table's folder that a URL of the mirror names. The mirror must exist.
func (m *Mirror) keyOf(url string) string { return strings.TrimPrefix(url, m.head.Location()+"/") }

// isAt reports whether a mirror's location is the table's folder, however that was named this time.
func (m *Mirror) isAt(location string) bool {
	_, host, _ := strings.Cut(location, "@")
	account, _, _ := strings.Cut(host, ".")
	if location == store.WithAzureAccount(m.url(), account) {
		return true
	}
	path, onDisk := m.folder.LocalPath("")
	if !onDisk {
		return false
	}
	ours, ourErr := os.Stat(path)
	theirs, theirErr := os.Stat(strings.TrimPrefix(location, "file://"))
	return ourErr == nil && theirErr == nil && os.SameFile(ours, theirs)
}
