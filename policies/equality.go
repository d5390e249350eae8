package policies

import (
	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/cost"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"
)

// strictEquality makes ==, != and `in` fail on values that cannot be compared.
// CEL's own call them unequal, and its != and `in` drop a value's error. Then
// `opened == true` would quietly miss a shop's "yes", and an amount in euros
// would differ from every amount in dollars.
type strictEquality struct{}

// strictIn is not CEL's own overload id, whose calls the optimizer replaces.
const strictIn = "strict_in"

func (strictEquality) CompileOptions() []cel.EnvOption { return nil }

func (strictEquality) ProgramOptions() []cel.ProgramOption {
	return []cel.ProgramOption{
		cel.CustomDecoratorV2(replaceEquality),
		cel.CostTrackerOptions(cost.OverloadTracker(strictIn, func(args []ref.Val, _ ref.Val) *uint64 { return costOfWalking(args[1]) })),
	}
}

func replaceEquality(step interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	call, ok := step.(interpreter.InterpretableCall)
	if !ok {
		return step, nil
	}
	with := func(overload string, op func(a, b ref.Val) ref.Val) interpreter.InterpretableV2 {
		return interpreter.NewCall(call.ID(), call.Function(), overload, call.Args(), func(args ...ref.Val) ref.Val {
			return op(args[0], args[1])
		})
	}
	switch call.Function() {
	case operators.Equals:
		return with(call.OverloadID(), equal), nil
	case operators.NotEquals:
		return with(call.OverloadID(), unequal), nil
	case operators.In:
		return with(strictIn, contained), nil
	default:
		return step, nil
	}
}

func equal(a, b ref.Val) ref.Val {
	if a.Type().TypeName() != b.Type().TypeName() && (!isNumber(a) || !isNumber(b)) && a != types.NullValue && b != types.NullValue {
		return types.NoSuchOverloadErr()
	}
	as, isList := a.(traits.Lister)
	bs, areLists := b.(traits.Lister)
	if !isList || !areLists || as.Size() != bs.Size() {
		return types.Equal(a, b)
	}
	for i := types.IntZero; i != as.Size(); i++ {
		if same := equal(as.Get(i), bs.Get(i)); same != types.True {
			return same
		}
	}
	return types.True
}

func isNumber(v ref.Val) bool {
	switch v.(type) {
	case types.Int, types.Uint, types.Double:
		return true
	default:
		return false
	}
}

func unequal(a, b ref.Val) ref.Val {
	result := equal(a, b)
	if same, ok := result.(types.Bool); ok {
		return !same
	}
	return result
}

// contained treats a list as `v == a || v == b`: a match outweighs an error.
func contained(v, collection ref.Val) ref.Val {
	switch c := collection.(type) {
	case traits.Lister:
		var result ref.Val = types.False
		for it := c.Iterator(); result != types.True && it.HasNext() == types.True; {
			if same := equal(v, it.Next()); same != types.False {
				result = same
			}
		}
		return result
	case traits.Mapper:
		return c.Contains(v)
	default:
		return types.NoSuchOverloadErr()
	}
}

// costOfWalking charges a tenth for each entry of a list, as CEL does for each
// character of a string.
func costOfWalking(collection ref.Val) *uint64 {
	entries := types.IntZero
	if list, ok := collection.(traits.Lister); ok {
		entries, _ = list.Size().(types.Int)
	}
	return new(1 + uint64(max(0, entries))/10)
}
