package engine_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"pgregory.net/rapid"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
)

func check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		if err := seed.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, property)
}

func anySplit(t *rapid.T) func(string) []string {
	return func(text string) (deltas []string) {
		for delta := range slices.Chunk([]rune(text), rapid.IntRange(1, 14).Draw(t, "delta size")) {
			deltas = append(deltas, string(delta))
		}
		return deltas
	}
}

func TestStopIgnoresDeltaBoundaries(t *testing.T) {
	check(t, func(t *rapid.T) {
		req, text := chat(), rapid.StringMatching(`[ab雪]{0,30}`).Draw(t, "text")
		req.Stop = rapid.SliceOfN(rapid.StringMatching(`[ab雪]{1,5}`), 1, 3).Draw(t, "stops")
		want := text
		for end := 0; end <= len(text) && want == text; end++ {
			for _, stop := range req.Stop {
				if before, ok := strings.CutSuffix(text[:end], stop); ok && len(before) < len(want) {
					want = before
				}
			}
		}
		result, _ := stream(t, req, &script{answers: []inference.Result{says(text)}, split: anySplit(t)})
		if result.Text != want || (result.Finish == inference.FinishStopSequence) != (want != text) {
			t.Fatalf("got %+v, want %q", result, want)
		}
	})
}

func TestEnvelopeTextStreamsExactly(t *testing.T) {
	check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.RuneFrom([]rune("u\"\\\né雪힣🦊"))).Draw(t, "text")
		var escaped strings.Builder
		for _, character := range text {
			if rapid.Bool().Draw(t, "short form") {
				escaped.WriteString(strings.NewReplacer(`"`, `\"`, `\`, `\\`, "\n", `\n`).Replace(string(character)))
				continue
			}
			for _, unit := range utf16.AppendRune(nil, character) {
				fmt.Fprintf(&escaped, `\u%04x`, unit)
			}
		}
		reply := says(`{ "text": "` + escaped.String() + `", "calls": [{"name":"add","arguments":"{\"n\":1}"}]}`)
		result, sent := stream(t, withFunctions(), &script{envelopeOnly: true, answers: []inference.Result{reply}, split: anySplit(t)})
		if sent != text || result.Text != text || len(result.Calls) != 1 {
			t.Fatalf("sent %q of %+v", sent, result)
		}
	})
}
