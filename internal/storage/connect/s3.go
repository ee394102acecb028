package connect

import (
	"context"
	"errors"
	"io"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"gocloud.dev/blob"
	_ "gocloud.dev/blob/s3blob" // s3://

	"github.com/otel-lakehouse/lakehouse/internal/foundation/retry"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
)

const (
	// abortLimit is how long a failed upload in parts may wait for its abort. A stop waits for it too.
	abortLimit = 3 * time.Second
	// conflictAttempts is how often a create is sent while S3 answers that another request is in its way.
	conflictAttempts = 5
)

// tuneS3Client replaces the client that gocloud made, since its options cannot be changed.
func tuneS3Client(client *s3.Client) {
	*client = *s3.New(client.Options(), func(o *s3.Options) {
		o.DisableLogOutputChecksumValidationSkipped = true // The answer for a range never has a checksum.
		if usual, ok := o.HTTPClient.(*awshttp.BuildableClient); ok {
			// A scan reads dozens of ranges at once. With the usual ten idle connections, most would shake hands anew.
			o.HTTPClient = usual.WithTransportOptions(func(t *http.Transport) {
				t.MaxIdleConnsPerHost = t.MaxIdleConns
			})
		}
	})
}

// startS3After makes a listing begin after its prefix and some more characters. It returns false in other clouds.
func startS3After(as func(any) bool, after string) bool {
	var request *s3.ListObjectsV2Input
	if !as(&request) {
		return false
	}
	if request.ContinuationToken == nil {
		request.StartAfter = new(aws.ToString(request.Prefix) + after)
	}
	return true
}

// isRangeRefusal reports the answers with which S3 Express turns down StartAfter, or a prefix that is no folder.
// If such an answer has another cause, the listing of the whole folder that follows will report it.
func isRangeRefusal(err error) bool {
	answer, ok := errors.AsType[*smithyhttp.ResponseError](err)
	if !ok {
		return false
	}
	return answer.HTTPStatusCode() == http.StatusBadRequest || answer.HTTPStatusCode() == http.StatusNotImplemented
}

// replaceS3Uploader swaps the uploader that gocloud made for one write, since its options cannot be changed.
func (b *bucket) replaceS3Uploader(as func(any) bool) {
	var uploader *transfermanager.Client
	if !as(&uploader) {
		return
	}
	*uploader = *transfermanager.New(conflictRetrier{b.s3}, func(o *transfermanager.Options) {
		o.PartSizeBytes = store.PartSize
		o.Concurrency = store.PartsAtOnce
		o.RequestChecksumCalculation = b.s3.Options().RequestChecksumCalculation
		// Without this the abort runs under the upload's cancelled context, and the parts stay and are billed.
		o.FailTimeout = abortLimit
	})
}

// requireS3Version makes a write depend on an object's ETag. It does nothing in other clouds.
func requireS3Version(as func(any) bool, object *blob.Attributes) {
	var request *transfermanager.UploadObjectInput
	if as(&request) {
		// S3 takes it with or without its quotes. Ceph and DigitalOcean Spaces take it only without.
		request.IfMatch = new(strings.Trim(object.ETag, `"`))
	}
}

// conflictRetrier sends an object of one part again after a conflict, from the bytes that the uploader holds.
type conflictRetrier struct{ *s3.Client }

func (c conflictRetrier) PutObject(
	ctx context.Context, in *s3.PutObjectInput, options ...func(*s3.Options),
) (out *s3.PutObjectOutput, err error) {
	body, ok := in.Body.(io.Seeker)
	if !ok {
		return c.Client.PutObject(ctx, in, options...)
	}
	err = retry.Usual(conflictAttempts, isConflict).Do(ctx, func() error {
		if _, err := body.Seek(0, io.SeekStart); err != nil {
			return err
		}
		out, err = c.Client.PutObject(ctx, in, options...)
		return err
	})
	return out, err
}

// isConflict reports whether S3 refused a create because another request for its key was under way.
func isConflict(err error) bool {
	answer, ok := errors.AsType[smithy.APIError](err)
	return ok && answer.ErrorCode() == "ConditionalRequestConflict"
}

// isMultipartConflict reports a conflict after which S3 wants a new upload, with every part sent again.
func isMultipartConflict(err error) bool {
	_, inParts := errors.AsType[transfermanager.MultipartUploadError](err)
	return inParts && isConflict(err)
}

// How stores word a refusal of checksum headers, or of the chunked encoding that carries a checksum.
var checksumRefusal = regexp.MustCompile(
	`(?i)checksum|content-?sha256|aws-chunked|trailer|STREAMING-|MissingContentLength|NotImplemented`)

// checksumAdvice names the URL option that stops the SDK from sending what the store may have refused.
// It is empty for other errors, and if that option is set already.
func (b *bucket) checksumAdvice(verb string, err error) string {
	answer, ok := errors.AsType[smithy.APIError](err)
	// BadDigest comes from a store that understood the checksum, and found the bytes damaged.
	if !ok || b.s3 == nil || answer.ErrorCode() == "BadDigest" || !checksumRefusal.MatchString(answer.Error()) {
		return ""
	}
	const advice = "; if the store refuses checksum headers, add to the URL's options "
	options := b.s3.Options()
	switch {
	case verb == "write" && options.RequestChecksumCalculation != aws.RequestChecksumCalculationWhenRequired:
		return advice + "request_checksum_calculation=when_required"
	case verb == "read" && options.ResponseChecksumValidation != aws.ResponseChecksumValidationWhenRequired:
		return advice + "response_checksum_validation=when_required"
	}
	return ""
}
