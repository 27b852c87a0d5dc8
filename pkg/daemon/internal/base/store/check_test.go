package store_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store/storetest"
)

func TestCheckFindsADamagedPage(t *testing.T) {
	path := filepath.Join(t.TempDir(), "firefly.db")
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	check := func(statements string) api.DatabaseReport {
		db, err := store.Open(t.Context(), path)
		must(err)
		defer db.Close()
		storetest.Exec(t, db, statements)
		report, err := db.Check(t.Context())
		must(err)
		return report
	}
	if report := check("CREATE TABLE filler AS SELECT 'a row to find' AS text"); report.Problem != "" || report.Bytes == 0 || report.FreeBytes == 0 {
		t.Errorf("a sound database gave %+v", report)
	}

	data, err := os.ReadFile(path)
	must(err)
	const pageSize = 4096
	page := bytes.LastIndex(data, []byte("a row to find")) / pageSize * pageSize
	clear(data[page : page+pageSize])
	must(os.WriteFile(path, data, 0o600))
	if report := check("SELECT 1"); report.Problem == "" {
		t.Errorf("a damaged database gave %+v", report)
	}
}
