package notify_test

import (
	"crypto/tls"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"mime/quotedprintable"
	"net"
	"net/http"
	"net/http/httptest"
	"net/mail"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/refundgate/refundgate/refund"
)

// The secrets, which are in the environment under the same names.
const (
	hookSecret   = "whsec_b2xkLW9sZC1vbGQtb2xkLW9sZC1vbGQtb2xk"
	nextSecret   = "whsec_bmV3LW5ldy1uZXctbmV3LW5ldy1uZXctbmV3"
	mailPassword = "mail-password-5d1c"
	slackToken   = "T000/B000/slack-token-81f3"
)

func TestMain(m *testing.M) {
	setenv("HOOK_SECRET", hookSecret)
	setenv("BOTH_SECRETS", hookSecret+" "+nextSecret)
	setenv("MAIL_PASSWORD", mailPassword)
	m.Run()
}

// setenv is for parallel tests, each of which uses names of its own.
func setenv(name, value string) {
	if err := os.Setenv(name, value); err != nil {
		panic(err)
	}
}

// inbox is what a server has been sent.
type inbox[T any] struct {
	mu    sync.Mutex
	items []T
}

func (in *inbox[T]) put(item T) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.items = append(in.items, item)
}

// take returns what has come since it was last called.
func (in *inbox[T]) take() (items []T) {
	in.mu.Lock()
	defer in.mu.Unlock()
	items, in.items = in.items, nil
	return items
}

type call struct {
	header http.Header
	body   []byte
}

func (c call) id() string { return c.header.Get("webhook-id") }

// event checks the signature as a host application would.
func (c call) event(t *testing.T, secret string) (e refund.Event) {
	t.Helper()
	if err := must(standardwebhooks.NewWebhook(secret))(t).Verify(c.body, c.header); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(c.body, &e); err != nil {
		t.Fatal(err)
	}
	return e
}

// receiver is an HTTP server that keeps every call, and answers 200 by default.
type receiver struct {
	*httptest.Server
	inbox[call]
	t      *testing.T
	answer atomic.Pointer[http.HandlerFunc]
}

func newReceiver(t *testing.T) *receiver {
	r := &receiver{t: t}
	r.answerWith(http.StatusOK, "ok")
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		r.put(call{req.Header, body})
		(*r.answer.Load())(w, req)
	}))
	t.Cleanup(r.Close)
	return r
}

func (r *receiver) handle(h http.HandlerFunc) { r.answer.Store(&h) }

// answerWith takes headers as pairs of name and value.
func (r *receiver) answerWith(status int, body string, headers ...string) {
	r.handle(func(w http.ResponseWriter, _ *http.Request) {
		for pair := range slices.Chunk(headers, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	})
}

// hang never answers. The channel gets a value as each call arrives.
func (r *receiver) hang() <-chan struct{} {
	arrived := make(chan struct{}, 100)
	r.handle(func(_ http.ResponseWriter, req *http.Request) {
		arrived <- struct{}{}
		<-req.Context().Done()
	})
	return arrived
}

// webhook configures the receiver as a webhook of the app "support".
func (r *receiver) webhook(more string) string {
	return fmt.Sprintf(`{url: "%s", secret_env: HOOK_SECRET, apps: [support], %s}`, r.URL, more)
}

var slackVariables atomic.Int64

func (r *receiver) slack(more string) string {
	name := fmt.Sprint("SLACK_URL_", slackVariables.Add(1))
	setenv(name, r.URL+"/services/"+slackToken)
	return fmt.Sprintf(`{url_env: %s, %s}`, name, more)
}

// expect takes the webhooks that have come, which must be of these types, in any order.
func (r *receiver) expect(want ...refund.EventType) (events []refund.Event) {
	r.t.Helper()
	var got []refund.EventType
	for _, c := range r.take() {
		e := c.event(r.t, hookSecret)
		events, got = append(events, e), append(got, e.Type)
	}
	expectSame(r.t, got, want)
	return events
}

type letter struct {
	to        string
	header    mail.Header
	body      string
	encrypted bool
	signedIn  bool
}

// mailServer is an SMTP server that keeps every letter.
type mailServer struct {
	inbox[letter]
	t       *testing.T
	port    int
	caFile  string
	refused sync.Map // an address's reply code
}

// newMailServer offers "starttls", "implicit" TLS or "none".
func newMailServer(t *testing.T, security string) *mailServer {
	m := &mailServer{t: t}
	server := smtp.NewServer(smtp.BackendFunc(func(c *smtp.Conn) (smtp.Session, error) { return &mailSession{server: m, conn: c}, nil }))
	server.ErrorLog, server.AllowInsecureAuth = log.New(io.Discard, "", 0), true
	listener := listen(t)
	m.port = portOf(listener)
	if security != "none" {
		server.TLSConfig, m.caFile = certificate(t)
	}
	if security == "implicit" {
		listener = tls.NewListener(listener, server.TLSConfig)
	}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	return m
}

func listen(t *testing.T) net.Listener {
	listener := must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))(t)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func portOf(l net.Listener) int { return l.Addr().(*net.TCPAddr).Port }

// certificate borrows httptest's, which is good for 127.0.0.1.
func certificate(t *testing.T) (_ *tls.Config, caFile string) {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	caFile = filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(caFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	return &tls.Config{Certificates: server.TLS.Certificates}, caFile
}

func emailAt(port int, more string) string {
	return fmt.Sprintf(`email: {host: 127.0.0.1, port: %d, from: "Refundgate <gate@shop.example>", %s}`, port, more)
}

// expect takes the letters that have come, which must all have the words in
// their subject and be to these people.
func (m *mailServer) expect(subject string, people ...string) []letter {
	m.t.Helper()
	var got []string
	letters := m.take()
	for _, l := range letters {
		expectText(m.t, l.header.Get("Subject"), subject)
		got = append(got, strings.TrimSuffix(l.to, "@shop.example"))
	}
	expectSame(m.t, got, people)
	return letters
}

type mailSession struct {
	letter
	server *mailServer
	conn   *smtp.Conn
}

func (*mailSession) Reset()                               {}
func (*mailSession) Logout() error                        { return nil }
func (*mailSession) Mail(string, *smtp.MailOptions) error { return nil }
func (*mailSession) AuthMechanisms() []string             { return []string{sasl.Plain} }

func (s *mailSession) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, user, password string) error {
		if s.signedIn = user == "gate" && password == mailPassword; !s.signedIn {
			return smtp.ErrAuthFailed
		}
		return nil
	}), nil
}

func (s *mailSession) Rcpt(to string, _ *smtp.RcptOptions) error {
	if code, refused := s.server.refused.Load(to); refused {
		return &smtp.SMTPError{Code: code.(int), Message: "no mail for " + to}
	}
	s.to = to
	return nil
}

func (s *mailSession) Data(r io.Reader) error {
	parsed, err := mail.ReadMessage(r)
	if err != nil {
		return err
	}
	body, err := io.ReadAll(quotedprintable.NewReader(parsed.Body))
	s.header, s.body = parsed.Header, string(body)
	_, s.encrypted = s.conn.TLSConnectionState()
	s.server.put(s.letter)
	return err
}
