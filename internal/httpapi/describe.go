package httpapi

import (
	"reflect"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/refundgate/refundgate/refund"
)

// JSON describes a body of type T.
func JSON[T any](a *API) map[string]*huma.MediaType {
	return map[string]*huma.MediaType{"application/json": {Schema: a.schema(reflect.TypeFor[T]())}}
}

// Component returns the document's schema of a struct type, for those who know
// more of it than its tags say.
func Component[T any](a *API) *huma.Schema {
	return a.OpenAPI().Components.Schemas.SchemaFromRef(a.schema(reflect.TypeFor[T]()).Ref)
}

func (a *API) schema(t reflect.Type) *huma.Schema {
	registry := a.OpenAPI().Components.Schemas
	defer allowNull(registry)
	return registry.Schema(t, true, "")
}

// Refusals describes an operation's problem responses: each status, with the
// codes that it may carry.
func (a *API) Refusals(codes ...refund.Code) map[string]*huma.Response {
	content := map[string]*huma.MediaType{ProblemType: {Schema: a.schema(reflect.TypeFor[Problem]())}}
	byStatus := map[int][]string{}
	for _, code := range codes {
		status := answers[code].status
		byStatus[status] = append(byStatus[status], "`"+string(code)+"`")
	}
	responses := map[string]*huma.Response{"default": {Description: "Refused.", Content: content}}
	for status, names := range byStatus {
		responses[strconv.Itoa(status)] = &huma.Response{Description: "Refused as " + strings.Join(names, ", ") + ".", Content: content}
	}
	return responses
}
