package policies

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"github.com/refundgate/refundgate/refund"
)

// recordType shows a Go value to rules as an object with named fields. One
// table serves the type checker and the evaluator, so a rule can read exactly
// what is listed in it, and a field costs nothing until it is read.
type recordType[T any] struct {
	*cel.Type
	fields fields[T]
}

type fields[T any] map[string]field[T]

type field[T any] struct {
	kind *cel.Type
	get  func(T) ref.Val // nil where the fact is missing
}

func newRecordType[T any](name string, fields fields[T]) *recordType[T] {
	return &recordType[T]{cel.ObjectType(name), fields}
}

func (t *recordType[T]) of(value T) ref.Val { return &record[T]{t, value} }

func (t *recordType[T]) listOf(values []T) ref.Val {
	records := make([]ref.Val, len(values))
	for i, value := range values {
		records[i] = t.of(value)
	}
	return types.NewRefValList(types.DefaultTypeAdapter, records)
}

// The next five methods make a recordType a [types.StructTypeDescriptor].

func (t *recordType[T]) ReflectType() reflect.Type { return nil }
func (t *recordType[T]) FieldNames() []string      { return slices.Sorted(maps.Keys(t.fields)) }

func (t *recordType[T]) FindFieldType(name string) (*types.FieldType, bool) {
	f, ok := t.fields[name]
	return &types.FieldType{Type: f.kind}, ok
}

func (t *recordType[T]) NewValue(types.Adapter, map[string]ref.Val) ref.Val {
	return types.NewErr("a rule cannot make a %s", t.TypeName())
}

func (t *recordType[T]) Adapt(_ types.Adapter, value any) ref.Val {
	return types.UnsupportedRefValConversionErr(value)
}

type record[T any] struct {
	kind  *recordType[T]
	value T
}

func (r *record[T]) Type() ref.Type                    { return r.kind.Type }
func (r *record[T]) Value() any                        { return r }
func (r *record[T]) ConvertToType(to ref.Type) ref.Val { return typeOrError(r.kind.Type, to) }

func (r *record[T]) ConvertToNative(to reflect.Type) (any, error) {
	return nil, fmt.Errorf("%s does not convert to %v", r.kind.TypeName(), to)
}

// Equal has no answer: `i == j` could mean the same entry or a like one.
func (r *record[T]) Equal(ref.Val) ref.Val { return types.NoSuchOverloadErr() }

func (r *record[T]) IsSet(name ref.Val) ref.Val { return types.Bool(r.find(name) != nil) }

func (r *record[T]) Get(name ref.Val) ref.Val {
	if value := r.find(name); value != nil {
		return value
	}
	return types.NewErr("no such key: %v", name)
}

func (r *record[T]) find(name ref.Val) ref.Val {
	key, _ := name.(types.String)
	if f, ok := r.kind.fields[string(key)]; ok {
		return f.get(r.value)
	}
	return nil
}

// typeOrError answers type(x), the one conversion that the gate's own values have.
func typeOrError(own *cel.Type, to ref.Type) ref.Val {
	if to == types.TypeType {
		return own
	}
	return types.NewErr("%s does not convert to %s", own, to.TypeName())
}

func stringField[T any](get func(T) string) field[T] {
	return field[T]{cel.StringType, func(v T) ref.Val { return types.String(get(v)) }}
}

func intField[T any](get func(T) int) field[T] {
	return field[T]{cel.IntType, func(v T) ref.Val { return types.Int(get(v)) }}
}

func boolField[T any](get func(T) bool) field[T] {
	return field[T]{cel.BoolType, func(v T) ref.Val { return types.Bool(get(v)) }}
}

// moneyField is missing where get returns the zero Money.
func moneyField[T any](get func(T) refund.Money) field[T] {
	return field[T]{moneyType, func(v T) ref.Val {
		if m := get(v); !m.IsZero() {
			return moneyOf(m)
		}
		return nil
	}}
}

// timeField is missing where get returns the zero Time.
func timeField[T any](get func(T) time.Time) field[T] {
	return field[T]{cel.TimestampType, func(v T) ref.Val {
		if t := get(v); !t.IsZero() {
			return types.Timestamp{Time: t.UTC()}
		}
		return nil
	}}
}

func listField[T, E any](of *recordType[E], get func(T) ref.Val) field[T] {
	return field[T]{cel.ListType(of.Type), get}
}

func jsonField[T any](get func(T) map[string]any) field[T] {
	return field[T]{jsonObjectType, func(v T) ref.Val { return jsonAdapter{}.NativeToValue(get(v)) }}
}

// jsonAdapter shows decoded JSON to rules.
type jsonAdapter struct{}

func (a jsonAdapter) NativeToValue(value any) ref.Val {
	switch v := value.(type) {
	case map[string]any:
		members := withoutNulls(v)
		return jsonObject{types.NewStringInterfaceMap(a, members), members}
	case []any:
		return types.NewList(a, v)
	default:
		return types.DefaultTypeAdapter.NativeToValue(value)
	}
}

// withoutNulls makes a null a missing fact, rather than one that equals nothing.
func withoutNulls(members map[string]any) map[string]any {
	for _, value := range members {
		if value == nil {
			known := maps.Clone(members)
			maps.DeleteFunc(known, func(_ string, v any) bool { return v == nil })
			return known
		}
	}
	return members
}

// jsonObject walks its keys in order. Go's own order is random, and would show
// in a verdict.
type jsonObject struct {
	traits.Mapper
	members map[string]any
}

func (o jsonObject) Iterator() traits.Iterator {
	return types.NewStringList(types.DefaultTypeAdapter, slices.Sorted(maps.Keys(o.members))).Iterator()
}
