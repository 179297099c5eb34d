package e2btest

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// order is the specification's NewSandboxV2, less the features that this server lacks.
type order struct {
	TemplateID          string
	Timeout             int
	AutoPause           bool
	AllowInternetAccess *bool `json:"allow_internet_access"`
	Network             *struct {
		AllowPublicTraffic *bool `json:"allowPublicTraffic,omitempty"`
	}
	Metadata, EnvVars map[string]string
}

type machine struct {
	order
	id, token, dir   string
	startedAt, endAt time.Time

	running  context.Context
	stop     context.CancelFunc
	commands sync.WaitGroup
	stdins   map[int]io.Writer // by process id; under the server's lock
}

func (s *Server) withKey(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-API-Key") != Key {
			Fail(w, http.StatusUnauthorized, "Invalid API key")
			return
		}
		next(w, r)
	}
}

func (s *Server) create(w http.ResponseWriter, r *http.Request) {
	o := order{Timeout: 300}
	if !s.decode(w, r, "application/json", r.Body, &o) {
		return
	}
	switch {
	case o.TemplateID == "" || o.Timeout < 0:
		s.violation(w, r, "it needs a template, and a timeout of 0 or more")
		return
	case o.TemplateID != "base":
		Fail(w, http.StatusNotFound, fmt.Sprintf("template '%s' not found", o.TemplateID))
		return
	case o.Timeout > 3600:
		Fail(w, http.StatusBadRequest, "Timeout cannot be greater than 1 hours")
		return
	}
	life := time.Duration(o.Timeout) * time.Second
	m := &machine{order: o, id: "i" + strings.ToLower(rand.Text()[:20]), token: rand.Text(), startedAt: time.Now(), stdins: map[int]io.Writer{}}
	m.endAt, m.dir = m.startedAt.Add(life), filepath.Join(s.dir, m.id)
	if err := os.Mkdir(m.dir, 0o700); err != nil {
		Fail(w, http.StatusInternalServerError, err.Error())
		return
	}
	m.running, m.stop = context.WithCancel(context.Background())
	expiry := time.AfterFunc(life, func() { s.Elapse(0) })
	context.AfterFunc(m.running, func() { expiry.Stop() })
	s.mu.Lock()
	s.machines[m.id] = m
	s.made++
	s.mu.Unlock()
	reply(w, http.StatusCreated, m.summary())
}

func (m *machine) summary() object {
	// With no domain of its own, a client would fall back on E2B's.
	return object{"sandboxID": m.id, "templateID": m.TemplateID, "clientID": "local", "envdVersion": "0.6.4", "domain": "e2b.invalid", "envdAccessToken": m.token}
}

func (s *Server) find(id string) *machine {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.machines[id]
}

func (s *Server) inspect(w http.ResponseWriter, r *http.Request) {
	m := s.find(r.PathValue("id"))
	if m == nil {
		Fail(w, http.StatusNotFound, "sandbox not found")
		return
	}
	d := m.summary()
	d["state"], d["startedAt"], d["endAt"], d["metadata"] = "running", m.startedAt, m.endAt, m.Metadata
	d["cpuCount"], d["memoryMB"], d["diskSizeMB"] = 2, 512, 10240
	d["allowInternetAccess"] = m.AllowInternetAccess
	d["lifecycle"] = object{"autoResume": false, "onTimeout": map[bool]string{false: "kill", true: "pause"}[m.AutoPause]}
	if m.Network != nil {
		d["network"] = m.Network
	}
	reply(w, http.StatusOK, d)
}

func (s *Server) kill(w http.ResponseWriter, r *http.Request) {
	if s.end(func(m *machine) bool { return m.id == r.PathValue("id") }) == 0 {
		Fail(w, http.StatusNotFound, "sandbox not found")
		return
	}
	w.WriteHeader(http.StatusNoContent)
}

// Elapse ends the machines whose time would be up after d. One that would be paused is left.
func (s *Server) Elapse(d time.Duration) {
	s.end(func(m *machine) bool { return !m.AutoPause && time.Until(m.endAt) <= d })
}

// end returns when the chosen machines' commands are dead, and says how many machines they were.
func (s *Server) end(chosen func(*machine) bool) int {
	var ended []*machine
	s.mu.Lock()
	for id, m := range s.machines {
		if chosen(m) {
			m.stop()
			delete(s.machines, id)
			ended = append(ended, m)
		}
	}
	s.mu.Unlock()
	for _, m := range ended {
		m.commands.Wait()
	}
	return len(ended)
}
