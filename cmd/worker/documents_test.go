package main

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolloop/toolloop/internal/testkit/doctest"
)

func TestTheToolsReadPDFs(t *testing.T) {
	s := newSite(t, siteOptions{})
	page, policy := s.serve(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(doctest.PDF("Fetched quince")) })
	s.configure("limits: {tool_memory_mb: 64}\ntools: {files: {root: .}, http_fetch: {%s}}", policy)
	s.write("report", string(doctest.PDF("Saved medlar")))
	s.worker()
	results := s.results(s.start(fetch("http_fetch", page), readFile("report")))
	assert.Contains(t, results[0], "Fetched quince")
	assert.Contains(t, results[1], "Saved medlar")
	assert.NotContains(t, results[0]+results[1], "%PDF")
}
