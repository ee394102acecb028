package store

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
)

// Location is a parsed path or URL.
type Location struct {
	// Dir is the absolute path of a folder on the disk, or empty for a bucket.
	Dir string

	scheme, bucket, prefix, options string
	// azureHost is set if the URL named its Azure account, as in account.dfs.core.windows.net.
	azureHost string
}

const spellings = "a path, or a file://, s3://, s3a://, gs://, azblob://, abfss:// or wasbs:// URL"

// mistypedURL matches the start of a path that nobody means as a folder on the disk.
// One letter and a colon is a drive.
var mistypedURL = regexp.MustCompile(
	`(?i)^(?:[a-z][a-z0-9]+:[/\\]|(?:arn|s3[an]?|gc?s|azblob|abfss?|wasbs?|file|https?)(?::|;/|//))`)

// Parse reads a path, or a file, s3, gs or azblob URL. It also takes Hadoop's spellings:
// s3a for S3, and abfs, abfss, wasb and wasbs for Azure.
func Parse(text string) (Location, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return Location{}, errors.New("is empty; give " + spellings)
	}
	scheme, rest, isURL := strings.Cut(text, "://")
	if start := mistypedURL.FindString(text); !isURL && start != "" {
		return Location{}, fmt.Errorf("begins with %q, which looks like a mistyped URL; "+
			"a scheme is followed by ://, and a folder of that name needs ./ before it", start)
	}
	if !isURL {
		return parsePath(text)
	}
	scheme = strings.ToLower(scheme)
	switch scheme {
	case "file":
		rest = Unescape(rest)
		if strings.HasPrefix(rest, "localhost/") {
			rest = strings.TrimPrefix(rest, "localhost")
		}
		if filepath.VolumeName(strings.TrimPrefix(rest, "/")) != "" {
			rest = strings.TrimPrefix(rest, "/")
		}
		return parsePath(rest)
	case "s3", "s3a", "gs", "azblob":
		l := splitBucketURL(strings.Replace(scheme, "s3a", "s3", 1), rest)
		if l.bucket == "" || strings.ContainsAny(l.bucket, "@:") {
			return Location{}, fmt.Errorf(
				"%s:// must be followed by a bucket's name; credentials come from the environment", scheme)
		}
		return l, nil
	case "abfs", "abfss", "wasb", "wasbs":
		return splitBucketURL(scheme, rest).withAzureAccount()
	}
	return Location{}, fmt.Errorf("unknown scheme %q; give %s", scheme, spellings)
}

func splitBucketURL(scheme, rest string) Location {
	rest, options, _ := strings.Cut(rest, "?")
	bucket, prefix, _ := strings.Cut(rest, "/")
	return Location{scheme: scheme, bucket: bucket, prefix: strings.Trim(Unescape(prefix), "/"), options: options}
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

// Unescape decodes a URL's path. It leaves the path as it is if it has a % that is no escape.
func Unescape(path string) string {
	if decoded, err := url.PathUnescape(path); err == nil {
		return decoded
	}
	return path
}

func parsePath(path string) (Location, error) {
	if path == "~" || strings.HasPrefix(path, "~/") {
		home, err := os.UserHomeDir()
		if err != nil {
			return Location{}, err
		}
		path = home + path[1:]
	}
	dir, err := filepath.Abs(path)
	return Location{Dir: dir}, err
}

// String gives the absolute URL, without options or a trailing slash.
func (l Location) String() string {
	if l.Dir != "" {
		return Local(vfs.OS, l.Dir).URL("")
	}
	if l.azureHost != "" {
		// Keep the account: containers of one name in two accounts are two places.
		return strings.TrimSuffix("abfss://"+l.bucket+"@"+l.azureHost+"/"+l.prefix, "/")
	}
	return strings.TrimSuffix(l.scheme+"://"+l.bucket+"/"+l.prefix, "/")
}

// AzureAccount returns the storage account that an Azure URL names, or else the environment does.
func (l Location) AzureAccount() string {
	options, _ := url.ParseQuery(l.options) // Opening reports what is wrong with them.
	return cmp.Or(options.Get("storage_account"), os.Getenv("AZURE_STORAGE_ACCOUNT"))
}

// WithAzureAccount spells an azblob:// URL as other engines do, with its account. It leaves other URLs as they are.
func WithAzureAccount(url, account string) string {
	rest, isAzure := strings.CutPrefix(url, "azblob://")
	if !isAzure {
		return url
	}
	container, prefix, _ := strings.Cut(rest, "/")
	return "abfss://" + container + "@" + account + ".dfs.core.windows.net/" + prefix
}

// CutName splits the location before its last element.
func (l Location) CutName() (parent Location, name string) {
	if l.Dir != "" {
		l.Dir, name = filepath.Dir(l.Dir), filepath.Base(l.Dir)
		return l, name
	}
	folder, name := path.Split(l.prefix)
	l.prefix = strings.TrimSuffix(folder, "/")
	return l, name
}

// CutPattern splits the location before its first element with a wildcard.
// The pattern is empty if there is none.
func (l Location) CutPattern() (base Location, pattern []string) {
	elements := strings.Split(filepath.ToSlash(l.Dir)+l.prefix, "/")
	at := slices.IndexFunc(elements, func(element string) bool { return strings.Contains(element, "*") })
	if at < 0 {
		return l, nil
	}
	head := strings.Join(elements[:at], "/")
	if l.Dir != "" {
		l.Dir = filepath.Clean(head + "/")
	} else {
		l.prefix = head
	}
	return l, elements[at:]
}

// Bucket returns the URL of a location's bucket, with its options, and the folder in that.
func (l Location) Bucket() (url, folder string) {
	return l.scheme + "://" + l.bucket + "?" + l.options, l.prefix
}
