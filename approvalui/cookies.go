package approvalui

import (
	"cmp"
	"net/http"
	"net/url"
	"time"
)

// cookie is what one of the desk's cookies is for.
type cookie string

const (
	sessionCookie cookie = "session"
	returnCookie  cookie = "return" // the page that asked for a sign-in
	attemptCookie cookie = "sso"    // a sign-in under way at an identity provider
)

// cookies names a desk's cookies after its port, since browsers share cookies
// between the ports of a host and two gates would sign each other out.
type cookies struct {
	prefix string
	secure bool
}

func cookiesFor(publicURL string) (cookies, error) {
	u, err := url.Parse(publicURL)
	switch {
	case err != nil:
		return cookies{}, err
	case u.Scheme == "https":
		// __Host- keeps a sibling subdomain from setting them.
		return cookies{"__Host-refundgate_" + cmp.Or(u.Port(), "443") + "_", true}, nil
	default:
		return cookies{"refundgate_" + cmp.Or(u.Port(), "80") + "_", false}, nil
	}
}

func (c cookies) get(v *visit, name cookie) string {
	found, err := v.Cookie(c.prefix + string(name))
	if err != nil {
		return ""
	}
	value, _ := url.QueryUnescape(found.Value) // "" if we did not write it
	return value
}

// set uses Lax, so that a link in a notification finds its reader signed in.
func (c cookies) set(v *visit, name cookie, value string, ttl time.Duration) {
	http.SetCookie(v.w, &http.Cookie{ //nolint:gosec // plain HTTP is allowed on loopback alone
		Name: c.prefix + string(name), Value: url.QueryEscape(value), Path: "/", MaxAge: int(ttl.Seconds()),
		HttpOnly: true, Secure: c.secure, SameSite: http.SameSiteLaxMode,
	})
}

// take reads a cookie and deletes it.
func (c cookies) take(v *visit, name cookie) string {
	value := c.get(v, name)
	if value != "" {
		c.set(v, name, "", -time.Second)
	}
	return value
}
