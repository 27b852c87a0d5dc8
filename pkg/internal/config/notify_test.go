package config_test

import (
	"strings"
	"testing"
)

func TestAMistakenReceiverNamesItsFix(t *testing.T) {
	for table, want := range map[string]string{
		``:                                           "set one of command, url and desktop",
		"desktop = true\nurl = 'http://a'":           "set one of command, url and desktop",
		`url = "hooks.example.com"`:                  "must be an http:// or https:// address",
		`command = ["notify-send done"]`:             "no shell runs this",
		"url = 'http://a'\nsecret = 'hunter2!'":      "whsec_",
		"desktop = true\nevents = ['job.done']":      "job.succeeded",
		"desktop = true\nevents = []":                "would send nothing",
		"desktop = true\n[[notify]]\ndesktop = true": "the same destination",
	} {
		if _, err := load(t, "[[notify]]\n"+table); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gives %v, want it to say %q", table, err, want)
		}
	}
}
