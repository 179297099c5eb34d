package ssrf

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
)

const sniffBytes = 512

// mediaTypeSyntax is narrow because a type that matches is quoted in a refusal.
var mediaTypeSyntax = regexp.MustCompile(`^[a-z-]{1,20}/[a-z0-9.+_-]{1,100}$`)

// readBody fills in ContentType, Body and Truncated.
func (r *Response) readBody(plain io.Reader, maxBytes int64) error {
	declared := mediaType(r.Header.Get("Content-Type"))
	if declared != "" {
		r.ContentType = r.Header.Get("Content-Type")
		if !isText(declared) {
			return notText(declared)
		}
	}
	var body bytes.Buffer
	// The byte past the cap tells a body that was cut from one that just fits.
	plain = io.LimitReader(plain, maxBytes+1)
	if declared == "" {
		if _, err := body.ReadFrom(io.LimitReader(plain, sniffBytes)); err != nil {
			return err
		}
		// The sniffer calls all text UTF-8, which would overrule a page's meta tag.
		r.ContentType = mediaType(http.DetectContentType(body.Bytes()))
		if !isText(r.ContentType) {
			return notText(r.ContentType)
		}
	}
	if _, err := body.ReadFrom(plain); err != nil {
		return err
	}
	r.Truncated = int64(body.Len()) > maxBytes
	r.Body = body.Bytes()[:min(int64(body.Len()), maxBytes)]
	return nil
}

// mediaType returns the type without its parameters, which servers often get
// wrong, or "" if there is none to be read.
func mediaType(contentType string) string {
	if end := strings.IndexAny(contentType, ";, \t"); end >= 0 {
		contentType = contentType[:end]
	}
	if contentType = strings.ToLower(contentType); mediaTypeSyntax.MatchString(contentType) {
		return contentType
	}
	return ""
}

func isText(mediaType string) bool {
	kind, subtype, _ := strings.Cut(mediaType, "/")
	if kind == "text" {
		return true
	}
	if plus := strings.LastIndexByte(subtype, '+'); plus >= 0 {
		subtype = subtype[plus+1:]
	} else if kind != "application" {
		return false
	}
	switch strings.TrimPrefix(subtype, "x-") {
	case "json", "json5", "jsonl", "jsonlines", "ndjson", "json-seq", "xml", "xml-dtd", "yaml", "toml", "csv",
		"javascript", "ecmascript", "typescript", "sh", "shellscript", "python", "sql", "graphql",
		"markdown", "tex", "latex", "bibtex":
		return true
	}
	return false
}

func notText(mediaType string) error {
	return permanent(fmt.Sprintf("content type %s is not text, so it was not read", mediaType), nil)
}
