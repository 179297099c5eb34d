package main

import (
	"errors"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"

	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/common/persistence/sql"
	"go.temporal.io/server/common/persistence/sql/sqlplugin"
	sqliteplugin "go.temporal.io/server/common/persistence/sql/sqlplugin/sqlite"
	"go.temporal.io/server/common/resolver"
	sqliteschema "go.temporal.io/server/schema/sqlite"
)

// openDatabase makes whatever is missing of the database and its namespace.
func openDatabase(opts options) (*config.SQL, error) {
	if _, err := os.Stat(opts.database); errors.Is(err, fs.ErrNotExist) {
		if err := createDatabase(opts.database); err != nil {
			return nil, err
		}
	}
	database := sqliteConfig(opts.database, opts.pragmas)
	ns, err := sqliteschema.NewNamespaceConfig(clusterName, namespace, false, opts.searchAttributes)
	if err != nil {
		return nil, err
	}
	return database, sqliteschema.CreateNamespaces(database, ns)
}

// createDatabase gives the file its name only when it has every table, so that a
// kill cannot leave half a database.
func createDatabase(path string) error {
	draft := path + ".draft"
	if err := os.WriteFile(draft, nil, 0o600); err != nil {
		return err
	}
	// The plugin never closes a file, and Windows cannot rename an open one, so the
	// tables are made in memory, which the plugin does by itself, and copied out.
	memory := sqliteConfig("schema", map[string]string{"mode": "memory"})
	db, err := sql.NewSQLAdminDB(sqlplugin.DbKindUnknown, memory, resolver.NewNoopResolver(), log.NewNoopLogger(), metrics.NoopMetricsHandler)
	if err != nil {
		return err
	}
	defer db.Close()
	if err := db.Exec("VACUUM INTO ?", draft); err != nil {
		return err
	}
	return os.Rename(draft, path)
}

func sqliteConfig(path string, pragmas map[string]string) *config.SQL {
	attributes := map[string]string{"mode": "rw"}
	maps.Copy(attributes, pragmas)
	// The plugin puts the name in a URI as it stands.
	name := (&url.URL{Path: filepath.ToSlash(path)}).EscapedPath()
	return &config.SQL{PluginName: sqliteplugin.PluginName, DatabaseName: name, ConnectAttributes: attributes}
}
