package docker

import (
	"cmp"
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/docker/docker/client"
	"github.com/docker/go-connections/tlsconfig"
)

// endpoint is where an engine listens, and how to prove who is who.
type endpoint struct {
	host       string
	certDir    string // holds ca.pem, cert.pem and key.pem; empty for no TLS
	skipVerify bool
}

// findEndpoint follows the docker command, whose contexts the client library
// knows nothing of.
func findEndpoint(getenv func(string) string) (endpoint, error) {
	configDir := getenv("DOCKER_CONFIG")
	if home := cmp.Or(getenv("HOME"), getenv("USERPROFILE")); configDir == "" && home != "" {
		configDir = filepath.Join(home, ".docker")
	}
	if host := getenv("DOCKER_HOST"); host != "" {
		e := endpoint{host: host}
		if !strings.Contains(host, "://") {
			e.host = "tcp://" + host
		}
		verify := getenv("DOCKER_TLS_VERIFY") != ""
		if strings.HasPrefix(e.host, "tcp://") && (verify || getenv("DOCKER_TLS") != "") {
			e.certDir, e.skipVerify = cmp.Or(getenv("DOCKER_CERT_PATH"), configDir, "."), !verify
		}
		return e, nil
	}

	config := struct{ CurrentContext string }{getenv("DOCKER_CONTEXT")}
	if config.CurrentContext == "" && configDir != "" {
		if err := readJSON(filepath.Join(configDir, "config.json"), &config); err != nil && !os.IsNotExist(err) {
			return endpoint{}, err
		}
	}
	if config.CurrentContext == "" || config.CurrentContext == "default" {
		return endpoint{host: client.DefaultDockerHost}, nil
	}
	return contextEndpoint(configDir, config.CurrentContext)
}

func contextEndpoint(configDir, name string) (endpoint, error) {
	sum := sha256.Sum256([]byte(name))
	id := hex.EncodeToString(sum[:])
	var meta struct {
		Endpoints struct {
			Docker struct {
				Host          string
				SkipTLSVerify bool
			}
		}
	}
	if err := readJSON(filepath.Join(configDir, "contexts", "meta", id, "meta.json"), &meta); err != nil {
		return endpoint{}, fmt.Errorf("the Docker context %q cannot be read; choose another with `docker context use`: %w", name, err)
	}
	e := endpoint{host: meta.Endpoints.Docker.Host, skipVerify: meta.Endpoints.Docker.SkipTLSVerify}
	if dir := filepath.Join(configDir, "contexts", "tls", id, "docker"); e.skipVerify || ifExists(dir) != "" {
		e.certDir = dir
	}
	return e, nil
}

func readJSON[T any](path string, into *T) error {
	data, err := os.ReadFile(path)
	text := strings.TrimSpace(strings.TrimPrefix(string(data), "\uFEFF"))
	if err != nil || text == "" {
		return err
	}
	if err := json.Unmarshal([]byte(text), into); err != nil {
		return fmt.Errorf("%s is not valid JSON: %w", path, err)
	}
	return nil
}

func (e endpoint) tlsConfig() (*tls.Config, error) {
	if e.certDir == "" {
		return nil, nil
	}
	config, err := tlsconfig.Client(tlsconfig.Options{
		CAFile:             ifExists(filepath.Join(e.certDir, "ca.pem")),
		CertFile:           ifExists(filepath.Join(e.certDir, "cert.pem")),
		KeyFile:            ifExists(filepath.Join(e.certDir, "key.pem")),
		InsecureSkipVerify: e.skipVerify,
		ExclusiveRootPools: true,
	})
	if err != nil {
		return nil, fmt.Errorf("the Docker certificates in %s cannot be used: %w", e.certDir, err)
	}
	return config, nil
}

func ifExists(path string) string {
	if _, err := os.Stat(path); err != nil {
		return ""
	}
	return path
}
