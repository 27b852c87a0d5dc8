package driver

import "github.com/firefly-bridge/firefly/pkg/daemon/internal/clip"

// summaryBytes bounds what is said of a call outside its audit payload.
const summaryBytes = 400

// Summary returns as much of text as a list or a notification carries.
func Summary(text string) string { return clip.Marked(text, summaryBytes) }
