package audit_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/refundgate/refundgate/internal/audit"
	"github.com/refundgate/refundgate/internal/gatetest"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

func save(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "saved")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func (s *site) receipt(r store.Request, withPrivate bool) string {
	receipt := must(s.log.Receipt(s.t.Context(), gatetest.Tenant, r.ID, withPrivate))(s.t)
	return string(must(json.MarshalIndent(receipt, "", "  "))(s.t))
}

func TestAReceiptVerifiesWithThePublicKeyAlone(t *testing.T) {
	eachSite(t, func(s *site) {
		r := s.pay(fifty)
		keys := []audit.PublicKey{must(s.log.PublicKey())(s.t)}
		text := s.receipt(r, true)
		read := func(text string) audit.Receipt { return must(audit.ReadReceipt(save(s.t, text)))(s.t) }

		if rows := must(read(text).Verify(keys))(s.t); len(rows) != 5 || rows[4].Event != store.RequestEnded {
			s.t.Fatalf("got %+v", rows)
		}
		if plain := s.receipt(r, false); strings.Contains(plain, "dana@") || strings.Contains(plain, `"A123"`) {
			s.t.Fatalf("personal data in %s", plain)
		}

		_, other, _ := audit.NewKey()
		_, err := read(text).Verify([]audit.PublicKey{other})
		expectError(s.t, err, "valid signature")
		for _, edit := range [][2]string{{"50.00 USD", "90.00 USD"}, {"dana@", "erin@"}} {
			_, err = read(strings.ReplaceAll(text, edit[0], edit[1])).Verify(keys)
			expectError(s.t, err, "has been changed")
		}
		short := read(text)
		short.Entries = short.Entries[:4]
		_, err = short.Verify(keys)
		expectError(s.t, err, "entries that were signed for")
		_, err = audit.ReadReceipt(save(s.t, strings.Replace(text, "{", `{"amount": "90.00",`, 1)))
		expectError(s.t, err, `unknown field "amount"`)
	})
}

func TestNoReceiptForWhatIsOpenForeignOrChanged(t *testing.T) {
	eachSite(t, func(s *site) {
		refused := func(tenant string, r store.Request, words string) {
			_, err := s.log.Receipt(s.t.Context(), tenant, r.ID, false)
			expectError(s.t, err, words)
		}
		r := s.pay(fifty)
		refused(gatetest.Tenant, s.Submit("A123", "1.00 USD"), "still pending")
		refused(gatetest.OtherTenant, r, "has no request")
		s.exec(`UPDATE audit_entries SET actor = 'gate' WHERE seq = 4`)
		refused(gatetest.Tenant, r, "entry 4 (id 5)")
	})
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	s := sqliteSite(t)
	receipt := s.receipt(s.pay(fifty), true)
	key, checkpoint := string(must(s.log.PublicKey())(t))+"\n", must(s.log.Latest(t.Context()))(t).Note
	for name, resave := range map[string]func(string) string{
		"Notepad": func(text string) string { return "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n") },
		"pasted":  func(text string) string { return "\n  " + strings.TrimSpace(strings.ReplaceAll(text, "\n", " \n  ")) },
		"PowerShell": func(text string) string {
			return must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text))(t)
		},
	} {
		t.Run(name, func(t *testing.T) {
			keys := must(audit.ReadPublicKeys([]string{save(t, resave(key))}))(t)
			saved := must(audit.ReadCheckpoint(save(t, resave(checkpoint))))(t)
			must(must(audit.ReadReceipt(save(t, resave(receipt))))(t).Verify(keys))(t)
			must(s.log.Verify(t.Context(), audit.Against{Keys: keys, Checkpoints: []audit.Checkpoint{saved}}))(t)
		})
	}
	_, err := audit.ReadPublicKeys([]string{filepath.Join(s.log.Dir, audit.KeyFile)})
	expectError(t, err, "is a private key")
	_, err = audit.ReadCheckpoint(save(t, key))
	expectError(t, err, "is not a checkpoint")
}

func TestExportFilters(t *testing.T) {
	eachSite(t, func(s *site) {
		r := s.pay(fifty)
		s.Advance(48 * time.Hour)
		s.Check(s.Pause(s.t.Context(), gatetest.Admin, gatetest.OtherTenant))
		s.seal()
		tomorrow := time.Now().Add(24 * time.Hour)
		for filter, want := range map[store.EntryFilter]int{
			{}: 8, {RequestID: r.ID}: 5, {Tenant: gatetest.OtherTenant}: 1, {Tenant: gatetest.OtherTenant, RequestID: r.ID}: 0,
			{Since: tomorrow}: 1, {Before: tomorrow}: 7,
		} {
			var out bytes.Buffer
			n := must(s.log.Export(s.t.Context(), &out, filter, false))(s.t)
			if text := out.String(); n != want || strings.Count(text, "\n") != want || strings.Contains(text, "dana@") {
				s.t.Errorf("%+v gave %d lines, want %d with no personal data:\n%s", filter, n, want, text)
			}
		}
		var out bytes.Buffer
		must(s.log.Export(s.t.Context(), &out, store.EntryFilter{}, true))(s.t)
		if !strings.Contains(out.String(), "dana@shop.example") {
			s.t.Errorf("no private parts in:\n%s", &out)
		}
	})
}

func TestTheStoryAnswersWhoWhatAndWhy(t *testing.T) {
	t.Parallel()
	s := sqliteSite(t)
	request := fifty
	request.Message = "broken\n2026-01-01T00:00:00Z  decision.recorded"
	r := s.SubmitRequest(request)
	_, err := s.Decide(t.Context(), s.Person("ida", refund.Auditor), r.ID, refund.Decision{Choice: refund.Approve, Fingerprint: r.Fingerprint})
	expectError(t, err, "needs the role")
	must(s.Decide(t.Context(), s.Person("dana"), r.ID, refund.Decision{Choice: refund.Approve, Fingerprint: r.Fingerprint, Reason: "saw the photo"}))(t)
	r = s.Expect(r, refund.Succeeded)

	trail := must(s.log.Trail(t.Context(), gatetest.Tenant, r.ID))(t)
	story := strings.Join(must(audit.Story(trail.Rows, trail.Rounds))(t), "\n")

	for _, want := range []string{
		"by app:support", `"u7"`, `"broken\n2026`, r.PolicyRevision, "Headphones", "role_required", "dana@shop.example", "saw the photo", r.Receipt.ID,
	} {
		if !strings.Contains(story, want) {
			t.Errorf("no %s in:\n%s", want, story)
		}
	}
}
