package delta

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
)

// Action is one line of a log entry, or one row of a checkpoint.
// Kinds and fields that are not named here are passed over.
type Action struct {
	Txn            *Txn            `json:"txn,omitempty"`
	Add            *Add            `json:"add,omitempty"`
	Remove         *Remove         `json:"remove,omitempty"`
	Metadata       *Metadata       `json:"metaData,omitempty"`
	Protocol       *Protocol       `json:"protocol,omitempty"`
	DomainMetadata *DomainMetadata `json:"domainMetadata,omitempty"`
}

// Txn records how far an application has written.
type Txn struct {
	AppID       string `json:"appId"`
	Version     int64  `json:"version"`
	LastUpdated *int64 `json:"lastUpdated,omitempty"`
}

// Add makes a data file part of the table.
type Add struct {
	Path                    string             `json:"path"`
	PartitionValues         map[string]*string `json:"partitionValues"`
	Size                    int64              `json:"size"`
	ModificationTime        int64              `json:"modificationTime"`
	DataChange              bool               `json:"dataChange"`
	Stats                   string             `json:"stats,omitempty"`
	Tags                    map[string]*string `json:"tags,omitempty"`
	DeletionVector          *DeletionVector    `json:"deletionVector,omitempty"`
	BaseRowID               *int64             `json:"baseRowId,omitempty"`
	DefaultRowCommitVersion *int64             `json:"defaultRowCommitVersion,omitempty"`
	ClusteringProvider      string             `json:"clusteringProvider,omitempty"`
}

// Remove takes a data file out of the table.
type Remove struct {
	Path                    string             `json:"path"`
	DeletionTimestamp       *int64             `json:"deletionTimestamp,omitempty"`
	DataChange              bool               `json:"dataChange"`
	ExtendedFileMetadata    *bool              `json:"extendedFileMetadata,omitempty"`
	PartitionValues         map[string]*string `json:"partitionValues,omitempty"`
	Size                    *int64             `json:"size,omitempty"`
	DeletionVector          *DeletionVector    `json:"deletionVector,omitempty"`
	BaseRowID               *int64             `json:"baseRowId,omitempty"`
	DefaultRowCommitVersion *int64             `json:"defaultRowCommitVersion,omitempty"`
}

// Metadata holds the schema and the table's properties.
type Metadata struct {
	ID               string            `json:"id"`
	Name             string            `json:"name,omitempty"`
	Description      string            `json:"description,omitempty"`
	Format           Format            `json:"format"`
	SchemaString     string            `json:"schemaString"`
	PartitionColumns []string          `json:"partitionColumns"`
	Configuration    map[string]string `json:"configuration"`
	CreatedTime      *int64            `json:"createdTime,omitempty"`
}

// Format names the data files' format.
type Format struct {
	Provider string            `json:"provider"`
	Options  map[string]string `json:"options"`
}

// Protocol says what readers and writers must understand.
type Protocol struct {
	MinReaderVersion int32    `json:"minReaderVersion"`
	MinWriterVersion int32    `json:"minWriterVersion"`
	ReaderFeatures   []string `json:"readerFeatures,omitzero"`
	WriterFeatures   []string `json:"writerFeatures,omitzero"`
}

// DomainMetadata is another engine's state, which checkpoints must keep.
type DomainMetadata struct {
	Domain        string `json:"domain"`
	Configuration string `json:"configuration"`
	Removed       bool   `json:"removed"`
}

// Sidecar names a part of a V2 checkpoint.
type Sidecar struct {
	Path             string `json:"path"`
	SizeInBytes      int64  `json:"sizeInBytes"`
	ModificationTime int64  `json:"modificationTime"`
}

// EncodePath turns a file's key into a path for an action.
func EncodePath(key string) string { return (&url.URL{Path: key}).EscapedPath() }

// Key returns the file's key in the table's store. It fails for a file elsewhere.
func (a *Add) Key(tableURL string) (string, error) {
	key, inside := store.Unescape(a.Path), true
	if strings.HasPrefix(key, "/") {
		key = "file:" + key
	}
	if strings.Contains(key, ":/") {
		key, inside = strings.CutPrefix(withoutScheme(key), withoutScheme(tableURL)+"/")
	}
	if !inside || strings.Contains("/"+key+"/", "/../") {
		return "", fmt.Errorf("the file %s lies outside the table's folder", store.Unescape(a.Path))
	}
	return key, nil
}

func withoutScheme(location string) string {
	_, rest, _ := strings.Cut(location, ":")
	return strings.TrimLeft(rest, "/")
}

// Tag returns a tag, or "".
func (a *Add) Tag(name string) string { return *cmp.Or(a.Tags[name], new("")) }
