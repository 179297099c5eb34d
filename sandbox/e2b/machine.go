package e2b

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"time"
)

// machine is what E2B's API calls a sandbox.
type machine struct {
	client  *client
	id      string
	envdURL string
	token   string // for envd; good for this machine only
	size    Size
}

// order spells out every choice, as E2B's defaults are a public machine on the internet.
type order struct {
	Template      string `json:"templateID"`
	Seconds       int    `json:"timeout"`
	AutoPause     bool   `json:"autoPause"`
	AllowInternet bool   `json:"allow_internet_access"`
	Network       struct {
		AllowPublicTraffic bool `json:"allowPublicTraffic"`
	} `json:"network"`
	Metadata map[string]string `json:"metadata"`
}

var idPattern = regexp.MustCompile(`^[a-z0-9]{1,57}$`) // it becomes part of a host name

// create returns a machine that is known to be as ordered.
func (c *client) create(ctx context.Context) (*machine, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	// A request that was abandoned would leave a machine whose id nobody knows.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), startTime)
	defer cancel()
	var made struct {
		ID     string `json:"sandboxID"`
		Token  string `json:"envdAccessToken"`
		Domain string `json:"domain"`
	}
	wanted := order{Template: c.Template, Seconds: int(lifetime(c.Limits).Seconds()), Metadata: map[string]string{"creator": "toolloop"}}
	if err := c.api(ctx, http.MethodPost, "/v2/sandboxes", wanted, &made); err != nil {
		return nil, err
	}
	if !idPattern.MatchString(made.ID) {
		return nil, fmt.Errorf("%w: its id is %.80q", errUnfit, c.mask(made.ID))
	}
	domain := cmp.Or(made.Domain, c.Domain)
	m := &machine{client: c, id: made.ID, token: made.Token, envdURL: cmp.Or(c.SandboxURL, "https://"+envdPort+"-"+made.ID+"."+domain)}
	if err := m.inspect(ctx, domain); err != nil {
		m.remove(ctx)
		return nil, err
	}
	return m, nil
}

// details is how the API describes a machine. An older server ignores a choice that
// it does not know, so a missing field counts against it.
type details struct {
	Size
	StartedAt, EndAt    time.Time
	AllowInternetAccess *bool
	Network             struct {
		AllowPublicTraffic *bool
		AllowOut           []string
	}
	Lifecycle    struct{ OnTimeout string }
	VolumeMounts []struct{}
}

func (m *machine) inspect(ctx context.Context, domain string) error {
	var d details
	if err := m.client.api(ctx, http.MethodGet, "/sandboxes/"+m.id, nil, &d); status(err) == http.StatusNotFound {
		return errors.New("the machine was gone as soon as it was made")
	} else if err != nil {
		return err
	}
	m.size = d.Size
	off := func(choice *bool) bool { return choice != nil && !*choice }
	var flaw string
	switch limits := m.client.Limits; {
	case !domainPattern.MatchString(domain):
		flaw = "its domain is not a host name"
	case m.token == "":
		flaw = "it has no access token"
	case !off(d.AllowInternetAccess) || len(d.Network.AllowOut) > 0:
		flaw = "the API does not confirm that its internet access is off"
	case !off(d.Network.AllowPublicTraffic):
		flaw = "the API does not confirm that its ports are closed to the public"
	case d.Lifecycle.OnTimeout != "kill":
		flaw = "the API does not confirm that it is killed, and not paused, when its time is up"
	case d.EndAt.IsZero() || d.EndAt.Sub(d.StartedAt) > lifetime(limits)+startTime:
		flaw = fmt.Sprintf("the API does not confirm that it ends after %s", lifetime(limits))
	case len(d.VolumeMounts) > 0:
		flaw = "it has a volume, which would outlast it"
	case d.MemoryMB < limits.MemoryMB:
		flaw = fmt.Sprintf("it has %d MB of memory, less than the program's limit of %d; lower that, or build a larger template", d.MemoryMB, limits.MemoryMB)
	default:
		return nil
	}
	return fmt.Errorf("%w: %s", errUnfit, flaw)
}

// remove also works when ctx has ended.
func (m *machine) remove(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), removeTime)
	defer cancel()
	var err error
	for _, pause := range []time.Duration{0, 250 * time.Millisecond, time.Second} {
		time.Sleep(pause)
		if err = m.client.api(ctx, http.MethodDelete, "/sandboxes/"+m.id, nil, nil); err == nil || status(err) == http.StatusNotFound {
			return
		}
	}
	m.client.Log.Warn("an E2B machine could not be removed, and will end by itself", "machine", m.id, "within", lifetime(m.client.Limits), "error", err)
}
