package stripetest

import (
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"
)

const maxBodyBytes = 1 << 20

// answer is a response. The zero answer drops the connection.
type answer struct {
	status   int
	body     string
	replayed bool
}

func (a answer) ok() bool { return a.status == http.StatusOK }

// object is a JSON object in one of Stripe's shapes.
type object map[string]any

func (o object) answer(status int) answer {
	body, err := json.Marshal(o)
	if err != nil {
		panic(err) // objects hold only strings, numbers and other objects
	}
	return answer{status: status, body: string(body)}
}

func failure(status int, kind, code, param, message string) answer {
	return object{"error": object{"type": kind, "code": orNull(code), "param": orNull(param), "message": message}}.answer(status)
}

func invalid(status int, code, param, message string) answer {
	return failure(status, "invalid_request_error", code, param, message)
}

func noSuch(thing, id string) answer {
	return invalid(http.StatusNotFound, "resource_missing", "id", "No such "+thing+": '"+id+"'")
}

func orNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}

// request is what a route needs of an HTTP request.
type request struct {
	id    string // the last part of the path
	key   string
	form  url.Values
	fault Fault
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	a := s.serve(w, r)
	if a.status == 0 {
		panic(http.ErrAbortHandler)
	}
	w.Header().Set("Content-Type", "application/json")
	if a.replayed {
		w.Header().Set("Idempotent-Replayed", "true")
	}
	w.WriteHeader(a.status)
	_, _ = io.WriteString(w, a.body)
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) answer {
	// The SDK sends its bodies in chunks, with no length.
	r.Body = http.MaxBytesReader(w, r.Body, maxBodyBytes)
	route, run := s.route(r)
	switch key := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "); {
	case key != ReadKey && key != WriteKey:
		return invalid(http.StatusUnauthorized, "", "", "Invalid API Key provided: "+key)
	case run == nil:
		return invalid(http.StatusNotFound, "", "", "Unrecognized request URL.")
	case route == Create && key != WriteKey:
		return invalid(http.StatusForbidden, "", "", "The provided key does not have the required permissions for this endpoint.")
	case r.ParseForm() != nil:
		return invalid(http.StatusBadRequest, "", "", "Invalid request body.")
	}
	s.lock()
	defer s.mu.Unlock()
	fault := s.arrive(route)
	if a, turned := fault.turnAway(); turned {
		return a
	}
	a := run(request{path.Base(r.URL.Path), r.Header.Get("Idempotency-Key"), r.Form, fault})
	if fault.Mode == DropAfter {
		return answer{}
	}
	return a
}

func (s *Server) route(r *http.Request) (Route, func(request) answer) {
	switch line := r.Method + " " + r.URL.Path; {
	case line == "POST /v1/refunds":
		return Create, s.create
	case line == "GET /v1/refunds":
		return ListRefunds, s.listRefunds
	case line == "GET /v1/disputes":
		return ListDisputes, s.listDisputes
	case strings.HasPrefix(line, "GET /v1/refunds/"):
		return ReadRefund, s.readRefund
	case strings.HasPrefix(line, "GET /v1/charges/"):
		return ReadPayment, s.readCharge
	case strings.HasPrefix(line, "GET /v1/payment_intents/"):
		return ReadPayment, s.readIntent
	default:
		return "", nil
	}
}
