package sandbox

import (
	"cmp"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"io"
	"net/http"

	"github.com/refundgate/refundgate/internal/providers"
	"github.com/refundgate/refundgate/internal/providers/transport"
	"github.com/refundgate/refundgate/refund"
)

// Handler serves the shop contract, and under /sandbox/ the routes that steer
// the shop. Each route takes only its own token, and an empty one opens nothing.
func (s *Shop) Handler(readToken, writeToken string) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /orders/{id...}", s.contract(ReadOrder, readToken, s.readOrder))
	mux.Handle("POST /refunds", s.contract(Send, writeToken, s.send))
	mux.Handle("GET /refunds/{key...}", s.contract(Lookup, readToken, s.lookup))
	mux.Handle("GET /refunds", s.contract(List, readToken, s.list))

	mux.Handle("GET /sandbox/ledger", control(writeToken, s.showLedger))
	mux.Handle("PUT /sandbox/faults", control(writeToken, s.putFaults))
	mux.Handle("PUT /sandbox/orders", control(writeToken, s.putOrder))
	mux.Handle("POST /sandbox/settle", control(writeToken, s.settle))
	mux.Handle("POST /sandbox/forget-keys", control(writeToken, s.forgetKeys))
	return mux
}

// call is a request whose body has been read, so that it outlives its connection.
type call struct {
	*http.Request
	body   []byte
	faults plan
}

// action does what a route is for, and returns the body of its answer.
type action func(call) (any, error)

// admit answers for itself when it reports false.
func admit(w http.ResponseWriter, r *http.Request, token string) (call, bool) {
	if token == "" || subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+token)) != 1 {
		writeJSON(w, http.StatusUnauthorized, problem{Error: "this route needs another bearer token"})
		return call{}, false
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, transport.MaxBodyBytes))
	if err != nil {
		reply(w, nil, refund.Invalid("body", "must arrive whole, and be at most %d MiB", transport.MaxBodyBytes>>20))
		return call{}, false
	}
	return call{Request: r, body: body}, true
}

func control(token string, act action) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if c, ok := admit(w, r, token); ok {
			result, err := act(c)
			reply(w, result, err)
		}
	}
}

func (s *Shop) contract(route Route, token string, act action) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		before, after := s.arrive(route)
		c, ok := admit(w, r, token)
		if !ok {
			return
		}
		if before != nil {
			before(route)
		}
		c.faults = s.takeFaults(route)
		s.play(w, c.faults, func() (any, error) {
			if after != nil {
				defer after(route)
			}
			return act(c)
		})
	}
}

// play acts and answers, as far as the faults allow. A panic with
// ErrAbortHandler is net/http's way to drop a connection.
func (s *Shop) play(w http.ResponseWriter, p plan, act func() (any, error)) {
	switch {
	case !s.wait(p[DelayBefore]), p.has(DropBefore):
		panic(http.ErrAbortHandler)
	case p.has(LandLater):
		go func() {
			if s.wait(p[LandLater]) {
				_, _ = act() // nobody is left to tell
			}
		}()
		panic(http.ErrAbortHandler)
	case p.has(Answer):
		writeFault(w, p[Answer])
		return
	case p.has(Refuse):
		reply(w, nil, &providers.Refusal{Reason: cmp.Or(p[Refuse].Body, "the sandbox was told to refuse")})
		return
	}
	result, err := act()
	switch {
	case !s.wait(p[DelayAfter]), p.has(DropAfter):
		panic(http.ErrAbortHandler)
	case p.has(AnswerAfter):
		writeFault(w, p[AnswerAfter])
	default:
		reply(w, result, err)
	}
}

type problem struct {
	Error         string `json:"error,omitempty"`
	FailureReason string `json:"failure_reason,omitempty"`
}

// reply is the one place where errors become statuses.
func reply(w http.ResponseWriter, result any, err error) {
	refusal, refused := errors.AsType[*providers.Refusal](err)
	_, invalid := errors.AsType[*refund.FieldError](err)
	switch {
	case err == nil:
		writeJSON(w, http.StatusOK, result)
	case refused:
		writeJSON(w, http.StatusUnprocessableEntity, problem{FailureReason: refusal.Reason})
	case invalid:
		writeJSON(w, http.StatusUnprocessableEntity, problem{FailureReason: err.Error()})
	case errors.Is(err, providers.ErrNotFound):
		writeJSON(w, http.StatusNotFound, problem{Error: err.Error()})
	case errors.Is(err, providers.ErrOrderChanged):
		writeJSON(w, http.StatusPreconditionFailed, problem{Error: err.Error()})
	case errors.Is(err, errKeyReused):
		writeJSON(w, http.StatusConflict, problem{Error: err.Error()})
	default:
		writeJSON(w, http.StatusInternalServerError, problem{Error: err.Error()})
	}
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func writeFault(w http.ResponseWriter, f Fault) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(cmp.Or(f.Status, http.StatusServiceUnavailable))
	_, _ = io.WriteString(w, f.Body)
}
