package config_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
)

// The tests of agent jobs hold the same table against the real CLIs.
func TestManualSaysWhatEachProviderCanDo(t *testing.T) {
	page, err := os.ReadFile("../../../docs/providers.md")
	if err != nil {
		t.Fatal(err)
	}
	for column, provider := range config.AllProviders() {
		var lacks []api.Ability
		for _, row := range regexp.MustCompile("\\(`(\\w+)`\\) \\|(.*)").FindAllStringSubmatch(string(page), -1) {
			if strings.TrimSpace(strings.Split(row[2], "|")[column]) != "yes" {
				lacks = append(lacks, api.Ability(row[1]))
			}
		}
		if want := provider.Describe().Lacks; !slices.Equal(slices.Sorted(slices.Values(lacks)), slices.Sorted(slices.Values(want))) {
			t.Errorf("the manual says that %s lacks %s, want %s", provider, lacks, want)
		}
	}
}
