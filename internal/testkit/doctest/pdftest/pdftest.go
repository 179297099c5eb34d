// Package pdftest shares one PDF engine among the tests of a package, and its
// compiled code among packages.
package pdftest

import (
	"sync"
	"testing"

	"github.com/toolloop/toolloop/document/pdf"
	"github.com/toolloop/toolloop/internal/testkit/doctest"
)

var shared = sync.OnceValue(func() *pdf.Engine { return pdf.New(pdf.Options{CacheDir: CacheDir()}) })

// Engine returns the shared engine.
func Engine(testing.TB) *pdf.Engine { return shared() }

// CacheDir is for a test that needs an engine of its own.
func CacheDir() string { return doctest.EngineCache() }
