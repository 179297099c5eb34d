package activities

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"go.temporal.io/sdk/activity"

	"github.com/toolloop/toolloop/internal/wire"
	"github.com/toolloop/toolloop/protocol"
)

// Webhook is a receiver that is told when a call waits for approval or a run
// stalls. A delivery is tried eight times, and never holds up a run.
type Webhook struct {
	URL string
	// Secret signs each delivery as Standard Webhooks specifies. It is at least
	// 24 bytes in base64, with or without the prefix "whsec_", and optional only for Slack.
	Secret string
	// Slack posts a message for an incoming webhook, in place of the event.
	Slack bool
	// RemindEvery repeats the notification while the wait lasts.
	RemindEvery time.Duration
	// WebUI is the address of the Temporal Web UI, for a link to the run. The
	// default is http://localhost:8233.
	WebUI string
}

// minSecretBytes is the least that Standard Webhooks allows.
const minSecretBytes = 24

type webhook struct {
	Webhook
	signer *standardwebhooks.Webhook
	client *http.Client
}

func newWebhook(options *Webhook) (*webhook, error) {
	if options == nil {
		return nil, nil
	}
	w := &webhook{Webhook: *options, client: &http.Client{
		Timeout:       15 * time.Second,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	if w.WebUI == "" {
		w.WebUI = "http://localhost:8233"
	}
	switch {
	case !isWebURL(w.URL) || !isWebURL(w.WebUI):
		return nil, errors.New("the addresses of the webhook and the Web UI must be http or https URLs")
	case w.RemindEvery != 0 && w.RemindEvery < time.Second:
		return nil, errors.New("the webhook's reminders must be at least a second apart")
	case w.Secret == "" && w.Slack:
		return w, nil
	}
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(w.Secret, "whsec_"))
	if err != nil || len(key) < minSecretBytes {
		return nil, fmt.Errorf("the webhook needs a secret of at least %d bytes in base64, such as the output of: openssl rand -base64 32", minSecretBytes)
	}
	w.signer, err = standardwebhooks.NewWebhookRaw(key)
	return w, err
}

func isWebURL(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && parsed.Host != "" && (parsed.Scheme == "http" || parsed.Scheme == "https")
}

// event is the body of a delivery.
type event struct {
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	Data      eventData `json:"data"`
}

type eventData struct {
	Namespace  string            `json:"namespace"`
	WorkflowID string            `json:"workflow_id"`
	Link       string            `json:"link"`
	Task       string            `json:"task"`
	Reminder   int               `json:"reminder,omitempty"`
	Approval   *protocol.Waiting `json:"approval,omitempty"`
	Note       string            `json:"note,omitempty"`
	Cause      string            `json:"cause,omitempty"`
}

func (s *Set) notify(ctx context.Context, n wire.Notification) error {
	w := s.webhook
	if w == nil {
		return nil // It was configured when the wait began.
	}
	defer keepAlive(ctx)()
	info := activity.GetInfo(ctx)
	e := event{Type: protocol.SignalRequested, Timestamp: n.Time, Data: eventData{
		Namespace:  info.Namespace,
		WorkflowID: info.WorkflowExecution.ID,
		Link:       fmt.Sprintf("%s/namespaces/%s/workflows/%s", strings.TrimRight(w.WebUI, "/"), url.PathEscape(info.Namespace), url.PathEscape(info.WorkflowExecution.ID)),
		Task:       n.Task,
		Reminder:   n.Reminder,
		Approval:   n.Approval,
		Note:       n.Note,
		Cause:      n.Cause,
	}}
	if n.Approval == nil {
		e.Type = "run.stalled"
	}
	body := wire.Encode(e)
	if w.Slack {
		body = wire.Encode(slackMessageFor(e.Data))
	}
	return w.post(ctx, "msg_"+n.ID, body)
}

// post returns errors that leave out the URL, which for Slack is the secret.
func (w *webhook) post(ctx context.Context, id string, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.URL, bytes.NewReader(body))
	if err != nil {
		return errors.New("the webhook's URL is malformed")
	}
	now := time.Now()
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set(standardwebhooks.HeaderWebhookID, id)
	request.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	if w.signer != nil {
		signature, err := w.signer.Sign(id, now, body)
		if err != nil {
			return err
		}
		request.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	}
	response, err := w.client.Do(request)
	if err != nil {
		activity.GetLogger(ctx).Warn("The webhook's receiver cannot be reached", "cause", errors.Unwrap(err))
		return errors.New("the webhook's receiver cannot be reached")
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("the webhook's receiver answered %d", response.StatusCode)
	}
	return nil
}
