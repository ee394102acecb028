package store

import (
	"errors"
	"net/http"

	_ "gocloud.dev/blob/gcsblob" // gs://
	"google.golang.org/api/googleapi"
)

// isDeniedByGCS reports a 403, which gocloud passes off as "not found".
func isDeniedByGCS(err error) bool {
	answer, ok := errors.AsType[*googleapi.Error](err)
	return ok && answer.Code == http.StatusForbidden
}
