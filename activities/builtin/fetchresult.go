package builtin

import (
	"net/http"
	"path"
	"strings"
	"unicode/utf8"

	"github.com/toolloop/toolloop/internal/text"
	"github.com/toolloop/toolloop/ssrf"
	"github.com/toolloop/toolloop/tool"
)

// maxPageBytes is the text of one call: about 10,000 tokens.
const maxPageBytes = 40_000

type fetchResult struct {
	URL         string            `json:"url"`
	Status      int               `json:"status"`
	ContentType string            `json:"content_type"`
	Title       string            `json:"title,omitempty"`
	Headers     map[string]string `json:"headers"`
	Text        string            `json:"text"`
	Passages    []passage         `json:"passages,omitempty"`
	Total       *int              `json:"total_passages,omitempty"`
	SavedAs     string            `json:"saved_as,omitempty"`
	Size        *int64            `json:"size,omitempty"`
	Truncated   bool              `json:"truncated"`
	NextOffset  int               `json:"next_offset,omitempty"`
	Note        string            `json:"note,omitempty"`
}

// fetchedPage is a reply that has been read. Once cached, it does not change.
type fetchedPage struct {
	url         string
	status      int
	contentType string
	headers     map[string]string

	title, text string
	image       []byte
	refresh     string // where a meta refresh leads
	cut         bool   // whether the download was cut at its limit
	notes       []string
}

func newFetchedPage(stream *ssrf.Stream) *fetchedPage {
	const maxHeaderBytes = 1 << 10
	page := &fetchedPage{
		url: stream.URL, status: stream.Status, headers: map[string]string{},
		contentType: text.Abridge(stream.Header.Get("Content-Type"), 100),
	}
	for _, name := range []string{"content-language", "content-length", "etag", "last-modified", "link"} {
		if value := stream.Header.Get(name); value != "" && jsonSize(value) <= maxHeaderBytes {
			page.headers[name] = value
		}
	}
	return page
}

// summary returns the keys that every result has, in proportion to maxBytes of text.
func (p *fetchedPage) summary(maxBytes int) fetchResult {
	result := fetchResult{
		URL:         text.Abridge(p.url, max(maxBytes/4, 256)),
		Status:      p.status,
		ContentType: p.contentType,
		Title:       text.Abridge(p.title, max(maxBytes/4, 64)),
		Headers:     map[string]string{},
		Truncated:   p.cut,
		Note:        text.Abridge(strings.Join(p.notes, " "), max(maxBytes, 128)),
	}
	for name, value := range p.headers {
		if jsonSize(value) <= maxBytes/8 {
			result.Headers[name] = value
		}
	}
	return result
}

// paged returns a result that can be shortened, with what fill adds to the summary.
func (p *fetchedPage) paged(fill func(result *fetchResult, maxBytes int)) tool.Result {
	paged := tool.Paged(maxPageBytes, func(keep int) fetchResult {
		result := p.summary(keep)
		fill(&result, keep)
		return result
	})
	paged.Failed = p.status >= http.StatusBadRequest
	return paged
}

func (p *fetchedPage) textResult(offset int) tool.Result {
	offset = runeStart(p.text, offset)
	return p.paged(func(result *fetchResult, maxBytes int) {
		result.Text = text.FirstWords(p.text[offset:], maxBytes)
		if end := offset + len(result.Text); end < len(p.text) {
			result.Truncated, result.NextOffset = true, end
		}
	})
}

func (p *fetchedPage) imageResult() tool.Result {
	result := p.paged(func(result *fetchResult, _ int) { result.Size = new(int64(len(p.image))) })
	address, _, _ := strings.Cut(p.url, "?")
	result.Images = []tool.Image{{Name: text.Abridge(path.Base(address), 100), Data: p.image}}
	return result
}

// runeStart moves an offset back to the start of its character.
func runeStart(s string, offset int) int {
	for offset > 0 && offset < len(s) && !utf8.RuneStart(s[offset]) {
		offset--
	}
	return offset
}
