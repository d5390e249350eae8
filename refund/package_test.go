package refund_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"reflect"
	"testing"
	"time"

	"github.com/gowebpki/jcs"
	"pgregory.net/rapid"

	"github.com/refundgate/refundgate/refund"
)

// ingredients are what a package is made of, each as one string.
type ingredients struct{ ID, Amount, Destination, Fact, Message, Policy, Role, Asker, Customer string }

func (in ingredients) seal(t interface{ Fatal(...any) }) refund.Package {
	arguments, _ := json.Marshal(map[string]string{"amount": in.Amount, "destination": in.Destination})
	evidence, err := refund.NewEvidence(refund.OrderEvidence, "shop", map[string]any{"items": []any{map[string]string{"id": "i1", "name": in.Fact}}})
	if err != nil {
		t.Fatal(err)
	}
	p, err := refund.Package{
		RequestID: refund.ID(in.ID), Round: 1, Arguments: arguments, Evidence: []refund.Evidence{evidence},
		Target: refund.Target{CustomerID: in.Customer}, Claims: refund.Claims{Message: in.Message}, PolicyRevision: in.Policy,
		Needs: refund.Needs{{Role: refund.Role(in.Role), Approvals: 1}}, AskedBy: refund.Asker{RequestedBy: in.Asker},
		ExpiresAt: time.Unix(1_800_000_000, 0),
	}.Sealed()
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestAnyoneCanRecomputeAFingerprint(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := rapid.Make[ingredients]().Draw(t, "package").seal(t)
		shown, _ := json.MarshalIndent(p, "", " ")
		var rest map[string]any
		if err := json.Unmarshal(shown, &rest); err != nil {
			t.Fatal(err)
		}
		delete(rest, "approval_fingerprint")
		data, _ := json.Marshal(rest)
		canonical, _ := jcs.Transform(data)
		if got := fmt.Sprintf("sha256:%x", sha256.Sum256(canonical)); got != string(p.Fingerprint) {
			t.Fatalf("recomputed %s, and the package says %s", got, p.Fingerprint)
		}
	})
}

func TestAnyChangeMovesTheFingerprint(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		in := rapid.Make[ingredients]().Draw(t, "package")
		before := in.seal(t)
		for i := range reflect.TypeOf(in).NumField() {
			changed := in
			field := reflect.ValueOf(&changed).Elem().Field(i)
			field.SetString(field.String() + rapid.StringN(1, 3, -1).Draw(t, "more"))
			if changed.seal(t).Fingerprint == before.Fingerprint {
				t.Fatalf("%+v and %+v share a fingerprint", in, changed)
			}
		}
	})
}

func TestChangesNameWhatDiffers(t *testing.T) {
	before := ingredients{Amount: "50.00", Fact: "Lamp", Policy: "a@1"}.seal(t)
	after := ingredients{Amount: "40.00", Fact: "Desk", Policy: "a@1"}.seal(t)
	after.Round, after.ExpiresAt = 2, time.Unix(0, 0)

	got, err := refund.Changes(before, after)

	want := []refund.Change{{Path: "amount", Before: "50.00", After: "40.00"}, {Path: "order.items[i1].name", Before: "Lamp", After: "Desk"}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %v and %v, want %v", got, err, want)
	}
}

// These values are in stored requests and at providers. If they move, a
// request can be paid twice.
func TestIDsAndKeysNeverChange(t *testing.T) {
	id := refund.NewID("default", "u7", "key-1")
	if key := refund.IdempotencyKey("refund/" + string(id)); id != "b211174f-05fe-51cf-a3e6-5d566ebeb704" || key != "34e07300-611b-5c8d-a02d-20393697473b" {
		t.Errorf("got the id %s and the key %s", id, key)
	}
	if refund.NewID("default", "u", "7key-1") == id {
		t.Error("two customers share an id")
	}
}

func TestNeedsNeverGoDown(t *testing.T) {
	roles := rapid.SampledFrom([]refund.Role{"a", "b", "c"})
	needs := rapid.SliceOf(rapid.Custom(func(t *rapid.T) refund.Need {
		return refund.Need{Role: roles.Draw(t, "role"), Approvals: rapid.IntRange(1, 3).Draw(t, "approvals")}
	}))
	rapid.Check(t, func(t *rapid.T) {
		a, b := refund.Needs(needs.Draw(t, "a")), refund.Needs(needs.Draw(t, "b"))
		approvers := rapid.SliceOf(rapid.SliceOf(roles)).Draw(t, "approvers")
		if a.With(b...).MetBy(approvers) != (a.MetBy(approvers) && b.MetBy(approvers)) || a.MetBy(nil) {
			t.Fatalf("%v with %v is %v", a, b, a.With(b...))
		}
	})
}
