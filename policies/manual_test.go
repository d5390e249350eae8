package policies_test

import (
	"os"
	"regexp"
	"testing"
)

func TestManualsExamplesWork(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../docs/policy.md")
	if err != nil {
		t.Fatal(err)
	}
	files := regexp.MustCompile("(?s)```yaml(.*?)```").FindAllSubmatch(manual, -1)
	if len(files) < 2 {
		t.Fatal("the manual must show a policy first and its cases last")
	}
	results, err := parse(t, string(files[0][1])).RunCases(files[len(files)-1][1])
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range results {
		if r.Problem != "" {
			t.Errorf("%s: %s", r.Name, r.Problem)
		}
	}
}

func TestGuardedToolsManualsExamplesWork(t *testing.T) {
	t.Parallel()
	files := regexp.MustCompile("(?s)```yaml\n((?:name|traces):.*?)```").FindAllStringSubmatch(readText(t, "../docs/guarded-tools.md"), -1)
	if len(files) != 2 {
		t.Fatal("the manual must show one policy, and then its traces")
	}
	runTraces(t, files[0][1], files[1][1])
}
