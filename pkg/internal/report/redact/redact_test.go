package redact

import "testing"

func TestSecrets(t *testing.T) {
	for text, want := range map[string]string{
		"via http://me:p%40s@s@proxy:3128/x":                                    "via http://me:xxxxx@proxy:3128/x",
		"a -----BEGIN EC PRIVATE KEY-----\nMHc\n-----END EC PRIVATE KEY----- b": "a xxxxx b",
		"join --token abcdef.0123456789abcdef now":                              "join --token abcdef.xxxxx now",
		"sent eyJhbGc.eyJzdWI.c2ln-_":                                           "sent xxxxx",
		`Proxy-Authorization: Basic bWU6cHc=`:                                   "Proxy-Authorization: Basic xxxxx",
		`{"password":"hunter2"} --oidc-client-secret=s3`:                        `{"password":"xxxxx"} --oidc-client-secret=xxxxx`,
		"https://10.0.0.2:8443/api image@sha256:ab":                             "https://10.0.0.2:8443/api image@sha256:ab",
	} {
		if got := Secrets(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
