package main

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/refundgate/refundgate/internal/chaos/fleet"
	"github.com/refundgate/refundgate/internal/chaos/judge"
	"github.com/refundgate/refundgate/internal/store"
)

// track is one kind of fault, spread evenly over the load. Its faults come one
// after another, and overlap with those of every other track.
type track struct {
	times  int
	strike func(ctx context.Context, dice *rand.Rand, n int)

	dice  *rand.Rand
	phase float64 // keeps the tracks out of step
	begun int
	due   chan int
}

// tracks gives the processes that it restarts the context life.
func (h *harness) tracks(life context.Context) (tracks []*track) {
	add := func(name string, times int, strike func(context.Context, *rand.Rand, int)) {
		dice := h.random(name)
		tracks = append(tracks, &track{times: times, strike: strike, dice: dice, phase: 0.1 + 0.8*dice.Float64(), due: make(chan int)})
	}
	oneIn := func(requests int) int { return max(1, h.requests/requests) }
	add("kill", h.kills, func(ctx context.Context, dice *rand.Rand, n int) { h.kill(life, ctx, dice, n) })
	if h.setup == cluster {
		add("freeze", oneIn(1000), h.freeze)
	} else {
		add("freeze", oneIn(3000), h.freeze) // it stops the whole load
	}
	add("database", 2*oneIn(500), h.disturbDatabase)
	add("workflow", oneIn(15), h.meddle)
	add("policy", oneIn(500), func(ctx context.Context, _ *rand.Rand, n int) {
		h.publish(ctx, mainTenant, n+1)
		h.count(faultsMade, "policy published", 1)
	})
	add("pause", oneIn(700), func(ctx context.Context, dice *rand.Rand, _ int) {
		h.pause(ctx, between(dice, time.Second, 4*time.Second))
		h.count(faultsMade, "payouts paused", 1)
	})
	return tracks
}

// advance sets off the faults that are due once a share of the load has begun.
// It waits for a busy track, so that no fault comes after the load is over.
func (t *track) advance(ctx context.Context, share float64) {
	for ; t.begun < t.times && float64(t.begun)+t.phase <= share*float64(t.times); t.begun++ {
		select {
		case t.due <- t.begun:
		case <-ctx.Done():
			return
		}
	}
}

func (t *track) run(ctx context.Context) {
	for n := range t.due {
		if ctx.Err() == nil {
			t.strike(ctx, t.dice, n)
		}
	}
}

var victims = []fleet.Role{fleet.Payout, fleet.Worker, fleet.Temporal, fleet.API, fleet.UI}

// kill takes each role in turn: one of its processes, or now and then both. Half
// the kills wait for a send to reach the shop, when there is most to lose. A
// frozen process is left to thaw, since its waking is the fault.
func (h *harness) kill(life, ctx context.Context, dice *rand.Rand, n int) {
	which, all, atASend, downFor := dice.Int(), dice.IntN(4) == 0, dice.IntN(2) == 0, between(dice, 0, time.Second/2)
	if atASend {
		await(ctx, h.shop.NextSend(), time.Second)
	}
	var nodes []*fleet.Node
	for {
		if nodes = slices.DeleteFunc(h.fleet.Serving(victims[n%len(victims)]), (*fleet.Node).Frozen); len(nodes) > 0 {
			break
		}
		if !sleep(ctx, time.Second) {
			return
		}
	}
	if !all {
		nodes = nodes[which%len(nodes):][:1]
	}
	for _, node := range nodes {
		node.Kill()
		h.count(killsMade, string(node.Role), 1)
	}
	sleep(ctx, downFor)
	h.check(fleet.Start(life, nodes))
	sleep(ctx, leastUptime)
}

const (
	// leastUptime lets a gate that is killed as fast as it starts do some work.
	leastUptime = time.Second / 2
	// freezeFor is past an activity's heartbeat timeout of 8 s, and the 10 s of a
	// workflow task and of fresh evidence.
	freezeFor = 11 * time.Second
)

// freeze stops a process in the middle of its work, for long enough that
// Temporal gives that work to another, and then lets it carry on.
func (h *harness) freeze(ctx context.Context, dice *rand.Rand, n int) {
	nodes := h.fleet.Serving([]fleet.Role{fleet.Payout, fleet.Worker}[n%2])
	node := nodes[dice.IntN(len(nodes))]
	for ctx.Err() == nil {
		await(ctx, h.shop.NextSend(), time.Second)
		from := time.Now()
		if thaw, frozen := node.Freeze(); frozen {
			h.note(func(rec *judge.Record) { rec.Freezes = append(rec.Freezes, judge.Span{From: from}) })
			sleep(ctx, freezeFor)
			thaw()
			h.note(func(rec *judge.Record) { rec.Freezes[len(rec.Freezes)-1].To = time.Now() })
			h.count(faultsMade, string(node.Role)+" frozen", 1)
			return
		}
	}
}

// disturbDatabase cuts PostgreSQL off or loses its answers to commits, by turns.
// SQLite has no line to cut, so its write lock is held instead.
func (h *harness) disturbDatabase(ctx context.Context, dice *rand.Rand, n int) {
	d := between(dice, time.Second/2, 2*time.Second)
	switch db := h.fleet.Database; {
	case db != nil && n%2 == 0:
		db.LoseCommits(20)
	case db != nil:
		db.Cut()
		sleep(ctx, d)
		db.Mend()
		h.count(faultsMade, "database cut", 1)
	case n%2 == 0:
		if h.fleet.Store.Write(ctx, func(*store.Tx) error { sleep(ctx, d); return nil }) == nil {
			h.count(faultsMade, "database locked", 1)
		}
	}
}
