package e2e

import (
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
)

// setup is one folder of deploy/, as far as plain processes can act it out.
type setup struct {
	config   string // the text of its refundgate.yaml
	services []service
	routes   map[string]string // a path's beginning, to the service behind it
}

type service struct {
	name     string
	replicas int
	args     []string
	// env is from each variable's name to where its value is taken from.
	env map[string]string
}

func deployed(t *testing.T, name string) string {
	return string(must(os.ReadFile(filepath.Join("../deploy", name)))(t))
}

func documents[T any](t *testing.T, text string) (all []T) {
	// The decoder takes a key that overrides a merged one for a duplicate.
	decoder := yaml.NewDecoder(strings.NewReader(text), yaml.AllowDuplicateMapKey())
	for {
		var next T
		err := decoder.Decode(&next)
		if errors.Is(err, io.EOF) {
			return all
		}
		all = append(all, must(next, err)(t))
	}
}

// captures lists what a pattern's first group matches, line by line.
func captures(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile("(?m)"+pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

type composeFile struct {
	Services map[string]struct {
		Image       string
		Command     []string
		Environment map[string]string
	}
}

func composeSetup(t *testing.T) setup {
	s := setup{config: deployed(t, "compose/refundgate.yaml"), routes: map[string]string{}}
	for name, c := range documents[composeFile](t, deployed(t, "compose/compose.yaml"))[0].Services {
		if strings.Contains(c.Image, "refundgate") {
			s.services = append(s.services, service{name, 1, c.Command, c.Environment})
		}
	}
	for _, line := range captures(`^\s*import send (.+)`, deployed(t, "compose/Caddyfile")) {
		path, name, _ := strings.Cut(line, " ")
		s.routes[strings.TrimSuffix(path, "*")] = name
	}
	return s
}

type manifest struct {
	Kind     string
	Metadata struct{ Name string }
	Spec     struct {
		Replicas int
		Template struct {
			Spec struct{ Containers []container }
		}
		Rules []struct{ HTTP struct{ Paths []ingressPath } }
	}
}

type container struct {
	Args []string
	Env  []struct {
		Name      string
		ValueFrom struct {
			SecretKeyRef struct{ Name string } `yaml:"secretKeyRef"`
		} `yaml:"valueFrom"`
	}
}

type ingressPath struct {
	Path    string
	Backend struct{ Service struct{ Name string } }
}

func kubernetesSetup(t *testing.T) setup {
	read := func(name string) []manifest { return documents[manifest](t, deployed(t, "kubernetes/"+name)) }
	s := setup{config: deployed(t, "kubernetes/refundgate.yaml"), routes: map[string]string{}}
	shared := read("pod.yaml")[0].Spec
	for _, m := range read("roles.yaml") {
		if m.Kind != "Deployment" {
			continue
		}
		role := service{name: m.Metadata.Name, replicas: shared.Replicas, env: map[string]string{}}
		for _, c := range slices.Concat(shared.Template.Spec.Containers, m.Spec.Template.Spec.Containers) {
			role.args = append(role.args, c.Args...)
			for _, variable := range c.Env {
				role.env[variable.Name] = variable.ValueFrom.SecretKeyRef.Name
			}
		}
		s.services = append(s.services, role)
	}
	for _, p := range read("ingress.yaml")[0].Spec.Rules[0].HTTP.Paths {
		s.routes[p.Path] = p.Backend.Service.Name
	}
	return s
}

func systemdSetup(t *testing.T) setup {
	command := captures(`^ExecStart=\S+ (.+) --config `, deployed(t, "systemd/refundgate.service"))[0]
	unit := service{name: "refundgate", replicas: 1, args: strings.Fields(command), env: map[string]string{}}
	for _, name := range captures(`^(\w+)=`, deployed(t, "systemd/secrets.env.example")) {
		unit.env[name] = "secrets.env"
	}
	return setup{deployed(t, "systemd/refundgate.yaml"), []service{unit}, map[string]string{"/": unit.name}}
}

func TestOnlyPayoutIsGivenTheWriteCredential(t *testing.T) {
	for name, s := range map[string]setup{"compose": composeSetup(t), "kubernetes": kubernetesSetup(t)} {
		variable := captures(`write_token_env: (\w+)`, s.config)[0]
		payout := s.services[slices.IndexFunc(s.services, func(s service) bool { return s.name == "payout" })]
		source := payout.env[variable]
		if source == "" || !slices.Equal(payout.args, []string{"serve", "--roles", "payout"}) {
			t.Errorf("%s: payout runs %v with %v", name, payout.args, payout.env)
		}
		for _, other := range s.services {
			if other.name != "payout" && (other.env[variable] != "" || slices.Contains(slices.Collect(maps.Values(other.env)), source)) {
				t.Errorf("%s: %s is given %s", name, other.name, source)
			}
		}

		// Nor does it reach another container, or any of them in bulk.
		var all string
		for _, file := range must(filepath.Glob("../deploy/" + name + "/*.yaml"))(t) {
			all += string(must(os.ReadFile(file))(t))
		}
		if n := strings.Count(all, source); n != 1 {
			t.Errorf("%s: %s is used %d times, want once", name, source, n)
		}
		if found := captures(`\b(env_file|envFrom|secrets?):`, all); found != nil {
			t.Errorf("%s: %v can hand over secrets without naming them", name, found)
		}
	}
}
