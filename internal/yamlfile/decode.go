package yamlfile

import (
	"cmp"
	"encoding"
	"reflect"
	"slices"
	"strings"
)

// decode fills into from n. The name is what a message calls the value.
func decode(n Node, name string, into reflect.Value) error {
	if n.kind == absent {
		return nil
	}
	switch target := into.Addr().Interface().(type) {
	case *Node:
		*target = n
		return nil
	case *any:
		*target = n.plain()
		return nil
	case interface{ locate(line int) any }:
		return decode(n, name, reflect.ValueOf(target.locate(n.line)).Elem())
	case encoding.TextUnmarshaler:
		return decodeScalar(n, name, into)
	}
	switch into.Kind() {
	case reflect.Pointer:
		if into.IsNil() {
			into.Set(reflect.New(into.Type().Elem()))
		}
		return decode(n, name, into.Elem())
	case reflect.Struct:
		return decodeStruct(n, name, into)
	case reflect.Map:
		return decodeMap(n, name, into)
	case reflect.Slice:
		return decodeSlice(n, name, into)
	default:
		return decodeScalar(n, name, into)
	}
}

func decodeStruct(n Node, name string, into reflect.Value) error {
	keys, paths := keysOf(into.Type())
	if n.kind != mapping {
		return Errorf(n.line, "%s: expected keys (%s) with their values, and found %s", name, strings.Join(keys, ", "), n.describe())
	}
	seenOn := make([]int, len(keys))
	for _, e := range n.entries {
		i := slices.IndexFunc(keys, func(key string) bool { return strings.EqualFold(key, e.key) })
		if i < 0 {
			return Errorf(e.line, "unknown key %q; the keys here are %s", e.key, strings.Join(keys, ", "))
		}
		if seenOn[i] > 0 {
			return repeated(e, seenOn[i])
		}
		seenOn[i] = e.line
		if err := decode(e.value, keys[i], into.FieldByIndex(paths[i])); err != nil {
			return err
		}
	}
	return nil
}

// keysOf lists a struct's keys, and the index path of each one's field.
func keysOf(t reflect.Type) (keys []string, paths [][]int) {
	for _, field := range reflect.VisibleFields(t) {
		key, _, _ := strings.Cut(cmp.Or(field.Tag.Get("yaml"), field.Tag.Get("json")), ",")
		if field.IsExported() && !field.Anonymous && key != "-" {
			keys, paths = append(keys, cmp.Or(key, strings.ToLower(field.Name))), append(paths, field.Index)
		}
	}
	return keys, paths
}

func decodeMap(n Node, name string, into reflect.Value) error {
	if n.kind != mapping {
		return Errorf(n.line, "%s: expected keys with their values, and found %s", name, n.describe())
	}
	into.Set(reflect.MakeMapWithSize(into.Type(), len(n.entries)))
	for _, e := range n.entries {
		key, value := reflect.New(into.Type().Key()).Elem(), reflect.New(into.Type().Elem()).Elem()
		if err := cmp.Or(decode(newScalar(e.line, e.key, e.key), name, key), decode(e.value, e.key, value)); err != nil {
			return err
		}
		into.SetMapIndex(key, value)
	}
	return nil
}

func decodeSlice(n Node, name string, into reflect.Value) error {
	if n.kind == mapping {
		return Errorf(n.line, "%s: expected a list; start each entry with \"- \"", name)
	}
	items := n.asList()
	into.Set(reflect.MakeSlice(into.Type(), len(items), len(items)))
	for i, item := range items {
		if err := decode(item, name, into.Index(i)); err != nil {
			return err
		}
	}
	return nil
}

// plain returns the node as encoding/json would decode it into an `any`.
func (n Node) plain() any {
	switch n.kind {
	case list:
		items := make([]any, len(n.items))
		for i, item := range n.items {
			items[i] = item.plain()
		}
		return items
	case mapping:
		members := make(map[string]any, len(n.entries))
		for _, e := range n.entries {
			members[e.key] = e.value.plain()
		}
		return members
	default:
		return n.value
	}
}
