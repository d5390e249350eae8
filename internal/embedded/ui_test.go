package embedded

import (
	"net/http"
	"net/http/httptest"
	"net/netip"
	"regexp"
	"strings"
	"testing"

	"go.uber.org/zap"
)

func TestUIShowsWorkflowsAndChangesNone(t *testing.T) {
	t.Parallel()
	s, _ := start(t, Options{Dir: t.TempDir()})
	startEcho(t, dial(t, s.Address()), "shown")
	ui := startUI(t, s)

	page := get(t, ui, "/temporal/namespaces/default/workflows")
	script := regexp.MustCompile(`/temporal/_app/[^"]+\.js`).FindString(page)
	if script == "" {
		t.Fatalf("the page names no script under the prefix:\n%s", page)
	}
	if get(t, ui, script) == page {
		t.Errorf("%s is the page again, not a script", script)
	}

	const workflow = "/temporal/api/v1/namespaces/default/workflows/shown"
	wantText(t, get(t, ui, workflow), "WORKFLOW_EXECUTION_STATUS_RUNNING")
	wantText(t, get(t, ui, "/temporal/api/v1/settings"), `"DisableNewsFetch":true`, `"NotifyOnNewVersion":false`)

	terminate := httptest.NewRequestWithContext(t.Context(), http.MethodPost, workflow+"/terminate", strings.NewReader("{}"))
	terminate.Header.Set("Cookie", csrfCookie+"=token")
	terminate.Header.Set("X-Csrf-Token", "token")
	if got := serve(ui, terminate); got.Code != http.StatusMethodNotAllowed {
		t.Errorf("terminate answered %d %s, want 405", got.Code, got.Body)
	}
}

func TestUIIsNotShownOurCredentials(t *testing.T) {
	t.Parallel()
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = r.Header.Write(w)
	}))
	defer mirror.Close()
	proxy := newUIProxy(netip.MustParseAddrPort(mirror.Listener.Addr().String()), mirror.Client().Transport, zap.NewNop())

	r := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/temporal/", nil)
	r.Header.Set("Cookie", "session=secret; _csrf=token")
	r.Header.Set("Authorization", "Bearer secret")
	seen := serve(proxy, r).Body.String()

	wantText(t, seen, "Cookie: _csrf=token")
	if strings.Contains(seen, "secret") {
		t.Errorf("the UI was sent:\n%s", seen)
	}
}

func TestUIRefusesAPathItCannotServe(t *testing.T) {
	t.Parallel()
	for _, path := range []string{"", "/", "temporal", "/temporal/"} {
		_, err := StartUI(UIOptions{Frontend: anyPort, PublicPath: path})
		wantError(t, err, "must look like /temporal")
	}
}

func startUI(t *testing.T, s *Server) *UI {
	t.Helper()
	ui, err := StartUI(UIOptions{Frontend: s.Address(), PublicPath: "/temporal"})
	must(t, err)
	t.Cleanup(func() { must(t, ui.Close()) })
	return ui
}

func get(t *testing.T, h http.Handler, path string) string {
	t.Helper()
	got := serve(h, httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil))
	if got.Code != http.StatusOK {
		t.Fatalf("GET %s answered %d %s", path, got.Code, got.Body)
	}
	return got.Body.String()
}

func serve(h http.Handler, r *http.Request) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	return w
}

func wantText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("no %s in:\n%s", part, got)
		}
	}
}
