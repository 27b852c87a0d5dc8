package spawnerproto

import (
	"io"
	"strings"
	"testing"

	"testing/iotest"
)

func TestOutputMayCopyButNotAskForTheClipboard(t *testing.T) {
	const same = "same"
	for output, want := range map[string]string{
		"né £ 雪\x1b[31m\x1b(B\r\n\x1bP+q\x1b\\":                same,
		"\x1b]52;c;aGk=\a\x1b]0;why?\a\x1b]112\a":              same,
		"\x1b]8;;http://a/?b\x1b\\":                            "\x1b]8;;http://a/?b\a\x1b\\",
		"a\x1b]52;c;?\ab":                                      "ab",
		"a\x1b]52;;?\x1b\\b":                                   "a\x1b\\b",
		"\x1b]052;c;?\a\x1b]5\n2;c;?\a":                        "",
		"\x1b\n]52;c;?\a\u009d52;c;?\a":                        "",
		"\x1b\x1b]52;c;?\a]":                                   "]",
		"\x1b]0;\x1b]52;c;?\a":                                 "\x1b]0;\a",
		"\x1b]0;\u009c\u009d52;c;?\a":                          "",
		"\x1b]5522;type=read;Lg==\a":                           "",
		"\x1b]52;c;?\x18a":                                     "\x18a",
		"\x1b]52;c;" + strings.Repeat("A", maxCommand) + "\aa": "a",
	} {
		if want == same {
			want = output
		}
		for _, from := range []io.Reader{strings.NewReader(output), iotest.OneByteReader(strings.NewReader(output))} {
			if got, err := io.ReadAll(&clipboardGuard{from: from}); string(got) != want || err != nil {
				t.Errorf("%.60q became %.60q (%v), want %q", output, got, err, want)
			}
		}
	}
}
