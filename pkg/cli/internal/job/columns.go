package job

import (
	"fmt"
	"path/filepath"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
)

const projectWidth = 20

// column is one of the list's. Its cell is zero for a job that it says nothing of.
type column struct {
	heading string
	cell    func(api.Job) render.Styled
}

// workColumns say what has come of a job's files.
func workColumns() []column {
	return []column{{"PROJECT", projectCell}, {"CHANGE", changeCell}, {"CHECK", checkCell}, {"LANDED", landedCell}}
}

func projectCell(job api.Job) render.Styled {
	if job.Project == "" {
		return render.Styled{}
	}
	return render.Plain(render.Summary(filepath.Base(job.Project), projectWidth))
}

func changeCell(job api.Job) render.Styled {
	switch {
	case job.Change == nil:
		return render.Styled{}
	case job.Change.Files == 0:
		return render.Faint("none")
	}
	return render.Plain(fmt.Sprintf("+%d/-%d", job.Change.Added, job.Change.Deleted))
}

func checkCell(job api.Job) render.Styled {
	if job.Check == nil {
		return render.Styled{}
	}
	return render.State(job.Check.State)
}

func landedCell(job api.Job) render.Styled {
	switch {
	case job.Merged != nil:
		return render.Good("yes")
	case job.Landing != nil && job.Landing.State != api.LandingLanded:
		return render.State(job.Landing.State)
	case job.Branch != "" && job.WorkflowID == "": // a step lands with its run
		return render.Plain("no")
	}
	return render.Styled{}
}
