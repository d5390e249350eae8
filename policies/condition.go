package policies

import (
	"errors"
	"fmt"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/ext"
	"cel.dev/cel-go/interpreter"
)

// The limits on one condition. Several passes over the largest order fit in
// maxCost; comparing each of its lines with every other does not.
const (
	maxConditionChars   = 20_000
	maxConditionNesting = 64
	maxCost             = 1_000_000
)

// newLanguage returns CEL with money, string functions and the given variables.
func newLanguage(variables ...cel.EnvOption) *cel.Env {
	options := append([]cel.EnvOption{
		cel.ParserExpressionSizeLimit(maxConditionChars),
		cel.ParserRecursionLimit(maxConditionNesting),
		cel.EnableMacroCallTracking(), // or macros cannot be written back out
		cel.CrossTypeNumericComparisons(true),
		cel.DefaultUTCTimeZone(true),
		cel.OptionalTypes(),
		cel.ASTValidators(cel.ValidateDurationLiterals(), cel.ValidateTimestampLiterals(), cel.ValidateRegexLiterals()),
		ext.Strings(),
		cel.Lib(moneyLibrary{}),
		cel.Lib(strictEquality{}),
	}, variables...)
	language, err := cel.NewEnv(options...)
	if err != nil {
		panic("policies: declaring the rule language: " + err.Error())
	}
	return language
}

// condition is a compiled `when`.
type condition struct {
	canonical string // without the file's own spacing, quotes and comments
	program   cel.Program
}

func compile(language *cel.Env, source string) (condition, error) {
	if strings.TrimSpace(source) == "" {
		return condition{}, errors.New("is required; write `when: true` for a rule that always applies")
	}
	if strings.Contains(source, "\u00A0") { // inside quotes it would compile, and never match
		return condition{}, errors.New(`holds a no-break space, as text copied from a web page may; type a plain one, or \u00A0 if it is meant`)
	}
	checked, issues := language.Compile(source)
	if issues.Err() != nil {
		return condition{}, explain(issues.Errors()[0], source)
	}
	if result := checked.OutputType(); !result.IsAssignableType(cel.BoolType) {
		return condition{}, fmt.Errorf("must be true or false, and is of type %s", result)
	}
	canonical, err := cel.AstToString(checked)
	if err != nil {
		return condition{}, err
	}
	program, err := language.Program(checked, cel.CostLimit(maxCost), cel.EvalOptions(cel.OptOptimize))
	return condition{canonical, program}, err
}

// hints are for the mistakes that people make most, by a part of CEL's message.
var hints = []struct{ sign, hint string }{
	{"(money, ", `write an amount as money("20.00 USD"), and multiply it only by a whole number`},
	{", money)", `write an amount as money("20.00 USD"), and multiply it only by a whole number`},
	{"duration", `write a duration in hours or less, as in duration("720h")`},
	{"timestamp", `write a time as timestamp("2026-12-31T00:00:00Z")`},
	{"“", "use straight quotes"},
	{"‘", "use straight quotes"},
	{"–", "use a plain minus sign"},
	{"at: '=", "compare with =="},
	{"input 'and'", "write && for and"},
	{"input 'or'", "write || for or"},
}

// explain gives the compiler's complaint on one line, with the text near it.
func explain(issue *cel.Error, source string) error {
	message := fmt.Sprintf("%.200s", strings.TrimSuffix(issue.Message, " (in container '')"))
	for _, h := range hints {
		if strings.Contains(message, h.sign) {
			message += "; " + h.hint
			break
		}
	}
	lines, at := strings.Split(source, "\n"), issue.Location
	if at.Line() < 1 || at.Line() > len(lines) {
		return errors.New(message)
	}
	line := []rune(lines[at.Line()-1])
	near := line[min(max(0, at.Column()-20), len(line)):]
	return fmt.Errorf("%s (near `%.60s`)", message, string(near))
}

// obstacle is why a condition could not be evaluated, worded to follow
// "because". It never holds a value from the facts.
type obstacle string

// holds evaluates the condition. It is false wherever there is an obstacle.
func (c condition) holds(vars cel.Activation) (bool, obstacle) {
	result, _, err := c.program.Eval(vars)
	if err != nil {
		return false, c.obstacle(err)
	}
	answer, ok := result.(types.Bool)
	if !ok {
		return false, "its answer is neither true nor false"
	}
	return bool(answer), ""
}

func (c condition) obstacle(err error) obstacle {
	if _, stopped := errors.AsType[interpreter.EvalCancelledError](err); stopped {
		return "it takes too much work on these facts"
	}
	key, missing := strings.CutPrefix(err.Error(), "no such key: ")
	switch {
	case missing && (strings.Contains(c.canonical, "."+key) || strings.Contains(c.canonical, `"`+key+`"`)):
		return obstacle(fmt.Sprintf("the fact %q is missing", key))
	case missing:
		return "a fact is missing"
	case errors.Is(err, errOtherCurrency):
		return "it compares amounts in different currencies"
	default:
		return "a fact is not of the kind that it expects"
	}
}
