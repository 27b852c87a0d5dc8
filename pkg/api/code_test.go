package api_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
)

func submatches(t *testing.T, path, pattern string) [][]string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	matches := regexp.MustCompile(pattern).FindAllStringSubmatch(string(text), -1)
	if len(matches) == 0 {
		t.Fatalf("nothing in %s matches %s", path, pattern)
	}
	return matches
}

func TestManualExplainsEveryCodeWithItsStatus(t *testing.T) {
	var declared, documented []string
	for _, match := range submatches(t, "code.go", `Code = "(\w+)"`) {
		declared = append(declared, fmt.Sprint(match[1], " ", api.Code(match[1]).Type().HTTPStatus()))
	}
	for _, match := range submatches(t, "../../docs/troubleshooting.md", "(?m)^\\| `(\\w+)` \\| (\\d+) \\|") {
		documented = append(documented, match[1]+" "+match[2])
	}
	for _, row := range declared {
		if !slices.Contains(documented, row) {
			t.Errorf("docs/troubleshooting.md has no row for %s", row)
		}
	}
	for _, row := range documented {
		if !slices.Contains(declared, row) {
			t.Errorf("docs/troubleshooting.md lists %s, which is no code with that status", row)
		}
	}
}
