package httpapi

import (
	"net/http"
	"reflect"

	"github.com/danielgtaylor/huma/v2"

	"github.com/refundgate/refundgate/refund"
)

func newRegistry() huma.Registry {
	configureHuma()
	return huma.NewMapRegistry("#/components/schemas/", huma.DefaultSchemaNamer)
}

// newInputRegistry lets an amount be a JSON string or a number.
func newInputRegistry() huma.Registry {
	registry := newRegistry()
	registry.RegisterTypeAlias(reflect.TypeFor[refund.Decimal](), reflect.TypeFor[decimal]())
	return registry
}

type decimal string

func (decimal) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{OneOf: []*huma.Schema{{Type: huma.TypeString}, {Type: huma.TypeNumber}}}
}

// Decoder returns a function that reads JSON as strictly as a route reads its
// body, and refuses it in the same words.
func Decoder[T any]() func(data []byte) (T, error) {
	registry := newInputRegistry()
	schema := registry.Schema(reflect.TypeFor[T](), true, "")
	return func(data []byte) (value T, err error) {
		var tree any
		if err := Unmarshal(data, &tree); err != nil {
			return value, malformed(err.Error())
		}
		path, result := huma.NewPathBuffer(nil, 0), &huma.ValidateResult{}
		path.Push("body")
		if huma.Validate(registry, schema, path, huma.ModeWriteToServer, tree, result); len(result.Errors) > 0 {
			return value, refusalOf(http.StatusUnprocessableEntity, "", result.Errors)
		}
		if err := Unmarshal(data, &value); err != nil {
			return value, invalid(&huma.ErrorDetail{Location: "body", Message: err.Error()})
		}
		return value, nil
	}
}

// SchemaOf is T's JSON Schema in the plain form that every model's API takes:
// it has no references, and amounts are strings.
func SchemaOf[T any]() *huma.Schema {
	registry := newRegistry()
	root := registry.Schema(reflect.TypeFor[T](), true, "")
	allowNull(registry)
	return inline(registry, root)
}

func inline(registry huma.Registry, s *huma.Schema) *huma.Schema {
	if s == nil {
		return nil
	}
	if s.Ref != "" {
		s = registry.SchemaFromRef(s.Ref)
	}
	if s.Type == huma.TypeInteger {
		s.Format = "" // int64 is OpenAPI's word, and strict validators refuse it
	}
	s.Items = inline(registry, s.Items)
	for name, property := range s.Properties {
		s.Properties[name] = inline(registry, property)
	}
	for i, choice := range s.AnyOf {
		s.AnyOf[i] = inline(registry, choice)
	}
	return s
}

// allowNull says what huma cannot: that a pointer to a struct, such as a
// request's receipt, is written as null when it is not left out.
func allowNull(registry huma.Registry) {
	for name, schema := range registry.Map() {
		t := registry.TypeFromRef("#/components/schemas/" + name)
		if t == nil {
			continue
		}
		for _, field := range reflect.VisibleFields(t) {
			key := field.Tag.Get("json")
			if p := schema.Properties[key]; p != nil && p.Ref != "" && field.Type.Kind() == reflect.Pointer {
				schema.Properties[key] = &huma.Schema{AnyOf: []*huma.Schema{p, {Type: "null"}}}
			}
		}
	}
}
