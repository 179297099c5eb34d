package s3

import (
	"context"
	"errors"
	"io"
	"iter"
	"net/url"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"

	"github.com/toolloop/toolloop/store"
)

// bucket is a store.Backend.
type bucket struct {
	client *s3.Client
	name   string
	prefix string // empty, or ending in a slash
}

func (b bucket) String() string { return strings.TrimSuffix("s3://"+b.name+"/"+b.prefix, "/") }

func (b bucket) key(key string) *string { return aws.String(b.prefix + key) }

// Prepare refuses a bucket that does not exist, which some services would make
// on the first write.
func (b bucket) Prepare(ctx context.Context) error {
	_, err := b.client.ListObjectsV2(ctx, &s3.ListObjectsV2Input{Bucket: &b.name, Prefix: &b.prefix, MaxKeys: aws.Int32(1)})
	return err
}

func (b bucket) Put(ctx context.Context, key string, content *io.SectionReader) error {
	_, err := b.client.PutObject(ctx, &s3.PutObjectInput{Bucket: &b.name, Key: b.key(key), Body: content})
	return err
}

func (b bucket) Claim(ctx context.Context, key string) (bool, error) {
	_, err := b.client.PutObject(ctx, &s3.PutObjectInput{Bucket: &b.name, Key: b.key(key), IfNoneMatch: aws.String("*")})
	if hasCode(err, "PreconditionFailed", "ConditionalRequestConflict") {
		return false, nil
	}
	return err == nil, err
}

func (b bucket) Get(ctx context.Context, key string) (io.ReadCloser, error) {
	out, err := b.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &b.name, Key: b.key(key)})
	if err != nil {
		return nil, missing(err)
	}
	return out.Body, nil
}

func (b bucket) Stat(ctx context.Context, key string) (store.Object, error) {
	out, err := b.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &b.name, Key: b.key(key)})
	if err != nil {
		return store.Object{}, missing(err)
	}
	return store.Object{Key: key, Size: aws.ToInt64(out.ContentLength), Modified: aws.ToTime(out.LastModified)}, nil
}

// Renew copies the object onto itself, which is S3's only way to set its time.
func (b bucket) Renew(ctx context.Context, key string) error {
	// Services differ in how they refuse to copy what is not there.
	if _, err := b.Stat(ctx, key); err != nil {
		return err
	}
	source := strings.ReplaceAll((&url.URL{Path: b.name + "/" + b.prefix + key}).EscapedPath(), "+", "%2B")
	_, err := b.client.CopyObject(ctx, &s3.CopyObjectInput{
		Bucket: &b.name, Key: b.key(key), CopySource: &source, MetadataDirective: types.MetadataDirectiveReplace,
	})
	return missing(err)
}

func (b bucket) List(ctx context.Context, folder string) iter.Seq2[store.Object, error] {
	return func(yield func(store.Object, error) bool) {
		pages := s3.NewListObjectsV2Paginator(b.client, &s3.ListObjectsV2Input{Bucket: &b.name, Prefix: b.key(folder + "/")})
		for pages.HasMorePages() {
			page, err := pages.NextPage(ctx)
			if err != nil {
				yield(store.Object{}, err)
				return
			}
			for _, o := range page.Contents {
				key := strings.TrimPrefix(aws.ToString(o.Key), b.prefix)
				if !yield(store.Object{Key: key, Size: aws.ToInt64(o.Size), Modified: aws.ToTime(o.LastModified)}, nil) {
					return
				}
			}
		}
	}
}

func (b bucket) Delete(ctx context.Context, key string) error {
	_, err := b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.name, Key: b.key(key)})
	if hasCode(err, "NoSuchKey") {
		return nil
	}
	return err
}

func missing(err error) error {
	if hasCode(err, "NoSuchKey", "NotFound") {
		return store.ErrMissing
	}
	return err
}

func hasCode(err error, codes ...string) bool {
	refusal, ok := errors.AsType[smithy.APIError](err)
	return ok && slices.Contains(codes, refusal.ErrorCode())
}
