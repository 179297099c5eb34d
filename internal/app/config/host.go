package config

import (
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"github.com/toolloop/toolloop/internal/app/tools"
	"github.com/toolloop/toolloop/internal/rootpattern"
)

// NewHost returns a host for the configuration's tools. It must be closed.
func (c *Config) NewHost(log *slog.Logger) *tools.Host {
	host := tools.NewHost(c.TaskQueue, c.CacheDir, log)
	if !c.Store.IsURL() {
		host.StoreDir = string(c.Store)
	}
	host.OwnPaths = slices.DeleteFunc(append(c.ownPaths(), host.StoreDir), func(path string) bool { return path == "" })
	return host
}

// ownPaths returns where the worker keeps its files, its settings and its keys.
func (c *Config) ownPaths() []string {
	// An account with no home has nothing there to hide.
	home, _ := os.UserHomeDir()
	dev, _ := DevDir()
	paths := []string{".", home, dev, c.file, filepath.Dir(c.file), string(c.Approvers.Value.Keys), string(c.Inbox.Value.KeyFile)}
	for _, t := range c.Tools {
		switch spec := t.Spec.(type) {
		case *tools.Files:
			dir, _ := rootpattern.Split(string(spec.Root))
			paths = append(paths, dir)
		case *tools.Code:
			paths = append(paths, string(spec.OutputDir))
		}
	}
	return paths
}
