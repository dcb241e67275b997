package extras

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"devk/pkg/internal/artifact/cache"
	"devk/pkg/internal/report/reason"
)

// makers serves each file with its own name as its content.
func makers(t *testing.T, names ...string) (Supply, Manifests, *httptest.Server) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, r.URL.Path[1:])
	}))
	t.Cleanup(server.Close)
	m := Manifests{Name: "test", Version: "v1", Root: server.URL + "/"}
	for _, name := range names {
		m.Files = append(m.Files, File{name, fmt.Sprintf("%x", sha256.Sum256([]byte(name)))})
	}
	return Supply{Store: &cache.Cache{Dir: t.TempDir(), Client: server.Client(), Log: slog.New(slog.DiscardHandler)}}, m, server
}

func cachedText(t *testing.T, s Supply, m Manifests) string {
	t.Helper()
	var text strings.Builder
	if blob, cached := s.CachedManifests(m); cached {
		if err := s.Store.CopyTo(&text, blob); err != nil {
			t.Fatal(err)
		}
	}
	return text.String()
}

func TestManifestsAreFetchedOnce(t *testing.T) {
	s, m, server := makers(t, "a", "b")
	for range 2 {
		if err := s.EnsureManifests(t.Context(), m, nil); err != nil || cachedText(t, s, m) != "\n---\na\n---\nb" {
			t.Fatalf("got %q, %v", cachedText(t, s, m), err)
		}
		server.Close()
	}
}

func TestChangedManifestsAreRefused(t *testing.T) {
	s, m, _ := makers(t, "a", "b")
	m.Files[1].Path = "other"
	if err := s.EnsureManifests(t.Context(), m, nil); !reason.Checksum.Is(err) || cachedText(t, s, m) != "" {
		t.Errorf("got %q, %v", cachedText(t, s, m), err)
	}
}

func TestAChartIsRenderedForEachSetOfValues(t *testing.T) {
	s, m, _ := makers(t, "chart")
	render := func(_ context.Context, _ *cache.Cache, release string, chart cache.Blob, values string) (string, error) {
		return fmt.Sprint(release, " ", chart.Size, " ", values), nil
	}
	for _, m.Values = range []string{"a: 1", "a: 2"} {
		if err := s.EnsureManifests(t.Context(), m, render); err != nil || cachedText(t, s, m) != "test 5 "+m.Values {
			t.Errorf("got %q, %v", cachedText(t, s, m), err)
		}
	}
}
