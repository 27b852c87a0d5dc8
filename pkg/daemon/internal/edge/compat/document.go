package compat

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/internal/document"
)

// File reads a document as both of OpenAI's formats give one.
func File(o Object) inference.Part {
	o.Refuse("file_id", "Firefly keeps no files, so send the file itself in file_data")
	o.Refuse("file_url", "Firefly fetches nothing, so send the file itself in file_data")
	encoded := o.Required("file_data")
	if strings.Contains(encoded, ":") { // which base64 alone never has
		_, encoded = dataURL(o, "file_data", "file", inference.PDFType)
	}
	return Document(o, "file_data", o.String("filename"), encoded)
}

// Document decodes the base64 of a PDF or of a text file, which came from the named member.
// Clients label both carelessly, so the content decides.
func Document(o Object, name, title, encoded string) inference.Part {
	data := decodeBase64(o, name, "a document", encoded)
	if bytes.HasPrefix(bytes.TrimLeft(data, "\ufeff \r\n"), []byte("%PDF-")) {
		return inference.Part{PDF: &inference.PDF{Name: title, Data: data}}
	}
	text, err := document.Text("", data)
	if err != nil || strings.ContainsRune(text, 0) {
		o.Unsupported(name, "is neither a PDF nor text in UTF-8; convert it to one of those")
	}
	return TextDocument(title, text)
}

// TextDocument sets a document's text apart from the message around it.
func TextDocument(title, text string) inference.Part {
	if title != "" {
		title = " title=" + strconv.Quote(title)
	}
	return inference.Part{Text: "<document" + title + ">\n" + text + "\n</document>"}
}
