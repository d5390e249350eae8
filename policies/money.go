package policies

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/cost"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"

	"github.com/refundgate/refundgate/refund"
)

var moneyType = cel.OpaqueType("money").WithTraits(traits.ComparerType | traits.AdderType | traits.SubtractorType | traits.MultiplierType)

var errOtherCurrency = errors.New("amounts in different currencies")

// money is an amount inside a rule. Its arithmetic is CEL's own on integers,
// which fails on overflow. Only the sum of no amounts has no currency, and that
// zero goes with any.
type money struct {
	minor    types.Int
	currency refund.Currency
}

func moneyOf(m refund.Money) money { return money{types.Int(m.Minor()), m.Currency()} }

func (m money) Type() ref.Type { return moneyType }
func (m money) Value() any     { return m }

func (m money) ConvertToNative(to reflect.Type) (any, error) {
	return nil, fmt.Errorf("money does not convert to %v", to)
}

func (m money) ConvertToType(to ref.Type) ref.Val { return typeOrError(moneyType, to) }

func (m money) Equal(other ref.Val) ref.Val    { return m.combine(other, types.Int.Equal, asIs) }
func (m money) Compare(other ref.Val) ref.Val  { return m.combine(other, types.Int.Compare, asIs) }
func (m money) Add(other ref.Val) ref.Val      { return m.combine(other, types.Int.Add, asMoney) }
func (m money) Subtract(other ref.Val) ref.Val { return m.combine(other, types.Int.Subtract, asMoney) }
func (m money) Multiply(times ref.Val) ref.Val { return asMoney(m.minor.Multiply(times), m.currency) }

func (m money) combine(other ref.Val, op func(types.Int, ref.Val) ref.Val, as func(ref.Val, refund.Currency) ref.Val) ref.Val {
	n, ok := other.(money)
	if !ok {
		return types.MaybeNoSuchOverloadErr(other)
	}
	if m.currency != n.currency && m.currency != "" && n.currency != "" {
		return types.WrapErr(errOtherCurrency)
	}
	return as(op(m.minor, n.minor), cmp.Or(m.currency, n.currency))
}

func asIs(result ref.Val, _ refund.Currency) ref.Val { return result }

func asMoney(result ref.Val, c refund.Currency) ref.Val {
	if minor, ok := result.(types.Int); ok {
		return money{minor, c}
	}
	return result
}

// moneyLibrary declares money("20.00 USD"), sum(amounts) and money's operators.
type moneyLibrary struct{}

const (
	moneyFromString = "money_from_string"
	moneySum        = "money_sum"
	intTimesMoney   = "int_times_money"
)

func (moneyLibrary) CompileOptions() []cel.EnvOption {
	operator := func(name string, result *cel.Type) cel.EnvOption {
		return cel.Function(name, cel.Overload("money"+name+"money", []*cel.Type{moneyType, moneyType}, result))
	}
	return []cel.EnvOption{
		cel.Function("money", cel.Overload(moneyFromString, []*cel.Type{cel.StringType}, moneyType, cel.UnaryBinding(parseMoney))),
		cel.Function("sum", cel.Overload(moneySum, []*cel.Type{cel.ListType(moneyType)}, moneyType, cel.UnaryBinding(sumMoney))),
		operator(operators.Less, cel.BoolType),
		operator(operators.LessEquals, cel.BoolType),
		operator(operators.Greater, cel.BoolType),
		operator(operators.GreaterEquals, cel.BoolType),
		operator(operators.Add, moneyType),
		operator(operators.Subtract, moneyType),
		cel.Function(operators.Multiply,
			cel.Overload("money_times_int", []*cel.Type{moneyType, cel.IntType}, moneyType),
			cel.Overload(intTimesMoney, []*cel.Type{cel.IntType, moneyType}, moneyType)),
		cel.ASTValidators(moneyLiterals{}),
	}
}

func (moneyLibrary) ProgramOptions() []cel.ProgramOption {
	return []cel.ProgramOption{
		cel.CustomDecoratorV2(planMoney),
		cel.CostTrackerOptions(cost.OverloadTracker(moneySum, func(args []ref.Val, _ ref.Val) *uint64 { return costOfWalking(args[0]) })),
	}
}

// planMoney reads each literal once, and turns `2 * amount` around, since CEL
// asks the left side to multiply.
func planMoney(step interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	call, ok := step.(interpreter.InterpretableCall)
	if !ok {
		return step, nil
	}
	switch call.OverloadID() {
	case moneyFromString:
		if literal, ok := call.Args()[0].(interpreter.InterpretableConst); ok {
			return interpreter.NewConstValue(call.ID(), parseMoney(literal.Value())), nil
		}
	case intTimesMoney:
		return interpreter.NewCall(call.ID(), call.Function(), intTimesMoney, call.Args(), func(args ...ref.Val) ref.Val {
			if amount, ok := args[1].(money); ok {
				return amount.Multiply(args[0])
			}
			return types.NoSuchOverloadErr()
		}), nil
	}
	return step, nil
}

func parseMoney(text ref.Val) ref.Val {
	s, _ := text.(types.String)
	m, err := refund.ParseMoney(string(s))
	if err != nil {
		return types.WrapErr(err)
	}
	return moneyOf(m)
}

func sumMoney(amounts ref.Val) ref.Val {
	list, ok := amounts.(traits.Lister)
	if !ok {
		return types.MaybeNoSuchOverloadErr(amounts)
	}
	var total money
	for it := list.Iterator(); it.HasNext() == types.True; {
		next := total.Add(it.Next())
		if total, ok = next.(money); !ok {
			return next
		}
	}
	return total
}

// moneyLiterals refuses a bad money("...") when the policy is read.
type moneyLiterals struct{}

func (moneyLiterals) Name() string { return "refundgate.money_literals" }

func (moneyLiterals) Validate(_ *cel.Env, _ cel.ValidatorConfig, checked *ast.AST, issues *cel.Issues) {
	for _, call := range ast.MatchDescendants(ast.NavigateAST(checked), ast.FunctionMatcher("money")) {
		arg := call.AsCall().Args()[0]
		if arg.Kind() != ast.LiteralKind {
			continue
		}
		if err, bad := parseMoney(arg.AsLiteral()).(*types.Err); bad {
			issues.ReportErrorAtID(arg.ID(), "%v", err)
		}
	}
}
