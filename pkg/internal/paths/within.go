package paths

import "strings"

// Within reports whether path is dir or lies below it. Both must be clean. It follows no link.
func Within(dir, path string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}
