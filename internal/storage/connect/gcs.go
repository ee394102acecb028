package connect

import (
	"errors"
	"net/http"

	"cloud.google.com/go/storage"
	"gocloud.dev/blob"
	_ "gocloud.dev/blob/gcsblob" // gs://
	"google.golang.org/api/googleapi"
)

// isDeniedByGCS reports a 403, which gocloud passes off as "not found".
func isDeniedByGCS(err error) bool {
	answer, ok := errors.AsType[*googleapi.Error](err)
	return ok && answer.Code == http.StatusForbidden
}

// startGCSAfter makes a listing begin at its prefix and some more characters. It returns false in other clouds.
func startGCSAfter(as func(any) bool, after string) bool {
	var query *storage.Query
	if !as(&query) {
		return false
	}
	query.StartOffset = query.Prefix + after
	return true
}

// requireGCSVersion makes a write depend on an object's generation. It does nothing in other clouds.
func requireGCSVersion(as func(any) bool, object *blob.Attributes) {
	var handle **storage.ObjectHandle
	var attributes storage.ObjectAttrs
	if as(&handle) && object.As(&attributes) {
		*handle = (*handle).If(storage.Conditions{GenerationMatch: attributes.Generation})
	}
}
