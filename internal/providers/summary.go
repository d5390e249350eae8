package providers

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"syscall"
	"unicode"

	"github.com/refundgate/refundgate/refund"
)

// Failure is an error in two parts, of which only the first may be logged.
type Failure struct {
	Phrase string // our own words: no id, address or provider's text
	Detail string // may quote the provider; never holds a credential
	Kind   error  // such as ErrNotSent; nil where the failure proves nothing
}

func (f *Failure) Error() string {
	if f.Detail == "" {
		return f.Phrase
	}
	return f.Phrase + ": " + f.Detail
}

func (f *Failure) Unwrap() error { return f.Kind }

// Answered reports an HTTP status that is not the one hoped for.
func Answered(status int, words string, kind error) *Failure {
	return &Failure{Phrase: fmt.Sprintf("answered %d", status), Detail: Excerpt(words), Kind: kind}
}

// Nonsense reports an answer that is not the thing asked for. The name of a
// [refund.FieldError]'s field is ours, and so safe to log.
func Nonsense(thing string, err error) *Failure {
	phrase := "answered with an invalid " + thing
	if e, ok := errors.AsType[*refund.FieldError](err); ok {
		return &Failure{Phrase: phrase + ": " + e.Field, Detail: Excerpt(e.Problem)}
	}
	return &Failure{Phrase: phrase, Detail: Excerpt(err.Error())}
}

// Excerpt cuts a provider's words to 500 characters of text that any database
// stores: valid UTF-8, on one line, with no NUL.
func Excerpt(words string) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, fmt.Sprintf("%.500s", words)))
}

// Summary describes a provider's error in a short phrase that is safe for logs
// and for Temporal: it holds no id, address or provider's text.
func Summary(err error) string {
	if err == nil {
		return ""
	}
	if f, ok := errors.AsType[*Failure](err); ok {
		return f.Phrase
	}
	if _, ok := errors.AsType[*Refusal](err); ok {
		return "refused"
	}
	for _, known := range []error{ErrNotFound, ErrOrderChanged, ErrNotSent, ErrCannotList, ErrEndlessList} {
		if errors.Is(err, known) {
			return known.Error()
		}
	}
	return networkSummary(err)
}

func networkSummary(err error) string {
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return "host name not resolved"
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "certificate not trusted"
	}
	if e, ok := errors.AsType[net.Error](err); ok && e.Timeout() {
		return "timed out"
	}
	switch {
	case errors.Is(err, context.Canceled):
		return "canceled"
	case errors.Is(err, syscall.ECONNREFUSED):
		return "connection refused"
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.EPIPE):
		return "connection dropped"
	default:
		return "failed"
	}
}
