package gate_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/refundgate/refundgate/internal/gatetest"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

func TestOnlyASupervisorMarksAndOnlyWhatFits(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		r, sue := g.Submit("A123", "50.00 USD"), g.Person("sue", refund.Supervisor)
		stranger := gatetest.Must(g.Auth.AddReviewer(t.Context(), gatetest.Admin, gatetest.OtherTenant, "olga@shop.example", refund.Supervisor))(t)
		for _, c := range []struct {
			by   store.Reviewer
			mark store.Mark
			want refund.Code
		}{
			{g.Person("dana"), store.NeedlessReview, refund.RoleRequired},
			{stranger, store.NeedlessReview, refund.NotFound},
			{sue, "approve", refund.InvalidField},
			{sue, store.ShouldHaveStopped, refund.WrongStatus},
			{sue, store.NeedlessRefusal, refund.WrongStatus},
		} {
			if err := g.Mark(t.Context(), c.by, r.ID, c.mark, ""); !errors.Is(err, c.want) {
				t.Errorf("%s by %s: got %v, want %s", c.mark, c.by.Email, err, c.want)
			}
		}
		if _, err := g.Store.Read(t.Context()).Feedback(r.ID); !errors.Is(err, store.ErrNotFound) {
			t.Fatalf("a refused mark was kept: %v", err)
		}
	})
}

func TestAMarkIsOnRecordAndGrantsNothing(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		r, sue := g.Submit("A123", "50.00 USD"), g.Person("sue", refund.Supervisor)
		for _, mark := range []store.Mark{store.NeedlessReview, store.NeedlessReview, store.NoMark, store.NeedlessReview} {
			g.Check(g.Mark(t.Context(), sue, r.ID, mark, ""))
		}
		var marks []string
		for _, e := range g.Entries(r.ID) {
			if e.Event == store.FeedbackGiven {
				marks = append(marks, e.Facts.Code)
			}
		}
		if want := []string{"needless_review", "", "needless_review"}; !slices.Equal(marks, want) {
			t.Errorf("recorded %q, want %q", marks, want)
		}
		g.Expect(r, refund.Pending)
		g.ExpectPaid("A123")
	})
}
