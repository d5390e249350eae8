package notify

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/textproto"
	"strconv"
	"strings"
	"time"

	"github.com/wneessen/go-mail"

	"github.com/refundgate/refundgate/internal/config"
	"github.com/refundgate/refundgate/internal/providers"
)

// Some servers allow a sender only three connections at a time.
var mailManner = manner{atOnce: 3, personal: true}

type mailer struct {
	config.Email
	tls     *tls.Config
	options []mail.Option
}

func newMailer(cfg config.Email, timeout time.Duration) (sender, error) {
	password, err := cfg.PasswordEnv.Read("password_env")
	if err != nil {
		return nil, err
	}
	m := mailer{Email: cfg, tls: &tls.Config{ServerName: cfg.Host, MinVersion: tls.VersionTLS12}}
	if m.tls.RootCAs, err = readRoots(cfg.CAFile); err != nil {
		return nil, fmt.Errorf("ca_file: %w", err)
	}
	policy := mail.NoTLS
	if cfg.TLS == config.StartTLS {
		policy = mail.TLSMandatory
	}
	m.options = []mail.Option{mail.WithTimeout(timeout), mail.WithTLSPolicy(policy), mail.WithTLSConfig(m.tls), mail.WithoutNoop(), mail.WithoutRset()}
	if cfg.Username != "" {
		m.options = append(m.options, mail.WithUsername(cfg.Username), mail.WithPassword(password),
			mail.WithOpportunisticSMTPAuth(mail.SMTPAuthPlain, mail.SMTPAuthLogin))
	}
	return m, nil
}

// readRoots returns nil, which means the system's roots, for no file.
func readRoots(file string) (*x509.CertPool, error) {
	if file == "" {
		return nil, nil
	}
	pem, err := config.ReadFile(file)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("%s holds no PEM certificate", file)
	}
	return roots, nil
}

func (m mailer) send(ctx context.Context, msg message) error {
	letter, err := m.compose(msg)
	if err != nil {
		return err
	}
	client, err := mail.NewClient(m.Host, append([]mail.Option{mail.WithDialContextFunc(m.dialer(ctx))}, m.options...)...)
	if err != nil {
		return err
	}
	switch err := client.DialAndSendWithContext(ctx, letter); {
	case letter.IsDelivered(): // even if the goodbye failed
		return nil
	case ctx.Err() != nil:
		return errors.New(providers.Summary(ctx.Err()))
	default:
		return mailFailure(err)
	}
}

// dialer ties the connection to ctx. go-mail heeds a context only while it
// dials, and leaves the connection open if the greeting or sign-in fails.
func (m mailer) dialer(ctx context.Context) mail.DialContextFunc {
	return func(context.Context, string, string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(m.Host, strconv.Itoa(m.Port)))
		if err != nil {
			return nil, err
		}
		context.AfterFunc(ctx, func() { _ = conn.Close() })
		if m.TLS == config.ImplicitTLS {
			return tls.Client(conn, m.tls), nil
		}
		return conn, nil
	}
}

func (m mailer) compose(msg message) (*mail.Msg, error) {
	if msg.to == "" {
		return nil, errNobody
	}
	letter := mail.NewMsg(mail.WithNoDefaultUserAgent())
	if errors.Join(letter.From(m.From), letter.To(msg.to)) != nil {
		return nil, &refusal{why: "the address is malformed", forGood: true}
	}
	from := letter.GetFrom()[0].Address
	letter.SetMessageIDWithValue(msg.ID + from[strings.LastIndex(from, "@"):])
	letter.SetGenHeader("Auto-Submitted", "auto-generated") // so that no out-of-office reply comes back
	// The id keeps mail programs from threading two requests for one amount.
	letter.Subject(fmt.Sprintf("%s (%.8s)", msg.headline(), msg.request.ID))
	letter.SetBodyString(mail.TypeTextPlain, msg.details()+"\n\n"+msg.link()+"\n")
	return letter, nil
}

// mailFailure keeps a server's reply code and drops its words, which tend to
// quote the recipient.
func mailFailure(err error) error {
	if e, ok := errors.AsType[*mail.SendError](err); ok {
		if e.ErrorCode() == 0 {
			return fmt.Errorf("no answer while %s", e.Reason)
		}
		return &refusal{
			why:     fmt.Sprintf("answered %d while %s", e.ErrorCode(), e.Reason),
			forGood: e.Reason == mail.ErrSMTPRcptTo && e.ErrorCode() >= 500,
		}
	}
	if e, ok := errors.AsType[*textproto.Error](err); ok {
		return fmt.Errorf("answered %d to the greeting or sign-in", e.Code)
	}
	// go-mail has no error values for these.
	for _, extension := range []string{"STARTTLS", "SMTP AUTH"} {
		if strings.Contains(err.Error(), "does not support "+extension) {
			return errors.New("the server does not offer " + extension)
		}
	}
	return errors.New(providers.Summary(err))
}
