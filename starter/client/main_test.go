package client_test

import (
	"context"
	"errors"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/refundgate/refundgate/internal/gatetest"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/starter/client"
	"github.com/refundgate/refundgate/starter/startertest"
)

// app calls the real gate that the examples run against.
var app *client.Client

func TestMain(m *testing.M) {
	t := &examples{}
	defer t.close()
	dir := must(os.MkdirTemp("", "examples"))(t)
	s := must(store.OpenSQLite(t.Context(), filepath.Join(dir, "refundgate.db")))(t)
	t.Cleanup(func() { _, _ = s.Close(), os.RemoveAll(dir) })
	g := gatetest.On(t, s)
	g.SetPolicy(`
name: examples
rules:
  - {id: small, when: 'refund.amount <= money("20.00 USD")', then: auto}
  - {id: other, when: 'refund.amount > money("20.00 USD")', then: confirm}`)
	server := httptest.NewServer(startertest.Handler(g))
	defer server.Close()
	g.Check(errors.Join(os.Setenv("REFUNDGATE_URL", server.URL), os.Setenv("REFUNDGATE_KEY", g.AppKey)))
	app = must(client.New(client.Options{URL: server.URL, Key: g.AppKey}))(t)
	m.Run()
}

// examples is as much of a [testing.TB] as a test gate needs, since an example
// is given none.
type examples struct {
	testing.TB
	cleanups []func()
}

func (*examples) Helper()                  {}
func (*examples) Fatal(args ...any)        { log.Fatal(args...) }
func (*examples) Context() context.Context { return context.Background() }
func (e *examples) Cleanup(f func())       { e.cleanups = append(e.cleanups, f) }

func (e *examples) close() {
	for _, cleanup := range slices.Backward(e.cleanups) {
		cleanup()
	}
}

func must[T any](value T, err error) func(testing.TB) T { return gatetest.Must(value, err) }
