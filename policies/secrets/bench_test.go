package secrets_test

import (
	"strings"
	"testing"

	"github.com/refundgate/refundgate/policies/secrets"
)

func BenchmarkRemove(b *testing.B) {
	for name, line := range map[string]string{
		"plain":    "The parcel left the depot on Monday, and is due on Friday.\n",
		"keywords": "Your access token and API key are in the secret drawer now.\n",
	} {
		text := strings.Repeat(line, 64<<10/len(line))
		b.Run(name, func(b *testing.B) {
			secrets.Remove(line)
			for b.Loop() {
				secrets.Remove(text)
			}
		})
	}
}
