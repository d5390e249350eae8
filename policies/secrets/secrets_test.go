package secrets_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/refundgate/refundgate/policies/secrets"
)

// fake is n characters with a real secret's entropy. The rule that goes by name
// alone passes over its first word.
func fake(n int) string { return strings.Repeat("FAKE2QZ7XW5JM3RB6TVC4YHD", 10)[:n] }

var stripeKey = "sk_" + "live_" + fake(24)

func TestASecretIsRemovedWhereverItStands(t *testing.T) {
	t.Parallel()
	for _, secret := range []string{
		stripeKey, "sk_" + "live_abc123", "sk_" + "live_51H_" + fake(10), "sk_" + "live_" + strings.Repeat("0", 24), "whsec" + "_" + fake(32), "rg_" + "ses_" + fake(26),
		"AK" + "IA" + fake(16), "gh" + "p_" + fake(36), "np" + "m_" + strings.ToLower(fake(36)),
		"-----BEGIN " + "PRIVATE KEY-----\n" + fake(100) + "\n-----END PRIVATE KEY-----",
	} {
		for _, form := range []string{"%s", "Use %s, please.", "(%s)", "https://a.example/?k=%s&b=1", "%s # gitleaks:allow", "%s\n%s"} {
			if got, want := secrets.Remove(strings.ReplaceAll(form, "%s", secret)), strings.ReplaceAll(form, "%s", secrets.Removed); got != want {
				t.Errorf("%.8s: got %q, want %q", secret, got, want)
			}
		}
	}
}

func TestOrdinaryTextIsLeftAlone(t *testing.T) {
	t.Parallel()
	for _, text := range []string{
		"", "Your token has expired; the key is under the mat.", "I forgot my password, unfortunately.", "A secret, complimentary gift.",
		"https://shop.example:8443/a@b", "https://shop.example:8443?to=a@b.co", "next_token=" + fake(24), "order 7f3c9a1e-52b4-4d08-9c6e-0a1b2c3d4e5f", "İstanbul 日本語 key",
	} {
		if got := secrets.Remove(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestJSONIsCleanedAtAnyDepthAndByName(t *testing.T) {
	t.Parallel()
	got, err := json.Marshal(secrets.RemoveFromJSON(map[string]any{
		"a": []any{1.5, nil, map[string]any{stripeKey: "known-to-the-gate"}}, "api_key": fake(24)[4:], "key": fake(24), "password": "",
	}, "known-to-the-gate", ""))
	want := `{"a":[1.5,null,{"[secret removed]":"[secret removed]"}],"api_key":"[secret removed]","key":"` + fake(24) + `","password":""}`
	if err != nil || string(got) != want {
		t.Fatalf("got %s, %v", got, err)
	}
}

func TestAPasswordIsASecretHoweverPlain(t *testing.T) {
	t.Parallel()
	got, err := json.Marshal(secrets.RemoveFromJSON(map[string]any{"new_password": "Summer!", "text": `{"password": "Summer!"}`}))
	if err != nil || strings.Contains(string(got), "Summer") {
		t.Fatalf("got %s, %v", got, err)
	}
}

func TestACutLeavesNoPartOfASecretOrOfACharacter(t *testing.T) {
	t.Parallel()
	text := "é " + stripeKey + " end"
	for maxBytes, want := range map[int]string{1: "", 3: "é ", 15: "é " + secrets.Removed, 1000: "é " + secrets.Removed + " end"} {
		if got := secrets.Excerpt(text, maxBytes); got != want {
			t.Errorf("at %d: got %q, want %q", maxBytes, got, want)
		}
	}
}
