package pagetext

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCharsets(t *testing.T) {
	longStyle := "<style>" + strings.Repeat("p{}", 200_000) + "</style>"
	tests := []struct{ name, contentType, body, want string }{
		{"header", "text/plain; charset=gbk", "\xd6\xd0\xce\xc4", "中文"},
		{"malformed header", `TEXT/HTML;; Charset="GBK"; charset=gbk`, "<p>\xd6\xd0", "中"},
		{"meta", "text/html", "<meta charset=shift_jis>\x93\xfa\x96\x7b", "日本"},
		{"http-equiv", "text/html", `<meta http-equiv=Content-Type content="text/html; charset=koi8-r">` + "\xc4\xc1", "да"},
		{"late meta", "text/html", longStyle + "<meta charset=shift_jis>\x93\xfa", "日"},
		{"meta in a comment", "text/html", "<!-- <meta charset=koi8-r> -->caf\xe9 noir", "café noir"},
		{"meta in plain text", "text/plain", "<meta charset=koi8-r>\xe9.", "<meta charset=koi8-r>é."},
		{"meta that claims UTF-16", "text/html", "<meta charset=utf-16>é", "é"},
		{"header over meta", "text/html; charset=gbk", "<meta charset=shift_jis>\xd6\xd0", "中"},
		{"unknown label", "text/html; charset=none", "<meta charset=gbk>\xd6\xd0", "中"},
		{"label that browsers refuse", "text/plain; charset=iso-2022-kr", "text", "text"},
		{"mark over header", "text/plain; charset=gbk", "\xef\xbb\xbf中", "中"},
		{"UTF-16LE mark", "", "\xff\xfe<\x00p\x00>\x00\xe9\x00", "é"},
		{"UTF-16BE mark", "text/plain", "\xfe\xff\x00h\x00i", "hi"},
		{"XML declaration", "application/rss+xml", "<?xml version='1.0' encoding='gbk'?><a>\xd6\xd0</a>", "<?xml version='1.0' encoding='gbk'?><a>中</a>"},
		{"undeclared UTF-8", "text/html", longStyle + "<p>naïve", "naïve"},
		{"undeclared UTF-8 with a stray byte", "text/plain", strings.Repeat("é", 600) + "\xff.", strings.Repeat("é", 600) + "\uFFFD."},
		{"undeclared Latin-1", "text/plain", "caf\xe9", "café"},
		{"UTF-8 labelled Latin-1", "text/plain; charset=iso-8859-1", "café", "café"},
		{"invalid UTF-8", "text/plain; charset=utf-8", "a\xffb", "a\uFFFDb"},
		{"cut UTF-8", "text/plain", "日本\xe8", "日本"},
		{"cut Shift JIS", "text/plain; charset=shift_jis", "\x93\xfa\x96", "日"},
		{"empty", "text/html", "", ""},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			assert.Equal(t, tt.want, Read([]byte(tt.body), Options{ContentType: tt.contentType}).Text)
		})
	}
}

func TestOnlyHTMLIsConverted(t *testing.T) {
	for _, tt := range []struct{ contentType, body string }{
		{"application/json", "{\"a\":  \"<p>&amp;\"}\r\n"},
		{"text/plain", "<html><p>source\x1b\n\n\n"},
		{"text/xml", "<html><p>x</p></html>"},
		{"", `{"html": "<p>"}`},
		{"", "<?xml version='1.0'?><feed><title>x</title></feed>"},
	} {
		assert.Equal(t, Page{Text: tt.body}, Read([]byte(tt.body), Options{ContentType: tt.contentType}))
	}
	for _, tt := range []struct{ contentType, body string }{
		{"", "\n<!-- note --><!DOCTYPE html><p>x"},
		{"application/octet-stream", "<HTML><p>x"},
		{"text/html, text/html", "<p>x"},
		{"application/xhtml+xml", `<html><head><script src="a"/><title/></head><p>x</p></html>`},
	} {
		assert.Equal(t, "x", Read([]byte(tt.body), Options{ContentType: tt.contentType}).Text, tt.body)
	}
}

func TestAnAssumedCharsetIsReported(t *testing.T) {
	for contentType, want := range map[string]bool{"text/plain": true, "text/plain; charset=latin1": false, "text/plain; charset=gbk": false} {
		assert.Equal(t, want, Read([]byte("\xbd\xf1\xcc\xec"), Options{ContentType: contentType}).CharsetAssumed, contentType)
	}
	assert.False(t, Read([]byte("\xff\xfeh\x00"), Options{}).CharsetAssumed)
}
