package policies

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/refundgate/refundgate/refund"
)

const (
	rejectionMemory = 30 * 24 * time.Hour
	duplicateMemory = 24 * time.Hour
)

// forcedReviews finds what a person must look at, whatever the rules say.
func forcedReviews(f Facts, terms refund.Terms) findings {
	var found findings
	reviewIf := func(holds bool, code string) {
		if holds {
			found = append(found, reviewFor(code))
		}
	}
	onOrder := func(holds func(Other) bool) bool {
		return slices.ContainsFunc(f.Others, func(o Other) bool { return o.Terms.OrderID == terms.OrderID && holds(o) })
	}
	method, _ := f.Order.PaymentMethod(terms.Destination)

	reviewIf(!method.Original, DestinationNotOriginal)
	reviewIf(onOrder(func(o Other) bool { return o.Earlier && !o.Status.Final() }), EarlierRequestOpen)
	reviewIf(onOrder(func(o Other) bool {
		return o.Status == refund.Rejected && o.lastedPast(f.RequestedAt.Add(-rejectionMemory))
	}), RecentlyRejected)
	reviewIf(onOrder(func(o Other) bool {
		return o.Sent && o.lastedPast(f.RequestedAt.Add(-duplicateMemory)) && o.isFor(terms)
	}), PossibleDuplicate)
	reviewIf(!answersTo(f.Order, f.Request.OrderID), OrderIDDiffers)

	for _, conflict := range slices.SortedFunc(slices.Values(f.Conflicts), compareReasons) {
		conflict.Code = cmp.Or(conflict.Code, ConflictingEvidence)
		conflict.Message = cmp.Or(conflict.Message, builtIn[ConflictingEvidence])
		found = append(found, finding{route: refund.Review, reason: conflict, unverified: true})
	}
	return found
}

// lastedPast reports whether the request is open, or ended after t.
func (o Other) lastedPast(t time.Time) bool { return o.EndedAt.IsZero() || o.EndedAt.After(t) }

// isFor reports whether terms repeat the request, as it was paid or first asked.
func (o Other) isFor(terms refund.Terms) bool {
	return (terms.Amount == o.Terms.Amount || terms.Amount == o.Unamended) &&
		terms.Destination == o.Terms.Destination && slices.Equal(terms.Items, o.Terms.Items)
}

// answersTo reports whether id is a spelling of the order's id or of an alias.
func answersTo(order *refund.Order, id string) bool {
	bare := bareID(id)
	spells := func(known string) bool { return known == id || bare != "" && bareID(known) == bare }
	return spells(order.ID) || slices.ContainsFunc(order.Aliases, spells)
}

// bareID drops letter case, spaces, punctuation and each number's leading
// zeros, so that "#W-0012" and "w12" are alike.
func bareID(id string) string {
	var bare []rune
	for _, r := range strings.ToLower(id) {
		if unicode.IsSpace(r) || unicode.IsPunct(r) {
			continue
		}
		last := len(bare) - 1
		if unicode.IsDigit(r) && last >= 0 && bare[last] == '0' && (last == 0 || !unicode.IsDigit(bare[last-1])) {
			bare = bare[:last]
		}
		bare = append(bare, r)
	}
	return string(bare)
}
