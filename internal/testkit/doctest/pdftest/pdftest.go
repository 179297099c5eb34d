// Package pdftest shares one PDF engine among the tests of a package, and its
// compiled code among packages.
package pdftest

import (
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/toolloop/toolloop/document/pdf"
)

var shared = sync.OnceValue(func() *pdf.Engine { return pdf.New(pdf.Options{CacheDir: CacheDir()}) })

// Engine returns the shared engine.
func Engine(testing.TB) *pdf.Engine { return shared() }

// CacheDir is for a test that needs an engine of its own. It is empty if the
// user has no cache directory.
func CacheDir() string {
	dir, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "toolloop-test", "wazero")
}
