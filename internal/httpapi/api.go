// Package httpapi is what the agent API and the review API share: reading JSON
// strictly, bearer authentication, problem details and one OpenAPI document.
package httpapi

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"go.uber.org/zap"

	"github.com/refundgate/refundgate/refund"
)

// API serves everything under /v1/, and its description at /openapi.json and
// /openapi.yaml.
type API struct {
	huma huma.API
	mux  *http.ServeMux
	log  *zap.Logger
}

// huma takes these settings from package variables.
var configureHuma = sync.OnceFunc(func() {
	huma.NewError = fromHuma
	huma.ValidateStrictCasing = true
	huma.DefaultArrayNullable = false
})

// New returns an API with no operations yet.
func New(log *zap.Logger) *API {
	configureHuma()
	config := huma.DefaultConfig("Refundgate", "1")
	config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", nil // the docs page loads scripts from elsewhere
	format := huma.Format{Marshal: huma.DefaultJSONFormat.Marshal, Unmarshal: Unmarshal}
	config.Formats = map[string]huma.Format{"application/json": format, "json": format}
	config.Transformers = []huma.Transformer{noteProblem}
	config.Components.Schemas = newInputRegistry()
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{}
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		WriteProblem(w, refund.Refuse(refund.NotFound, "There is no such route and method; /openapi.json lists them."))
	})
	return &API{humago.New(mux, config), mux, log}
}

// OpenAPI is the document, for those who add to it.
func (a *API) OpenAPI() *huma.OpenAPI { return a.huma.OpenAPI() }

// Mount adds the API's paths to a mux.
func (a *API) Mount(mux *http.ServeMux) {
	for _, pattern := range []string{"/v1/", "/openapi.json", "/openapi.yaml"} {
		mux.Handle(pattern, a)
	}
}

func (a *API) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	KeepPrivate(w)
	if err := CheckURL(r); err != nil {
		WriteProblem(w, err)
		return
	}
	// Every body is JSON, whatever `curl -d` calls it. Only a bearer
	// authenticates here, so a form on another site gains nothing by that.
	r.Header.Set("Content-Type", "application/json")
	a.mux.ServeHTTP(w, r)
}

// KeepPrivate keeps an answer out of caches, and from being taken for a page.
func KeepPrivate(w http.ResponseWriter) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
}

// CheckURL refuses a path or query that is not printable text. No id can hold
// such a character, and PostgreSQL would fail on some.
func CheckURL(r *http.Request) error {
	parts := []string{r.URL.Path}
	for _, values := range r.URL.Query() {
		parts = append(parts, values...)
	}
	if text := strings.Join(parts, " "); !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		return refund.Refuse(refund.Malformed, "The URL holds a control character, or bytes that are not UTF-8.")
	}
	return nil
}

// Bearer returns the token of an Authorization header, or "".
func Bearer(header string) string {
	scheme, token, _ := strings.Cut(header, " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// Guard authenticates a bearer as a caller of type C. If it lets the call in, it
// calls serve, which answers and returns the error that it answered with. The
// body is not read before that.
type Guard[C any] func(ctx context.Context, bearer string, serve func(C) error) error

// call is one request on its way through a guard and huma.
type call struct {
	caller any
	err    error
}

type callKey struct{}

// Handle adds an operation that only callers whom the guard lets in can reach.
func Handle[C, I, O any](a *API, op huma.Operation, guard Guard[C], handler func(context.Context, C, *I) (*O, error)) {
	op.MaxBodyBytes = MaxBodyBytes
	op.Middlewares = huma.Middlewares{func(ctx huma.Context, next func(huma.Context)) {
		var c *call
		err := guard(ctx.Context(), Bearer(ctx.Header("Authorization")), func(caller C) error {
			c = &call{caller: caller}
			next(huma.WithValue(ctx, callKey{}, c))
			return c.err
		})
		LogFailure(ctx.Context(), a.log, op.OperationID, err)
		if c == nil {
			_, w := humago.Unwrap(ctx)
			WriteProblem(w, err)
		}
	}}
	huma.Register(a.huma, op, func(ctx context.Context, in *I) (*O, error) {
		out, err := handler(ctx, ctx.Value(callKey{}).(*call).caller.(C), in)
		if err != nil {
			return nil, newProblem(err)
		}
		return out, nil
	})
	allowNull(a.OpenAPI().Components.Schemas)
}

// LogFailure logs an error that is the gate's own: neither a refusal nor the
// result of the caller leaving.
func LogFailure(ctx context.Context, log *zap.Logger, operation string, err error) {
	if _, refused := errors.AsType[refund.Code](err); err != nil && !refused && ctx.Err() == nil {
		log.Error("call failed", zap.String("operation", operation), zap.Error(err))
	}
}

// noteProblem sees every answer, so it also learns of the refusals that huma
// makes before a handler runs.
func noteProblem(ctx huma.Context, _ string, body any) (any, error) {
	if p, ok := body.(*Problem); ok {
		setHeaders(p.Problem, ctx.SetHeader)
		if c, ok := ctx.Context().Value(callKey{}).(*call); ok {
			c.err = p.cause
		}
	}
	return body, nil
}
