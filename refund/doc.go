// Package refund is Refundgate's vocabulary: money, requests, orders, approval
// packages, decisions and statuses. It does no I/O and reads no clock.
package refund
