package command

import (
	"context"
	"os"

	"github.com/firefly-bridge/firefly/pkg/internal/document"
)

// ReadText returns the text of a file, or of standard input if path is "-", with what to call it in an error.
func (e *Env) ReadText(ctx context.Context, path string) (name, text string, err error) {
	name, source := "standard input", e.In
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return "", "", err
		}
		defer file.Close()
		name, source = path, file
	}
	data, err := readAll(ctx, name, source)
	if err != nil {
		return "", "", err
	}
	text, err = document.Text(name, data)
	return name, text, err
}
