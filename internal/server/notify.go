package server

import (
	"context"
	"time"

	"github.com/refundgate/refundgate/internal/notify"
	"github.com/refundgate/refundgate/worker"
)

// notifyEvery is how often the log and each channel's notices are looked at.
const notifyEvery = 500 * time.Millisecond

func (s *Server) startNotifying(ctx context.Context) error {
	chores, err := s.notifyChores(ctx)
	if err != nil {
		return err
	}
	for _, chore := range chores {
		s.runChore(ctx, chore)
	}
	return nil
}

// notifyChores opens the tenants' channels, in every role, so that they hear of
// this process's first request even if no worker is up yet. Only the worker role
// reads their secrets and gets chores.
func (s *Server) notifyChores(ctx context.Context) ([]worker.Chore, error) {
	collector := notify.Collector{Store: s.Store, Now: s.Gate.Now}
	for _, tenant := range s.Config.TenantNames() {
		collector.Channels = append(collector.Channels, notify.Channels(tenant, s.Config.Tenants[tenant].Notify)...)
	}
	if err := collector.Open(ctx); err != nil || !s.roles.Has(Worker) {
		return nil, err
	}
	chores := []worker.Chore{{Name: "prune notices", Every: time.Hour, Do: collector.Prune}}
	if len(collector.Channels) > 0 {
		chores = append(chores, worker.Chore{Name: "collect notices", Every: notifyEvery, Do: collector.Collect})
	}
	post := notify.Post{Store: s.Store, URL: s.URL, Now: s.Gate.Now, Log: s.log}
	for _, channel := range collector.Channels {
		courier, err := post.Courier(channel)
		if err != nil {
			return nil, err
		}
		chores = append(chores, worker.Chore{Name: "notify " + channel.Tenant + " " + channel.Name, Every: notifyEvery, Do: courier.Deliver})
	}
	return chores, collector.CloseOthers(ctx, s.Config.TenantNames())
}
