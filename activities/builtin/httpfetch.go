package builtin

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/toolloop/toolloop/internal/pagetext"
	"github.com/toolloop/toolloop/internal/retryafter"
	"github.com/toolloop/toolloop/internal/text"
	"github.com/toolloop/toolloop/ssrf"
	"github.com/toolloop/toolloop/tool"
)

// maxPageBytes is the text of one call: about 10,000 tokens.
const maxPageBytes = 40_000

type fetchArguments struct {
	URL    string `json:"url" jsonschema:"an http or https URL"`
	Offset int    `json:"offset,omitempty" jsonschema:"next_offset of the last result, to read on"`
	Full   bool   `json:"full,omitempty" jsonschema:"keep menus, sidebars and footers too"`
}

func (a fetchArguments) Validate() error {
	if a.Offset < 0 {
		return errors.New("offset cannot be negative")
	}
	return nil
}

type fetchResult struct {
	URL         string            `json:"url"`
	Status      int               `json:"status"`
	ContentType string            `json:"content_type"`
	Title       string            `json:"title,omitempty"`
	Headers     map[string]string `json:"headers"`
	Text        string            `json:"text"`
	Truncated   bool              `json:"truncated"`
	NextOffset  int               `json:"next_offset,omitempty"`
	Note        string            `json:"note,omitempty"`
}

// FetchOptions say what a fetch can reach.
type FetchOptions struct {
	// Client may be nil if the policy sends calls to another worker's task queue.
	Client *ssrf.Client
}

// HTTPFetch returns a tool, usually named http_fetch, that reads a URL through
// a guarded client. A call is read-only.
func HTTPFetch(name, description string, options FetchOptions, policy tool.Policy) *tool.Tool {
	policy.ReadOnly = true
	const own = "Fetch a URL with GET. HTML comes back as Markdown. If the result has a next_offset, call again with it for more."
	return tool.New(name, describe(own, description), func(ctx context.Context, a fetchArguments) (tool.Result, error) {
		response, err := options.Client.Get(ctx, a.URL)
		if err != nil {
			return tool.Result{}, asFault(err)
		}
		if err := passingFailure(response); err != nil {
			return tool.Result{}, err
		}
		page := pagetext.Read(response.Body, pagetext.Options{ContentType: response.ContentType, URL: response.URL, Full: a.Full})
		if a.Offset > len(page.Text) {
			return tool.Result{}, tool.Errorf("offset %d is past the end of the text, at %d", a.Offset, len(page.Text))
		}
		result := tool.Paged(maxPageBytes, func(keep int) fetchResult { return excerpt(response, page, a.Offset, keep) })
		result.Failed = response.Status >= http.StatusBadRequest
		return result, nil
	}, policy)
}

// passingFailure picks out the statuses that another attempt may mend.
func passingFailure(response *ssrf.Response) error {
	status := response.Status
	if status != http.StatusRequestTimeout && status != http.StatusTooManyRequests && status/100 != 5 {
		return nil
	}
	return &tool.Fault{
		Message:    strings.TrimSpace(fmt.Sprintf("the server answered %d %s", status, http.StatusText(status))),
		RetryAfter: retryafter.Parse(response.Header.Get("Retry-After")),
	}
}

func excerpt(response *ssrf.Response, page pagetext.Page, offset, maxBytes int) fetchResult {
	for offset > 0 && offset < len(page.Text) && !utf8.RuneStart(page.Text[offset]) {
		offset--
	}
	rest := page.Text[offset:]
	result := fetchResult{
		URL:         text.Abridge(response.URL, max(maxBytes/4, 256)),
		Status:      response.Status,
		ContentType: text.Abridge(response.ContentType, 100),
		Title:       text.Abridge(page.Title, max(maxBytes/4, 64)),
		Headers:     map[string]string{},
		Text:        text.FirstWords(rest, maxBytes),
	}
	for _, name := range []string{"content-language", "content-length", "etag", "last-modified", "link"} {
		if value := response.Header.Get(name); value != "" && jsonSize(value) <= min(maxBytes/8, 1<<10) {
			result.Headers[name] = value
		}
	}
	if len(result.Text) < len(rest) {
		result.Truncated, result.NextOffset = true, offset+len(result.Text)
	} else if response.Truncated {
		result.Truncated, result.Note = true, "The download was cut at its size limit, and the rest cannot be fetched."
	}
	return result
}
