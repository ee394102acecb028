package connect

import (
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"
	azureblob "github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"gocloud.dev/blob"
	_ "gocloud.dev/blob/azureblob" // azblob://
)

// An account with a hierarchical namespace shows each folder as an empty blob with this key in its metadata.
// Hadoop's wasb driver makes the same blobs in other accounts.
const azureFolderKey = "hdi_isfolder"

// listAzureMetadata asks Azure to list each blob with its metadata, which tells a folder from an empty object.
func listAzureMetadata(as func(any) bool) error {
	var options *container.ListBlobsHierarchyOptions
	if as(&options) {
		options.Include.Metadata = true
	}
	return nil
}

func isAzureFolder(listed *blob.ListObject) bool {
	var item container.BlobItem
	if listed.Size > 0 || !listed.As(&item) {
		return false
	}
	for key, value := range item.Metadata {
		if strings.EqualFold(key, azureFolderKey) && value != nil {
			return strings.EqualFold(*value, "true")
		}
	}
	return false
}

// requireAzureVersion makes a write depend on a blob's ETag. It does nothing in other clouds.
func requireAzureVersion(as func(any) bool, object *blob.Attributes) {
	var options *azblob.UploadStreamOptions
	if as(&options) {
		options.AccessConditions = &azblob.AccessConditions{
			ModifiedAccessConditions: &azureblob.ModifiedAccessConditions{IfMatch: new(azcore.ETag(object.ETag))},
		}
	}
}
