package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/refundgate/refundgate/internal/config"
	"github.com/refundgate/refundgate/refund"
	"github.com/refundgate/refundgate/starter/client"
)

// The exit codes of the commands that call a gate, beside 1 for a failure and 2
// for a mistake in the command line.
const (
	exitUnpaid    = 3
	exitStillOpen = 4
	exitRefused   = 5
)

// verdict is an answer that a script should not take for success.
type verdict struct {
	code int
	text string
}

func (v verdict) Error() string { return printable(v.text) }
func (v verdict) ExitCode() int { return v.code }

// gateFlags say where a running gate is.
type gateFlags struct {
	configFlag
	URL            string `help:"The gate's address; by default, the configuration's." env:"REFUNDGATE_URL"`
	AllowPlainHTTP bool   `help:"Allow an http:// address that is not loopback."`
}

func (f gateFlags) connect(key string) (*client.Client, error) {
	if f.URL == "" {
		cfg, err := config.Load(f.Config)
		if err != nil {
			return nil, err
		}
		f.URL = cfg.URL(cfg.Listen)
	}
	return client.New(client.Options{URL: f.URL, Key: key, AllowPlainHTTP: f.AllowPlainHTTP})
}

// apiFlags are those of a command that calls the agent API.
type apiFlags struct {
	gateFlags
	Key  string `help:"An app key or session token. Prefer the variable: other users can see a flag." env:"REFUNDGATE_KEY"`
	JSON bool   `help:"Print the gate's answer as JSON, a refusal too."`
}

func (f apiFlags) call(do func(*client.Client) error) error {
	if f.Key == "" {
		return errors.New("set REFUNDGATE_KEY to an app key; `refundgate app add NAME` prints one")
	}
	gate, err := f.connect(f.Key)
	if err != nil {
		return err
	}
	err = do(gate)
	problem, refused := errors.AsType[*refund.Problem](err)
	if !refused {
		return err
	}
	if f.JSON {
		_ = writeJSON(problem) // the refusal matters more than a closed pipe
	}
	if problem.Status >= 500 {
		return verdict{1, problem.Error()}
	}
	return verdict{exitRefused, problem.Error()}
}

// labeled is one line of a record as people read it.
type labeled struct{ label, value string }

func (f apiFlags) print(answer any, lines []labeled) error {
	if f.JSON {
		return writeJSON(answer)
	}
	for _, line := range lines {
		if line.value == "" {
			continue
		}
		if _, err := fmt.Printf("%-12s %s\n", line.label, printable(line.value)); err != nil {
			return err
		}
	}
	return nil
}

func writeJSON(value any) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

func stateFields(r refund.State) []labeled {
	lines := []labeled{
		{"Request", string(r.ID)}, {"Status", string(r.Status)}, {"Route", string(r.Route)}, {"Customer", r.CustomerID},
		{"Order", r.OrderID}, {"Amount", amountText(r.Amount, r.Currency)}, {"Destination", r.Destination},
	}
	for _, item := range r.Items {
		lines = append(lines, labeled{"Item", fmt.Sprintf("%d x %s", item.Quantity, item.ID)})
	}
	lines = append(lines, reasonFields("Reason", r.Reasons)...)
	if r.Status == refund.Pending {
		lines = append(lines, labeled{"Expires", timeText(r.ExpiresAt)}, labeled{"Fingerprint", string(r.Fingerprint)})
	}
	if r.Receipt != nil {
		lines = append(lines, labeled{"Receipt", r.Receipt.ID})
	}
	return append(lines, labeled{"Next step", r.NextStep})
}

func eligibilityFields(e refund.Eligibility) []labeled {
	lines := []labeled{{"Route", string(e.Route)}, {"Amount", amountText(e.Amount, e.Currency)}, {"Destination", e.Destination}}
	lines = append(lines, reasonFields("Reason", e.Reasons)...)
	lines = append(lines, reasonFields("Unverified", e.Unverified)...)
	return append(lines, labeled{"Policy", e.PolicyRevision})
}

func reasonFields(label string, reasons []refund.Reason) (lines []labeled) {
	for _, reason := range reasons {
		lines = append(lines, labeled{label, reason.Code + ": " + reason.Message})
	}
	return lines
}

func amountText(amount refund.Decimal, currency refund.Currency) string {
	return strings.TrimSpace(string(amount) + " " + string(currency))
}

func timeText(t time.Time) string { return t.UTC().Format(time.RFC3339) }
