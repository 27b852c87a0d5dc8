package template_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/workflow/template"
	"github.com/firefly-bridge/firefly/testing/mangle"
)

func FuzzTemplateIsRefusedWithItsPlaceOrIsUsable(f *testing.F) {
	mangle.Seed(f, asJSON)
	f.Add(asTOML, []byte{})
	f.Add(`steps = [{id = "a", prompt = '{{input.x}}'}, {"id" = "b", prompt = "{{steps.a}}"}]`, []byte{})
	f.Fuzz(func(t *testing.T, source string, edits []byte) {
		parsed, err := parse(mangle.JSON(source, edits))
		if err != nil {
			if !api.HasCode(err, api.CodeInvalidTemplate) || !strings.HasPrefix(err.Error(), "flow") {
				t.Errorf("the refusal is %q", err)
			}
			return
		}
		if again, err := parse(parsed.Source); err != nil || !reflect.DeepEqual(again.Steps, parsed.Steps) {
			t.Errorf("the stored source %q reads differently: %v", parsed.Source, err)
		}
		for _, step := range parsed.Steps {
			if _, fits := template.Render(step.Prompt, template.Values{}, len(step.Prompt)); !fits {
				t.Errorf("%q grows when filled with nothing", step.Prompt)
			}
		}
	})
}
