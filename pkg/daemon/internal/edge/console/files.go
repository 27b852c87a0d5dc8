package console

import (
	"compress/gzip"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"path"
	"strings"
)

//go:embed dist
var files embed.FS

// policy allows nothing inline and nothing from elsewhere, and no string to become markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// mediaTypes does not depend on the machine's own table, which may lack or misname one.
var mediaTypes = map[string]string{
	".html":  "text/html; charset=utf-8",
	".js":    "text/javascript; charset=utf-8",
	".css":   "text/css; charset=utf-8",
	".txt":   "text/plain; charset=utf-8",
	".svg":   "image/svg+xml",
	".woff2": "font/woff2",
}

// serveFile has a browser ask each time whether its copy is current, so an upgrade shows at once.
func serveFile(w http.ResponseWriter, r *http.Request, name string) {
	content, err := files.ReadFile("dist/" + name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	header, version := w.Header(), fmt.Sprintf(`W/"%x"`, sha256.Sum256(content))
	header.Set("Content-Type", mediaTypes[path.Ext(name)])
	header.Set("Content-Security-Policy", policy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Cache-Control", "no-cache")
	header.Set("ETag", version)
	header.Add("Vary", "Accept-Encoding")
	switch {
	case r.Header.Get("If-None-Match") == version:
		w.WriteHeader(http.StatusNotModified)
	case strings.Contains(r.Header.Get("Accept-Encoding"), "gzip"):
		header.Set("Content-Encoding", "gzip")
		packer := gzip.NewWriter(w)
		_, _ = packer.Write(content) // It fails only if the browser has left.
		_ = packer.Close()
	default:
		_, _ = w.Write(content)
	}
}
