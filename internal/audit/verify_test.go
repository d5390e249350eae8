package audit_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/refundgate/refundgate/internal/audit"
	"github.com/refundgate/refundgate/internal/gate"
	"github.com/refundgate/refundgate/internal/gatetest"
	"github.com/refundgate/refundgate/internal/providers/sandbox"
	"github.com/refundgate/refundgate/refund"
)

const (
	cutToFour = `DELETE FROM audit_private WHERE entry_id > 4; DELETE FROM audit_entries WHERE seq >= 4;
		DELETE FROM audit_tree WHERE seq >= 4; DELETE FROM audit_checkpoints WHERE size > 4`
	unsealAll = `UPDATE audit_entries SET seq = NULL; DELETE FROM audit_tree; DELETE FROM audit_checkpoints`
)

func copyOfFirst(checksum, seq string) string {
	return `INSERT INTO audit_entries (at, tenant, request_id, event, actor, facts, private_digest, checksum, seq)
		SELECT at, tenant, request_id, event, actor, facts, private_digest, ` + checksum + `, ` + seq + ` FROM audit_entries WHERE seq = 0`
}

func TestAChangedRecordShows(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ change, want string }{
		"last entry deleted":   {`DELETE FROM audit_entries WHERE seq = 6`, "entry 6: it is missing"},
		"middle entry deleted": {`DELETE FROM audit_entries WHERE seq = 2`, "entry 2: it is missing"},
		"end cut off cleanly":  {cutToFour, "entries 4 to 6: missing"},
		"seq taken away":       {`UPDATE audit_entries SET seq = NULL WHERE seq = 6`, "entry 6: it is missing"},
		"all unsealed":         {unsealAll, "entries 0 to 6: missing"},
		"two swapped": {`UPDATE audit_entries SET seq = 99 WHERE seq = 4; UPDATE audit_entries SET seq = 4 WHERE seq = 5;
			UPDATE audit_entries SET seq = 5 WHERE seq = 99`, "entry 4 (id 6)"},
		"inserted at the end":  {copyOfFirst("checksum", "7"), "entry 7 (id 8)"},
		"inserted at the head": {copyOfFirst("checksum", "-5"), "no checkpoint covers"},
		"copied, unsealed":     {copyOfFirst("checksum", "NULL"), "id 8: it has a copy"},
		"typed, unsealed":      {copyOfFirst("''", "NULL"), "id 8: it is not as the gate writes"},
		"private part deleted": {`DELETE FROM audit_private WHERE entry_id = 5`, "entry 4 (id 5): its private part is gone"},
		"private part added":   {`INSERT INTO audit_private VALUES (1, '', '', '{}')`, "entry 0 (id 1)"},
		"private part alone":   {`INSERT INTO audit_private VALUES (99, '', '', '{}')`, "id 99"},
		"leaf deleted":         {`DELETE FROM audit_tree WHERE seq = 3`, "entry 3 (id 4)"},
		"checkpoint deleted":   {`DELETE FROM audit_checkpoints WHERE size = 7`, "entries 4 to 6"},
		"checkpoint changed":   {`UPDATE audit_checkpoints SET note = (SELECT note FROM audit_checkpoints WHERE size = 4)`, "entries 4 to 6"},

		"request's status":      {`UPDATE requests SET status = 'failed'`, "its status"},
		"request's amount":      {`UPDATE requests SET amount = 1`, "its amount"},
		"request's room freed":  {`UPDATE requests SET sent_at = NULL`, "its sends"},
		"request's date":        {`UPDATE requests SET paid_at = paid_at - 1`, "its time of payment"},
		"request's destination": {`UPDATE requests SET progress = replace(progress, 'pm_1', 'pm_2')`, "its destination"},
		"request's wording":     {`UPDATE requests SET asked = replace(asked, 'damaged', 'late')`, "its wording"},
		"request's customer":    {`UPDATE requests SET customer_id = ''`, "its customer"},
		"request deleted":       {`DELETE FROM decisions; DELETE FROM rounds; DELETE FROM request_keys; DELETE FROM requests`, "entry 1 (id 2)"},
		"package":               {`UPDATE rounds SET package = replace(package, 'Headphones', 'Speakers')`, "its package of round 1"},
		"decision's author":     {`UPDATE decisions SET reviewer_id = 'other'`, "its decision in round 1"},
		"decision deleted":      {`DELETE FROM decisions`, "its number of decisions"},
	} {
		t.Run(name, func(t *testing.T) {
			eachSite(t, func(s *site) {
				s.pay(fifty)
				s.whole()

				s.exec(c.change)

				expectError(s.t, s.verify(), c.want)
				s.record()
				_ = s.log.SealAll(s.t.Context()) // whether or not it goes on, it must hide nothing
				expectError(s.t, s.verify(), c.want)
			})
		})
	}
}

func TestEveryColumnIsCovered(t *testing.T) {
	eachSite(t, func(s *site) {
		s.pay(fifty)
		for table, row := range map[string]string{"audit_entries": "id IN (5, 105)", "audit_private": "entry_id IN (5, 105)"} {
			for column, value := range s.rows(`SELECT * FROM ` + table + ` WHERE ` + row)[0] {
				change, undo := column+" + 100", column+" - 100"
				if _, isText := value.(string); isText {
					change, undo = column+" || ' '", "rtrim("+column+")"
				}
				s.exec(fmt.Sprintf(`UPDATE %s SET %s = %s WHERE %s`, table, column, change, row))
				expectError(s.t, s.verify(), ": entry 4")
				s.exec(fmt.Sprintf(`UPDATE %s SET %s = %s WHERE %s`, table, column, undo, row))
				s.whole()
			}
		}
	})
}

func TestTextInANumbersPlaceIsNamed(t *testing.T) {
	t.Parallel()
	s := sqliteSite(t)
	s.pay(fifty)
	s.exec(`UPDATE audit_entries SET at = 'yesterday' WHERE seq = 5`)
	expectError(t, s.verify(), "entry 5 (id 6)")
}

func TestALogRewrittenUnderAnotherKeyShows(t *testing.T) {
	eachSite(t, func(s *site) {
		s.pay(fifty)
		pinned := audit.Against{Keys: []audit.PublicKey{must(s.log.PublicKey())(s.t)}}
		s.exec(unsealAll + `; DELETE FROM audit_entries WHERE id = 1`)
		s.record()
		s.Check(s.elsewhere(audit.Options{}).SealAll(s.t.Context()))
		forged := s.latest()

		expectError(s.t, s.verify(), "entries 0 to 6")
		_, err := s.elsewhere(audit.Options{SharedStore: true}).Verify(s.t.Context(), pinned)
		expectError(s.t, err, "not trusted")
		s.record()
		expectError(s.t, s.log.SealAll(s.t.Context()), "not whole")
		if s.latest() != forged {
			s.t.Fatal("the sealer signed over the forged tree")
		}
	})
}

func TestTheSealerExtendsOnlyTheSignedRoot(t *testing.T) {
	eachSite(t, func(s *site) {
		s.pay(fifty)
		before := s.latest()
		s.exec(`UPDATE audit_tree SET hashes = (SELECT hashes FROM audit_tree WHERE seq = 0) WHERE seq = 6`)
		s.record()

		expectError(s.t, s.log.SealAll(s.t.Context()), "does not lead to the signed root")
		if s.latest() != before {
			s.t.Fatal("the sealer signed")
		}
	})
}

func TestUnsealedEntriesAreCountedAndLeftAlone(t *testing.T) {
	eachSite(t, func(s *site) {
		s.Submit("A123", "50.00 USD")

		for range 2 {
			if r := s.whole(); r.Sealed != 0 || r.Unsealed != 3 || r.Requests != 1 {
				s.t.Fatalf("got %+v", r)
			}
		}
		if files := must(os.ReadDir(s.log.Dir))(s.t); len(files) > 0 {
			s.t.Fatalf("verifying wrote %v", files)
		}

		s.exec(`UPDATE audit_entries SET actor = 'gate' WHERE id = 2`)
		expectError(s.t, s.verify(), "the unsealed entry with id 2")
		expectError(s.t, s.log.SealAll(s.t.Context()), "the unsealed entry with id 2")
		if size := s.latest().Size; size != 2 {
			s.t.Fatalf("%d entries were sealed, want the other 2", size)
		}
	})
}

func TestAKillBeforeTheCheckpointIsKeptIsNoDamage(t *testing.T) {
	eachSite(t, func(s *site) {
		s.seal()
		path := filepath.Join(s.log.Dir, audit.CheckpointFile)
		older := must(os.ReadFile(path))(s.t)
		s.pay(fifty)
		s.Check(os.WriteFile(path, older, 0o600))

		behind := s.whole().Kept
		s.seal()

		if now := s.whole().Kept; behind != 1 || now != 7 {
			s.t.Fatalf("the kept checkpoint went from %d to %d entries, want 1 to 7", behind, now)
		}
	})
}

func TestEveryHonestEndingVerifiesWhileTheGateRuns(t *testing.T) {
	eachSite(t, func(s *site) {
		ctx, done := s.t.Context(), make(chan struct{})
		var checking sync.WaitGroup
		defer checking.Wait()
		defer close(done)
		checking.Go(func() {
			for {
				if err := fmt.Sprint(s.verify(), s.log.SealAll(ctx)); err != "<nil> <nil>" {
					s.t.Error(err)
				}
				select {
				case <-done:
					return
				case <-time.After(time.Millisecond):
				}
			}
		})
		decide := func(r refund.ID, fingerprint refund.Fingerprint, d refund.Decision) {
			d.Fingerprint, d.Reason = fingerprint, "because <of> this"
			must(s.Decide(ctx, s.Person("sue", refund.Reviewer, refund.Supervisor), r, d))(s.t)
		}

		s.Expect(s.Submit("nowhere", "1.00 USD"), refund.Denied)
		r := s.Submit("A123", "9.00 USD")
		decide(r.ID, r.Fingerprint, refund.Decision{Choice: refund.Amend, Amount: "8"})
		must(s.Cancel(ctx, s.App, r.ID))(s.t)
		r = s.SubmitRequest(refund.Request{CustomerID: "u7", OrderID: "A123", Items: []refund.Item{{ID: "i1", Quantity: 1}}, Reason: "late"})
		decide(r.ID, r.Fingerprint, refund.Decision{Choice: refund.Reject})
		r = must(s.Reopen(ctx, s.Person("sue"), r.ID))(s.t)
		s.Expect(r, refund.Pending)
		s.Advance(100 * time.Hour)
		s.Expect(r, refund.Expired)
		r = s.Expect(s.Approve(s.Submit("A123", "7.00 USD"), "dana"), refund.Succeeded)
		s.Check(s.Shop.Settle(r.Receipt.ID, refund.ReceiptFailed))
		s.Advance(time.Minute)
		must(s.Watch(ctx))(s.t)
		s.Expect(r, refund.Failed)
		s.Shop.Fail(sandbox.Fault{Route: sandbox.Send, Mode: sandbox.DropAfter, Times: 1})
		r = s.Expect(s.Approve(s.Submit("A123", "6.00 USD"), "dana"), refund.Unknown)
		must(s.Resolve(ctx, gatetest.Admin, gatetest.Tenant, r.ID, gate.Resolution{Reason: "not on the statement"}))(s.t)
		s.Advance(time.Minute)
		must(s.Watch(ctx))(s.t)
		s.Expect(r, refund.Succeeded)
		s.SetPolicy("name: confirm\nrules: [{id: all, when: true, then: confirm}]")
		other := gatetest.Ask("B456", "5.00 USD")
		other.CustomerID = "u8"
		r = s.SubmitRequest(other)
		s.Expect(must(s.Confirm(ctx, s.App, r.ID, refund.Confirmation{Fingerprint: r.Fingerprint, Confirmed: true}))(s.t), refund.Succeeded)
		must(s.log.Erase(ctx, gatetest.Admin, gatetest.Tenant, "u7"))(s.t)

		if report := s.whole(); report.Requests != 7 {
			s.t.Fatalf("got %+v", report)
		}
	})
}

func TestWhichKeysAreTrusted(t *testing.T) {
	eachSite(t, func(s *site) {
		ctx := s.t.Context()
		s.seal()
		first := must(s.log.PublicKey())(s.t)
		private, second, err := audit.NewKey()
		s.Check(err)
		shared := audit.Options{SharedStore: true, SharedKey: func() (string, error) { return private, nil }}
		s.record()

		expectError(s.t, s.elsewhere(shared).SealAll(ctx), "not trusted")
		shared.TrustedKeys = []string{string(first)}
		expectError(s.t, s.elsewhere(shared).SealAll(ctx), "does not list this process's key")
		shared.TrustedKeys = []string{string(first), string(second)}
		s.Check(s.elsewhere(shared).SealAll(ctx))
		shared.TrustedKeys = nil

		if r := must(s.elsewhere(shared).Verify(ctx, audit.Against{}))(s.t); r.Anchored != 2 {
			s.t.Fatalf("after the rotation: %+v", r)
		}
		_, err = s.log.Verify(ctx, audit.Against{Keys: []audit.PublicKey{first}})
		expectError(s.t, err, "entry 1: signed only by the key "+string(second))
		stranger := must(s.elsewhere(audit.Options{SharedStore: true}).Verify(ctx, audit.Against{}))(s.t)
		if text := strings.Join(stranger.Lines(), "\n"); !strings.Contains(text, "Warning: from entry 0 on") {
			s.t.Fatalf("a process with no key says:\n%s", text)
		}
		if mode := must(os.Stat(filepath.Join(s.log.Dir, audit.KeyFile)))(s.t).Mode(); mode != 0o600 {
			s.t.Fatalf("the key's mode is %v", mode)
		}
	})
}

func TestARestoreNeedsAPersonsWord(t *testing.T) {
	eachSite(t, func(s *site) {
		ctx := s.t.Context()
		s.seal()
		s.record()
		s.seal()
		if name := must(s.log.AcceptRestore(ctx, gatetest.Admin, "for nothing"))(s.t); name != "" {
			s.t.Fatalf("a whole log's checkpoint was set aside as %s", name)
		}
		s.exec(`DELETE FROM audit_entries WHERE seq = 1; DELETE FROM audit_tree WHERE seq = 1; DELETE FROM audit_checkpoints WHERE size = 2`)
		expectError(s.t, s.log.SealAll(ctx), "accept-restore")

		lost := must(audit.ReadCheckpoint(must(s.log.AcceptRestore(ctx, gatetest.Admin, "disk failed"))(s.t)))(s.t)
		s.seal()

		last := must(s.Store.Read(ctx).SealedFrom(s.whole().Sealed-1, 1))(s.t)[0]
		if last.Private.Reason != "disk failed" {
			s.t.Fatalf("the last entry is %+v", last)
		}
		_, err := s.log.Verify(ctx, audit.Against{Checkpoints: []audit.Checkpoint{lost}})
		expectError(s.t, err, "not what the checkpoint in")
	})
}
