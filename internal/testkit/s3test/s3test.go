// Package s3test runs SeaweedFS, a real S3 server, on loopback for a test.
package s3test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/need"
	"github.com/toolloop/toolloop/internal/testkit/rig"
	"github.com/toolloop/toolloop/store"
	"github.com/toolloop/toolloop/store/s3"
)

// Bucket is the one bucket that a new server has.
const Bucket = "toolloop"

const (
	accessKey, secretKey, region = "test-key", "test-secret", "us-east-1"

	identities = `{"identities": [{"name": "test", "actions": ["Admin", "Read", "Write", "List"],
		"credentials": [{"accessKey": "` + accessKey + `", "secretKey": "` + secretKey + `"}]}]}`
)

// Server is an S3 service that checks signatures.
type Server struct {
	URL      string // s3://bucket/prefix, where no store has been made yet
	Endpoint string

	args    []string
	dir     string
	process *rig.Process
}

// Start runs a server until the test ends. It takes a few seconds, and SeaweedFS
// may hold up a write until 15 seconds after its start.
func Start(tb testing.TB) *Server {
	tb.Helper()
	s := &Server{URL: "s3://" + Bucket + "/store", dir: tb.TempDir()}
	require.NoError(tb, os.WriteFile(filepath.Join(s.dir, "s3.json"), []byte(identities), 0o600))
	s.args = []string{
		need.Program(tb, "weed"), "-logtostderr", "server", "-dir=" + s.dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1",
		"-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=256", "-volume.max=64", "-volume.minFreeSpace=0",
		"-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", "-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock",
	}
	var held []net.Listener // until all are chosen, so that no two are the same
	for _, flag := range []string{"s3.port", "s3.port.grpc", "master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc"} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(tb, err)
		held = append(held, listener)
		s.args = append(s.args, fmt.Sprintf("-%s=%d", flag, listener.Addr().(*net.TCPAddr).Port))
	}
	s.Endpoint = "http://" + held[0].Addr().String()
	for _, listener := range held {
		require.NoError(tb, listener.Close())
	}
	s.Restart(tb)
	return s
}

// Stop kills the server, and keeps its data.
func (s *Server) Stop() { s.process.Kill() }

// Restart starts a stopped server on the same ports and data, and waits until it takes a write.
func (s *Server) Restart(tb testing.TB) {
	tb.Helper()
	cmd := exec.Command(s.args[0], s.args[1:]...)
	cmd.Dir, cmd.Env = s.dir, []string{"HOME=" + s.dir, "TMPDIR=" + s.dir}
	s.process = rig.Start(tb, cmd)
	client := s.Client()
	require.EventuallyWithT(tb, func(t *assert.CollectT) {
		// This fails if the bucket exists. If it fails otherwise, so does the write.
		_, _ = client.CreateBucket(tb.Context(), &awss3.CreateBucketInput{Bucket: aws.String(Bucket)})
		// Small objects are kept by the filer, and would not show that a volume is ready.
		_, err := client.PutObject(tb.Context(), &awss3.PutObjectInput{Bucket: aws.String(Bucket), Key: aws.String("ready"), Body: strings.NewReader(strings.Repeat(".", 1<<20))})
		assert.NoError(t, err)
	}, rig.Patience, 100*time.Millisecond)
}

// Env returns the variables with which a program reaches this server and nothing else.
func (s *Server) Env() []string {
	return []string{
		"AWS_ENDPOINT_URL=" + s.Endpoint, "AWS_ENDPOINT_URL_S3=" + s.Endpoint, "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS=false", "AWS_REGION=" + region,
		"AWS_ACCESS_KEY_ID=" + accessKey, "AWS_SECRET_ACCESS_KEY=" + secretKey, "AWS_SESSION_TOKEN=", "AWS_PROFILE=",
		"AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull, "AWS_EC2_METADATA_DISABLED=true",
	}
}

// Client returns a plain client, for looking behind a store's back.
func (s *Server) Client() *awss3.Client {
	return awss3.New(awss3.Options{
		BaseEndpoint: &s.Endpoint, UsePathStyle: true, Region: region, RetryMaxAttempts: 1,
		Credentials: credentials.NewStaticCredentialsProvider(accessKey, secretKey, ""),
	})
}

// Open returns the store at url on this server, which it does not make.
// Requests are not retried.
func (s *Server) Open(tb testing.TB, url string) *store.Store {
	tb.Helper()
	files, err := s3.Open(tb.Context(), url,
		config.WithBaseEndpoint(s.Endpoint), config.WithRegion(region), config.WithRetryMaxAttempts(1),
		config.WithCredentialsProvider(credentials.NewStaticCredentialsProvider(accessKey, secretKey, "")),
		config.WithEC2IMDSClientEnableState(imds.ClientDisabled))
	require.NoError(tb, err)
	return files
}

// Store returns the store at s.URL, and makes it if need be.
func (s *Server) Store(tb testing.TB) *store.Store {
	tb.Helper()
	files := s.Open(tb, s.URL)
	require.NoError(tb, files.Init(tb.Context()))
	return files
}
