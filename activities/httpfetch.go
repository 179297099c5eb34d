package activities

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/toolloop/toolloop/internal/pagetext"
	"github.com/toolloop/toolloop/internal/wire"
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

// HTTPFetch returns a tool, usually named http_fetch, that reads a URL through
// a guarded client. A call is safe to repeat.
func HTTPFetch(name, description string, client *ssrf.Client, policy tool.Policy) *tool.Tool {
	policy.Repeatable = true
	const own = "Fetch a URL with GET. HTML comes back as Markdown. If the result has a next_offset, call again with it for more."
	return tool.New(name, describe(own, description), func(ctx context.Context, a fetchArguments) (rawResult, error) {
		response, err := client.Get(ctx, a.URL)
		if err != nil {
			return rawResult{}, asProblem(err)
		}
		if err := passingFailure(response); err != nil {
			return rawResult{}, err
		}
		page := pagetext.Read(response.Body, pagetext.Options{ContentType: response.ContentType, URL: response.URL, Full: a.Full})
		if a.Offset > len(page.Text) {
			return rawResult{}, tool.Errorf("offset %d is past the end of the text, at %d", a.Offset, len(page.Text))
		}
		result := elasticResult(maxPageBytes, func(keep int) fetchResult { return excerpt(response, page, a.Offset, keep) })
		result.failed = response.Status >= http.StatusBadRequest
		return result, nil
	}, policy)
}

// passingFailure picks out the statuses that another attempt may mend.
func passingFailure(response *ssrf.Response) error {
	status := response.Status
	if status != http.StatusRequestTimeout && status != http.StatusTooManyRequests && status/100 != 5 {
		return nil
	}
	p := &problem{message: strings.TrimSpace(fmt.Sprintf("the server answered %d %s", status, http.StatusText(status))), temporary: true}
	wait := response.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(wait, 10, 31); err == nil || errors.Is(err, strconv.ErrRange) {
		p.retryAfter = time.Duration(seconds) * time.Second
	} else if until, err := http.ParseTime(wait); err == nil {
		p.retryAfter = max(0, time.Until(until))
	}
	return p
}

func excerpt(response *ssrf.Response, page pagetext.Page, offset, maxBytes int) fetchResult {
	for offset > 0 && offset < len(page.Text) && !utf8.RuneStart(page.Text[offset]) {
		offset--
	}
	rest := page.Text[offset:]
	result := fetchResult{
		URL:         abridge(response.URL, max(maxBytes/4, 256)),
		Status:      response.Status,
		ContentType: abridge(response.ContentType, 100),
		Title:       abridge(page.Title, max(maxBytes/4, 64)),
		Headers:     map[string]string{},
		Text:        firstWords(rest, maxBytes),
	}
	for _, name := range []string{"content-language", "content-length", "etag", "last-modified", "link"} {
		if value := response.Header.Get(name); value != "" && wire.Size(value) <= min(maxBytes/8, 1<<10) {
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
