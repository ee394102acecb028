package store

import (
	"fmt"
	"net/url"
	"regexp"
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

// The parts are the container, the account and the cloud's domain.
var azureAuthority = regexp.MustCompile(`^([^@:]+)@([a-z0-9]+)\.(?:dfs|blob)\.([a-z0-9.]+)$`)

// withAzureAccount turns a location in Hadoop's form, container@account.dfs.core.windows.net, into an azblob one.
func (l Location) withAzureAccount() (Location, error) {
	parts := azureAuthority.FindStringSubmatch(strings.ToLower(l.bucket))
	if parts == nil {
		return Location{}, fmt.Errorf("%s:// must be followed by CONTAINER@ACCOUNT.dfs.core.windows.net; "+
			"credentials come from the environment", l.scheme)
	}
	name, account, domain := parts[1], parts[2], parts[3]
	options, err := url.ParseQuery(l.options)
	if err != nil {
		return Location{}, fmt.Errorf("the options of a %s:// URL must be NAME=VALUE, joined by &", l.scheme)
	}
	if other := options.Get("storage_account"); other != "" && other != account {
		return Location{}, fmt.Errorf("the URL names the accounts %s and %s; remove storage_account", account, other)
	}
	options.Set("storage_account", account)
	if !options.Has("domain") {
		options.Set("domain", "blob."+domain)
	}
	return Location{
		scheme: "azblob", bucket: name, prefix: l.prefix, options: options.Encode(),
		azureHost: account + ".dfs." + domain,
	}, nil
}
