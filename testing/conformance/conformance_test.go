//go:build system

// Package conformance runs the official MCP conformance suite against /mcp.
package conformance

import (
	"cmp"
	"context"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/realcli"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

const suitePackage, suiteVersion = "@modelcontextprotocol/conformance", "0.1.16"

func TestMain(m *testing.M) {
	suite.Main(m, func(ctx context.Context) error {
		_, err := realcli.InstallPackage(ctx, suitePackage, suiteVersion)
		return err
	})
}

func conformance(t *testing.T, args ...string) string {
	t.Helper()
	modules, err := realcli.InstallPackage(t.Context(), suitePackage, suiteVersion)
	if err != nil {
		t.Fatal(err)
	}
	program := filepath.Join(modules, suitePackage, "dist", "index.js")
	cmd := exec.CommandContext(t.Context(), cmp.Or(os.Getenv("NODE"), "node"), append([]string{program}, args...)...)
	cmd.Dir = t.TempDir()
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return string(output)
}

// withToken serves s's routes with a token added, for which the suite has no option. Host and Origin pass unchanged.
func withToken(t *testing.T, s *suite.Suite) string {
	t.Helper()
	token := s.Token(t, api.ScopeOwner)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Header.Set("Authorization", "Bearer "+token)
		suite.Proxy(&url.URL{Scheme: "http", Host: s.Addr}).ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	return proxy.URL
}

// TestEveryScenarioPassesUnlessTheDocsExemptIt keeps the page and the suite in step.
func TestEveryScenarioPassesUnlessTheDocsExemptIt(t *testing.T) {
	page, err := os.ReadFile("../../docs/testing.md")
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(page), "## MCP conformance")
	_, exempt, _ := strings.Cut(section, "do not apply")
	var applying []string
	for _, match := range regexp.MustCompile(`(?m)^ +- ([\w-]+)`).FindAllStringSubmatch(conformance(t, "list", "--server"), -1) {
		if !strings.Contains(exempt, "`"+match[1]+"`") {
			applying = append(applying, match[1])
		}
	}
	if !slices.Contains(applying, "server-initialize") {
		t.Fatalf("only these scenarios apply: %q", applying)
	}

	endpoint := withToken(t, suite.Start(t, suite.Options{Providers: []scripted.Provider{}})) + "/mcp"
	passed := regexp.MustCompile(`Passed: [1-9]\d*/\d+, 0 failed, 0 warnings`)
	for _, scenario := range applying {
		t.Run(scenario, func(t *testing.T) {
			if report := conformance(t, "server", "--url", endpoint, "--scenario", scenario); !passed.MatchString(report) {
				t.Error(report)
			}
		})
	}
}
