package redact

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"io/fs"
	"log/slog"
	"math/rand/v2"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"al.essio.dev/pkg/shellescape"

	"devk/pkg/internal/report/event"
	"devk/pkg/internal/report/reason"
)

func TestUsualFormsAreHidden(t *testing.T) {
	for text, want := range map[string]string{
		"via http://me:p%40s@s@proxy:3128/x":                                    "via http://me:xxxxx@proxy:3128/x",
		"a -----BEGIN EC PRIVATE KEY-----\nMHc\n-----END EC PRIVATE KEY----- b": "a xxxxx b",
		"join with abcdef.0123456789abcdef now":                                 "join with abcdef.xxxxx now",
		"sent eyJhbGc.eyJzdWI.c2ln-_":                                           "sent xxxxx",
		`Proxy-Authorization: Basic bWU6cHc=`:                                   "Proxy-Authorization: Basic xxxxx",
		`{"password":"hunter \"2"} --oidc-client-secret=s3`:                     `{"password":"xxxxx"} --oidc-client-secret=xxxxx`,
		`err="bad {\"apiKey\":\"k 1\"}"`:                                        `err="bad {\"apiKey\":\"xxxxx\"}"`,
		"run --password hunter2 --port 1":                                       "run --password xxxxx --port 1",
		`["--db-pass","hunter2","-v"]`:                                          `["--db-pass","xxxxx","-v"]`,
		"args:\n- --token\n- hunter 2\n- -v":                                    "args:\n- --token\n- xxxxx\n- -v",
		"- name: SECRET_KEY_BASE\n  value: hunter2\n":                           "- name: SECRET_KEY_BASE\n  value: xxxxx\n",
		`{"name":"PGPASSWORD","value":"hunter2"}`:                               `{"name":"PGPASSWORD","value":"xxxxx"}`,
		"db:\n  passphrase: two words\n  port: 1":                               "db:\n  passphrase: xxxxx\n  port: 1",
		"password: |\n  hunter2\nport: 1":                                       "password: |\n  xxxxx\nport: 1",
		"<password>hunter2</password>":                                          "<password>xxxxx</password>",
		"export STRIPE_KEY='a b'; ls":                                           "export STRIPE_KEY='xxxxx'; ls",
		"mysql -u root -phunter2 shop":                                          "mysql -u root -pxxxxx shop",
		"curl -s -u me:hunter2 http://shop":                                     "curl -s -u me:xxxxx http://shop",
		"as AKIA" + strings.Repeat("A", 16):                                     "as xxxxx",
		"release: " + inBase64(gzipped("anything")):                             "release: xxxxx",
		"file: " + inBase64("user=me\npassword=hunter2\n"):                      "file: xxxxx",
	} {
		if got := new(Filter).Text(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestOrdinaryTextStaysReadable(t *testing.T) {
	filter := new(Filter)
	filter.LearnSecret("username", "postgres")
	filter.LearnSecret("enabled", "true")
	filter.LearnSecret("password", "4711")
	filter.LearnSecret("config", "kind: Config\nmetadata:\n  level: debug\n")
	filter.LearnSetting("values.yaml", "secret: frontend")
	for _, text := range []string{
		"https://10.0.0.2:8443/api image@sha256:ab",
		"--tls-private-key-file=/pki/a.key --kubelet-client-key=/etc/kubernetes/a.key --enable-bootstrap-token-auth=true",
		`secret "db" not found; secretName: db; topologyKey: zone; key="kube-system/coredns"; token_manager.go:12] ok`,
		"docker login --password-stdin registry; app --token --verbose; PASSWORD=$(cat file) TOKEN=$OTHER",
		"the pod postgres-0 of frontend reads a ConfigMap's metadata for a debug run, as process 147110",
	} {
		if got := filter.Text(text); got != text {
			t.Errorf("got %q, want it unchanged", got)
		}
	}
	if got := filter.Text("the code is 4711."); got != "the code is xxxxx." {
		t.Errorf("a short password: got %q", got)
	}
}

func inBase64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func inJSON(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

func gzipped(text string) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write([]byte(text))
	_ = writer.Close()
	return packed.String()
}

// inPodLog wraps a text into the lines of a pod's log.
func inPodLog(text string) string {
	const lineBreak = "\n2026-01-02T03:04:05.123456789Z stdout F "
	return strings.TrimSuffix(regexp.MustCompile(`.{76}`).ReplaceAllString(text, "$0"+lineBreak), lineBreak)
}

func TestALearntValueIsHiddenInAnyEncoding(t *testing.T) {
	encodings := map[string]func(string) string{
		"raw": func(s string) string { return s }, "JSON": inJSON, "ASCII": strconv.QuoteToASCII, "shell": shellescape.Quote,
		"URL": url.QueryEscape, "URL path": url.PathEscape, "XML": html.EscapeString, "base64": inBase64,
		"JSON twice":     func(s string) string { return inJSON(inJSON(s)) },
		"hexadecimal":    func(s string) string { return strings.ToUpper(hex.EncodeToString([]byte(s))) },
		"base64 twice":   func(s string) string { return inBase64(inBase64(s)) },
		"basic login":    func(s string) string { return base64.URLEncoding.EncodeToString([]byte("user:" + s)) },
		"wrapped base64": func(s string) string { return inPodLog(inBase64(strings.Repeat("-", 49) + s)) },
		"gzip in base64": func(s string) string { return inPodLog(inBase64(gzipped(s + strings.ToUpper(s)))) },
	}
	random := rand.New(rand.NewPCG(1, 2))
	punctuation := []rune(`"'\/<>&%$ +=:;ü€`)
	for range 300 {
		// The value is made of words with punctuation between them, and no word may be left of it.
		var words []string
		var value string
		for i := range 2 + random.IntN(8) {
			if i > 0 {
				value += string(punctuation[random.IntN(len(punctuation))])
			}
			words = append(words, "Q"+strconv.FormatInt(1<<30+random.Int64N(1<<30), 36))
			value += words[i]
		}
		filter := new(Filter)
		filter.LearnSecret("data", value)
		for name, encode := range encodings {
			encoded := encode(value)
			got := filter.Text("before [" + encoded + "\n] after")
			middle := encoded[max(0, len(encoded)-12) : len(encoded)-4]
			leaks := strings.Contains(got, middle) || !strings.Contains(got, Hidden)
			for _, word := range words {
				leaks = leaks || strings.Contains(got, word)
			}
			if leaks || !strings.HasPrefix(got, "before [") || !strings.HasSuffix(got, "] after") {
				t.Fatalf("%q as %s: got %q", value, name, got)
			}
		}
	}
}

func TestThePartsOfASecretAreHidden(t *testing.T) {
	long := strings.Repeat("0123456789", 2) + "abcdefghijklmnopqrstuvwxyz"
	for value, part := range map[string]string{
		"first line\nsecond line\n":                       "second line",
		"[db]\nlogin = correct horse battery\n":           "correct horse battery",
		`{"a": {"b": ["quiet \"little\" mouse"]}}`:        `quiet "little" mouse`,
		`{"auths":{"r":{"auth":"bWU6aHVudGVyMjAyNg=="}}}`: "hunter2026",
		"postgres://shop:Open-Sesame@db/shop":             "Open-Sesame",
		gzipped("a value that was stored in gzip"):        "a value that was stored in gzip",
		long: long[3:30],
		"\x00\x01" + strings.Repeat("\xfe\x07\x9a\x11", 999): inBase64("\x00\x01" + strings.Repeat("\xfe\x07\x9a\x11", 30))[:76],
	} {
		filter := new(Filter)
		filter.LearnSecret("file", value)
		if got := filter.Text("saw " + part + " there"); got != "saw xxxxx there" {
			t.Errorf("a part of %.60q: got %q", value, got)
		}
	}
}

func TestCredentialsOutsideSecretsAreHiddenWhereAPodPrintsThem(t *testing.T) {
	filter := new(Filter)
	filter.LearnSetting("API_KEY", "first-value")
	filter.LearnSetting("app.ini", "port = 8080\npassword = second value\n")
	filter.LearnSetting("release", inBase64(gzipped(`{"config":{"adminPassword":"third-value"}}`)))
	filter.LearnCommand([]string{"app", "--password", "fourth value", "--token=fifth value", "--name", "frontend"})
	got := filter.Text("first-value, second value, third-value, fourth value, fifth value, frontend, 8080")
	if want := "xxxxx, frontend, 8080"; !strings.HasSuffix(got, want) || strings.Contains(got, "value") {
		t.Errorf("got %q", got)
	}
}

func TestAnObjectKeepsItsShape(t *testing.T) {
	filter := new(Filter)
	filter.LearnSecret("data", "learnt-value")
	var object map[string]any
	if err := json.Unmarshal([]byte(`{"args": ["--password", "a b", "--port", "1"], "binaryData": {"f": "AAAA"}, "replicas": 2,
		"data": {"API_KEY": "c", "learnt-value": "is learnt-value"},
		"env": [{"name": "DB_PASS", "value": "d"}, {"name": "A", "value": "e"}],
		"secretName": "db"}`), &object); err != nil {
		t.Fatal(err)
	}
	filter.Object(object)
	const want = `{"args":["--password","xxxxx","--port","1"],"binaryData":{"f":"xxxxx"},"data":{"API_KEY":"xxxxx","xxxxx":"is xxxxx"},` +
		`"env":[{"name":"DB_PASS","value":"xxxxx"},{"name":"A","value":"e"}],"replicas":2,"secretName":"db"}`
	if got, _ := json.Marshal(object); string(got) != want {
		t.Errorf("got %s", got)
	}
}

func TestEventsLogsAndErrorsAreFiltered(t *testing.T) {
	const value = "learnt-value"
	filter := new(Filter)
	filter.LearnSecret("data", value)
	failure := reason.Unhealthy.New("{part} fails", "part", value).WithFix("Run: {command}", "command", value).
		Because(errors.Join(Quote("its last words"), fmt.Errorf("%s: %w", value, fs.ErrNotExist)))
	filter.Withhold(Quotes(failure))

	var out strings.Builder
	filter.Reporter(func(e event.Event) { fmt.Fprintln(&out, e.Message, e.Problem, e.Problem.Fix()) }).Warn(failure)
	filter.Logger(slog.New(slog.NewTextHandler(&out, nil))).With("a", value).Info(value, "args", []string{value}, "error", failure)
	err := filter.Error(failure)
	fmt.Fprintln(&out, err)
	if got := out.String(); strings.Contains(got, value) || strings.Contains(got, "last words") || strings.Count(got, LeftOut) != 3 {
		t.Errorf("got %s", got)
	}
	if !errors.Is(err, fs.ErrNotExist) || !reason.Unhealthy.Is(err) {
		t.Errorf("the filtered error no longer matches its causes: %v", err)
	}
}

func TestAnyTextCanBeLearntAndFiltered(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	parts := []string{`\`, `\u`, "d83d", "%", "&", ";", `"`, "'", "\n", " ", "=", ":", "--token", "password", ">", "|", "$", "\xff", "H4sI",
		"2026-01-02T03:04:05Z stdout F ", "2026-01-02T03:04:05Z std", "abcdef", "0123456789", "-----"}
	text := func() (made string) {
		for range random.IntN(12) {
			made += parts[random.IntN(len(parts))]
		}
		return made
	}
	for range 20 {
		filter := new(Filter)
		for range 200 {
			value := text()
			filter.LearnSecret("data", value)
			filter.LearnSetting(text(), text())
			got := filter.Text(text() + " " + value + " " + text())
			if len(strings.TrimSpace(value)) >= shortestValue && strings.Contains(got, value) {
				t.Fatalf("%q is left in %q", value, got)
			}
		}
	}
}

func BenchmarkText(b *testing.B) {
	filter := new(Filter)
	filter.LearnSecret("password", "correct-horse-battery-staple")
	log := strings.Repeat(`2026-01-02T03:04:05.123456789Z stderr F I0102 03:04:05.1 1 reconciler.go:251] "volume started" `+
		`name="kubernetes.io/projected/0f8fad5b-d9cb-469f-a165-70867728950e-kube-api-access" pod="kube-system/coredns"`+"\n", 5000)
	b.SetBytes(int64(len(log)))
	for b.Loop() {
		filter.Text(log)
	}
}
