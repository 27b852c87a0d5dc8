package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
)

func TestEveryKindOfPageAndScriptIsWritten(t *testing.T) {
	dir := t.TempDir()
	if err := generate("../../../..", dir, time.Unix(86400, 0)); err != nil {
		t.Fatal(err)
	}
	var overview []string
	for _, scope := range api.Scopes() {
		overview = append(overview, `\fB`+string(scope)+`\fP`)
	}
	for _, state := range api.JobStates() {
		overview = append(overview, `\fB`+string(state)+`\fP`)
	}
	for file, wanted := range map[string][]string{
		"man/man1/firefly.1":            {`"1970-01-02"`, `\fBfirefly\-job\fP(1)`},
		"man/man1/firefly-job-submit.1": {`firefly\-job\-submit \- Queue`, `\fB\-\-workspace\fP \fIDIR\fP`},
		"man/man5/firefly-config.5":     {"allowed_hosts"},
		"man/man7/firefly.7":            overview,
		"completions/firefly.bash":      {"complete -o default -F __start_firefly firefly"},
		"completions/_firefly":          {"#compdef firefly"},
		"completions/firefly.fish":      {"complete -c firefly"},
	} {
		content, err := os.ReadFile(filepath.Join(dir, file))
		if err != nil {
			t.Fatal(err)
		}
		for _, want := range wanted {
			if !strings.Contains(string(content), want) {
				t.Errorf("%s lacks %s", file, want)
			}
		}
	}
}

func TestHelpTextIsNotReadAsMarkup(t *testing.T) {
	cmd := &cobra.Command{Use: "x", Short: "y", Long: ".env holds *a* _b_ <c> [d](e) \\n", Example: "  .hidden 'q' ~/f\n\n  next"}
	roff := string(commandPages(cmd)[0].roff(time.Unix(0, 0)))
	for _, want := range []string{`\&.env holds *a* _b_ <c> [d](e) \\n`, "\\&.hidden \\(aqq\\(aq \\(ti/f\n\nnext\n"} {
		if !strings.Contains(roff, want) {
			t.Errorf("want %q in:\n%s", want, roff)
		}
	}
}
