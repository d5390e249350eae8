package approvalui

import (
	"context"
	"errors"
	"net/http"
	"net/url"

	"go.uber.org/zap"

	"github.com/refundgate/refundgate/internal/httpapi"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

// maxFormBytes fits a reason and a note at their limits, and the largest bulk approval.
const maxFormBytes = 256 << 10

var pageHeaders = map[string]string{
	"Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
	"Cache-Control":              "no-store",
	"Cross-Origin-Opener-Policy": "same-origin",
	"Referrer-Policy":            "same-origin", // with none at all, browsers send forms with a null Origin
	"X-Content-Type-Options":     "nosniff",
	"X-Frame-Options":            "DENY",
}

// visit is one call of a page.
type visit struct {
	*http.Request
	w      http.ResponseWriter
	person store.Reviewer // the zero Reviewer on a public page
}

// handler answers a visit, or returns the error to show in its place.
type handler func(*visit) error

// public serves a page to anyone.
func (d *Desk) public(serve handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range pageHeaders {
			w.Header().Set(name, value)
		}
		v := &visit{Request: r, w: w}
		err := v.parse()
		if err == nil {
			err = serve(v)
		}
		if err != nil {
			d.showError(v, err)
		}
	})
}

// private serves a page to those who are signed in and, if roles are given,
// hold one of them.
func (d *Desk) private(serve handler, roles ...refund.Role) http.Handler {
	return d.public(func(v *visit) (err error) {
		switch v.person, err = d.signedIn(v); {
		case errors.Is(err, refund.Unauthorized):
			return d.askToSignIn(v)
		case err != nil:
			return err
		case !admits(roles, v.person):
			return d.audited(v.Context(), v.person, "open_page", refund.Refuse(refund.RoleRequired, "This page needs the role %s.", roles[0]))
		}
		return serve(v)
	})
}

func (v *visit) parse() error {
	if err := httpapi.CheckURL(v.Request); err != nil {
		return err
	}
	v.Body = http.MaxBytesReader(v.w, v.Body, maxFormBytes)
	err := v.ParseForm()
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return refund.Refuse(refund.TooLarge, "The form is larger than the limit of %d bytes.", maxFormBytes)
	} else if err != nil {
		return refund.Refuse(refund.Malformed, "The form could not be read.")
	}
	return nil
}

func (v *visit) requestID() refund.ID { return refund.ID(v.PathValue("id")) }

func (v *visit) redirect(to string) error {
	http.Redirect(v.w, v.Request, to, http.StatusSeeOther)
	return nil
}

// withParam is this page's address with one parameter set.
func (v *visit) withParam(name, value string) string {
	query := v.URL.Query()
	query.Set(name, value)
	return (&url.URL{Path: v.URL.Path, RawQuery: query.Encode()}).String()
}

// lasting is the context for work that must go on if the browser leaves.
func (v *visit) lasting() context.Context { return context.WithoutCancel(v.Context()) }

func isRefusal(err error) bool {
	_, refused := errors.AsType[refund.Code](err)
	return refused
}

func (d *Desk) showError(v *visit, err error) {
	if v.Context().Err() != nil {
		return
	}
	if !isRefusal(err) {
		d.Log.Error("page failed", zap.String("route", v.Pattern), zap.Error(err))
	}
	problem := httpapi.ProblemOf(err)
	if err := d.show(v, page{Name: "error", Title: problem.Title, Status: problem.Status, Data: problem}); err != nil {
		http.Error(v.w, problem.Detail, problem.Status)
	}
}
