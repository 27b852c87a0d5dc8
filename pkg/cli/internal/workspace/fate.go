package workspace

import (
	"fmt"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/progress"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
)

// PrintFate adds the fields that say whether a workspace was checked, landed, merged and cleaned.
func PrintFate(out *render.Output, fate api.Fate, now time.Time) {
	if check := fate.Check; check != nil {
		out.Field("Check", render.Block(check.Command.String()))
		outcome := fmt.Sprintf("%s, after %s", check.State, render.Count(check.Runs, "run", "runs"))
		if check.Commit != "" {
			outcome += fmt.Sprintf(", on %.12s", check.Commit)
		}
		out.Field("Checked", outcome)
	}
	if fate.Landing != nil {
		out.Field("Landing", progress.Landing(*fate.Landing))
	}
	if merged := fate.Merged; merged != nil {
		out.Field("Merged", fmt.Sprintf("%s, into %s as %.12s", render.Time(merged.At, now), merged.Into, merged.Commit))
	}
	if cleaned := fate.Cleaned; cleaned != nil {
		out.Field("Cleaned", render.Time(cleaned.At, now))
		if cleaned.Saved != "" {
			out.Field("Saved as", cleaned.Saved+" in "+cleaned.SavedIn)
		}
	}
}

// FateNote is the same for a list: "(merged, cleaned)", or as much as holds. It goes into
// the last column, since scripts count the others.
func FateNote(fate api.Fate) string {
	switch {
	case fate.IsLanding():
		return "(landing)"
	case fate.Merged != nil && fate.Landing != nil && fate.Landing.State == api.LandingLanded:
		return "(landed)"
	case fate.Merged != nil && fate.Cleaned != nil:
		return "(merged, cleaned)"
	case fate.Merged != nil:
		return "(merged)"
	case fate.Cleaned != nil:
		return "(cleaned)"
	default:
		return ""
	}
}
