// Package doctor examines a gate from outside, and says what to fix. It moves
// no money and changes nothing.
package doctor

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	"go.uber.org/zap"

	"github.com/refundgate/refundgate/activities"
	"github.com/refundgate/refundgate/internal/config"
	"github.com/refundgate/refundgate/internal/providers"
	"github.com/refundgate/refundgate/internal/server"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

const (
	checkWithin = 10 * time.Second
	// A poller renews its long poll every minute, and the reconciler beats
	// every ten seconds.
	pollerSilence     = 2 * time.Minute
	reconcilerSilence = 45 * time.Second
	worstLag          = 30 * time.Second
	worstSkew         = 2 * time.Second
)

// Level is how much a finding matters.
type Level string

// The levels. Only Fail means that refunds are held up.
const (
	OK   Level = "ok"
	Warn Level = "warn"
	Fail Level = "FAIL"
)

// Finding is the result of one check. Unless it is OK, it says what to do.
type Finding struct {
	Level       Level
	Check, Says string
}

type exam struct {
	*server.Core
	report func(Finding)
}

// Examine reports on each check as it ends. It reads the credentials of the
// given roles.
func Examine(ctx context.Context, cfg config.Config, roles server.Roles, report func(Finding)) {
	if len(cfg.Tenants) == 0 {
		report(Finding{Fail, "configuration", "It names no tenants. Give --config FILE, or write one with refundgate init."})
		return
	}
	core, err := server.Open(ctx, cfg, nil)
	if err != nil {
		report(Finding{Fail, "store", err.Error()})
		return
	}
	defer core.Close()
	e := exam{core, report}
	e.say(OK, "configuration", "It is valid, and the store answers.")
	if info, err := os.Stat(cfg.DataDir); err == nil && info.Mode().Perm()&0o077 != 0 {
		e.say(Warn, "data directory", "Other users can enter it. Run: chmod 700 %s", cfg.DataDir)
	}
	for _, name := range cfg.TenantNames() {
		e.credentials(ctx, name, roles)
		e.tenant(ctx, name)
	}
	e.temporal(ctx)
	e.reconciler(ctx)
	e.clock(ctx)
}

func (e exam) say(level Level, check, format string, args ...any) {
	e.report(Finding{level, check, fmt.Sprintf(format, args...)})
}

func (e exam) credentials(ctx context.Context, name string, roles server.Roles) {
	tenant, err := e.Connect(name, roles)
	if err != nil {
		e.say(Fail, name+": credentials", "%v. Set it, or give --roles for the roles that run here.", err)
		return
	}
	absent := "ch_refundgatedoctor" + rand.Text() // of a form that Stripe looks up too
	_, err = tenant.Orders.Order(ctx, absent)
	e.expectNotFound(name+": orders", "orders", err)
	if tenant.Payments != nil {
		_, err = tenant.Payments.Lookup(ctx, providers.Payout{Key: refund.IdempotencyKey(absent), RequestID: refund.ID(absent), ProviderRef: absent})
		if failure, ok := errors.AsType[*providers.Failure](err); ok && tenant.Provider == string(config.Stripe) && failure.Phrase == "answered 404" {
			err = providers.ErrNotFound // the key was good, and the payment is made up
		}
		e.expectNotFound(name+": payments", "payments", err)
	}
	if payments := e.Config.Tenants[name].Payments; roles.Has(server.Payout) && payments.WriteTokenEnv != "" &&
		os.Getenv(string(payments.WriteTokenEnv)) == os.Getenv(string(payments.ReadTokenEnv)) {
		e.say(Warn, name+": credentials", "The read token is the write token, so every role could move money. Give reads a token of their own.")
	}
}

func (e exam) expectNotFound(check, key string, err error) {
	switch {
	case errors.Is(err, providers.ErrNotFound):
		e.say(OK, check, "It takes the read token, and says that a made-up id is not found.")
	case err == nil:
		e.say(Fail, check, "It claims to have a made-up id. Run refundgate shop check.")
	default:
		e.say(Fail, check, "Asked for a made-up id: %s. Check %s.url and %[2]s.read_token_env.", providers.Summary(err), key)
	}
}

func (e exam) tenant(ctx context.Context, name string) {
	q := e.Store.Read(ctx)
	_, policyErr := e.Gate.Policy(ctx, name)
	people, peopleErr := q.Reviewers(name)
	paused, pausedErr := q.Paused(name)
	stuck, stuckErr := e.Gate.Stuck(ctx, name)
	if err := errors.Join(policyErr, peopleErr, pausedErr, stuckErr); err != nil {
		e.say(Fail, name, "%v", err)
		return
	}
	if len(people) == 0 {
		e.say(Warn, name+": reviewers", "There are none, so reviews will expire. Run refundgate reviewer add.")
	}
	if paused {
		e.say(Warn, name+": sending", "It is paused. Run refundgate resume when that is no longer wanted.")
	}
	if len(stuck) > 0 {
		e.say(Warn, name+": requests", "%d need a person. Run refundgate refund list --stuck.", len(stuck))
	}
}

func (e exam) temporal(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, checkWithin)
	defer cancel()
	options, err := server.TemporalOptions(e.Config, zap.NewNop())
	var temporal client.Client
	if err == nil {
		temporal, err = client.DialContext(ctx, options)
	}
	if err != nil {
		e.say(Fail, "Temporal", "%s cannot be reached: %v. Start it or, for the embedded one, refundgate serve.", options.HostPort, err)
		return
	}
	defer temporal.Close()
	queue := e.Config.Temporal.TaskQueue
	e.pollers(ctx, temporal, server.Worker, queue, enums.TASK_QUEUE_TYPE_WORKFLOW)
	e.pollers(ctx, temporal, server.Payout, activities.PayoutQueue(queue), enums.TASK_QUEUE_TYPE_ACTIVITY)
}

func (e exam) pollers(ctx context.Context, temporal client.Client, role server.Role, queue string, kind enums.TaskQueueType) {
	check := string(role) + " pollers"
	described, err := temporal.DescribeTaskQueue(ctx, queue, kind)
	if err != nil {
		e.say(Fail, check, "Temporal cannot describe %s: %v. Check temporal.namespace and the credentials.", queue, err)
		return
	}
	live := 0
	for _, poller := range described.GetPollers() {
		age := time.Since(poller.GetLastAccessTime().AsTime())
		if age < -worstSkew {
			e.say(Fail, "clock", "Temporal's clock is at least %s ahead of this one. Run NTP on both machines.", -age.Round(time.Second))
		}
		if age < pollerSilence {
			live++
		}
	}
	if live == 0 {
		e.say(Fail, check, "Nothing polls %s. Run a process with the %s role.", queue, role)
		return
	}
	e.say(OK, check, "%d polled %s in the last two minutes.", live, queue)
}

func (e exam) reconciler(ctx context.Context) {
	q := e.Store.Read(ctx)
	beat, beatErr := q.LastBeat(store.ReconcilerJob)
	lags, lagsErr := q.Lags(time.Now())
	switch err := errors.Join(beatErr, lagsErr); {
	case err != nil:
		e.say(Fail, "reconciler", "%v", err)
	case time.Since(beat) > reconcilerSilence:
		e.say(Fail, "reconciler", "It is not running, so a lost signal stays lost. Run a process with the worker role.")
	case lags.Wake > worstLag:
		e.say(Fail, "reconciler", "A signal has been owed for %s. Look for Temporal's errors in the worker's log.", lags.Wake.Round(time.Second))
	case lags.Seal > worstLag:
		e.say(Warn, "audit log", "An entry has been unsealed for %s. Run refundgate audit verify.", lags.Seal.Round(time.Second))
	default:
		e.say(OK, "reconciler", "It is running, and has caught up.")
	}
}

// clock matters because deadlines and freshness are judged by each process's own.
func (e exam) clock(ctx context.Context) {
	q := e.Store.Read(ctx)
	beat, beatErr := q.LastBeat(store.ReconcilerJob)
	skew, skewErr := e.Store.Skew(ctx)
	switch err := errors.Join(beatErr, skewErr); {
	case err != nil:
		e.say(Fail, "clock", "%v", err)
	case skew.Abs() > worstSkew:
		e.say(Fail, "clock", "It is %s from the database's. Run NTP on both machines.", skew.Abs().Round(time.Second))
	case time.Until(beat) > worstSkew:
		e.say(Fail, "clock", "A worker's clock is at least %s ahead of this one. Run NTP on both machines.", time.Until(beat).Round(time.Second))
	default:
		e.say(OK, "clock", "It agrees with the store's, and no worker's is ahead of it.")
	}
}
