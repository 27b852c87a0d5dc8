package command

import (
	"context"
	"os"

	"github.com/firefly-bridge/firefly/pkg/internal/document"
)

// ReadFile returns a file's bytes, unless ctx ends first.
func ReadFile(ctx context.Context, path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return readAll(ctx, path, file)
}

// ReadText returns the text of a file, or of standard input if path is "-", with what to call it in an error.
func (e *Env) ReadText(ctx context.Context, path string) (name, text string, err error) {
	var data []byte
	if name = path; path == "-" {
		name = "standard input"
		data, err = e.ReadStdin(ctx)
	} else {
		data, err = ReadFile(ctx, path)
	}
	if err != nil {
		return "", "", err
	}
	text, err = document.Text(name, data)
	return name, text, err
}
