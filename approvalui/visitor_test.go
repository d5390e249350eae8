package approvalui_test

import (
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/refundgate/refundgate/internal/auth"
	"github.com/refundgate/refundgate/internal/store"
)

// visitor is a browser with cookies and no scripts.
type visitor struct {
	t      testing.TB
	url    string
	client *http.Client
}

// shown is the page that a call ended on.
type shown struct {
	t      testing.TB
	Status int
	URL    *url.URL
	Header http.Header
	HTML   string
}

func (d *desk) visitor() *visitor {
	return &visitor{d.t, d.URL, &http.Client{Jar: must(cookiejar.New(nil))(d.t)}}
}

// signIn returns a visitor who has used a person's link.
func (d *desk) signIn(person store.Reviewer) *visitor {
	d.t.Helper()
	v := d.visitor()
	v.post(auth.LinkPath, url.Values{"token": {d.secret(auth.Link, person)}}).expect(200, "Inbox")
	return v
}

// do takes headers as pairs of name and value.
func (v *visitor) do(method, path, body string, headers ...string) shown {
	v.t.Helper()
	request := must(http.NewRequestWithContext(v.t.Context(), method, v.url+path, strings.NewReader(body)))(v.t)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := v.client.Do(request)
	if err != nil {
		v.t.Fatal(err)
	}
	defer response.Body.Close()
	return shown{v.t, response.StatusCode, response.Request.URL, response.Header, string(must(io.ReadAll(response.Body))(v.t))}
}

func (v *visitor) get(path string, headers ...string) shown {
	v.t.Helper()
	return v.do(http.MethodGet, path, "", headers...)
}

func (v *visitor) post(path string, form url.Values, headers ...string) shown {
	v.t.Helper()
	return v.do(http.MethodPost, path, form.Encode(), headers...)
}

// decide sends a decision's form, with more fields as pairs of name and value.
func (v *visitor) decide(r store.Request, choice string, more ...string) shown {
	v.t.Helper()
	form := url.Values{"decision": {choice}, "fingerprint": {string(r.Fingerprint)}}
	for i := 0; i < len(more); i += 2 {
		form.Set(more[i], more[i+1])
	}
	return v.post(pathOf(r)+"/decisions", form)
}

func pathOf(r store.Request) string { return "/reviews/" + string(r.ID) }

var tag = regexp.MustCompile(`<[^>]*>`)

func (s shown) text() string {
	return strings.Join(strings.Fields(html.UnescapeString(tag.ReplaceAllString(s.HTML, ""))), " ")
}

// expect stops the test unless the page has the status and says each phrase.
func (s shown) expect(status int, phrases ...string) shown {
	s.t.Helper()
	text := s.text()
	if s.Status != status {
		s.t.Fatalf("%s answered %d, want %d: %.2000s", s.URL.Path, s.Status, status, text)
	}
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			s.t.Fatalf("%s does not say %q: %.4000s", s.URL.Path, phrase, text)
		}
	}
	return s
}

// omits looks in the markup too.
func (s shown) omits(phrases ...string) shown {
	s.t.Helper()
	for _, phrase := range phrases {
		if strings.Contains(s.HTML, phrase) || strings.Contains(s.text(), phrase) {
			s.t.Fatalf("%s holds %q: %.4000s", s.URL.Path, phrase, s.text())
		}
	}
	return s
}

func (s shown) at(path string) shown {
	s.t.Helper()
	if s.URL.Path != path {
		s.t.Fatalf("ended on %s, want %s", s.URL, path)
	}
	return s
}

// find returns the first group of each match in the markup.
func (s shown) find(pattern string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(s.HTML, -1) {
		found = append(found, html.UnescapeString(match[1]))
	}
	return found
}
