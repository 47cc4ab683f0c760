//go:build unix

package clients_test

import (
	"os"
	"path/filepath"
	"regexp"

	"github.com/dibs/dibs/internal/testing/testbed"
)

// firstExample gives the first block of code in a README that is not for the shell.
func (s *site) firstExample(folder string) string {
	readme := must(os.ReadFile(filepath.Join(folder, "README.md")))
	for _, block := range regexp.MustCompile("(?s)```(\\w+)\n(.*?)```").FindAllStringSubmatch(string(readme), -1) {
		if block[1] != "sh" {
			return block[2]
		}
	}
	s.Fatalf("the README of %s has no example", folder)
	return ""
}

// sh runs a script outside the checkout, with the service's address in the environment.
func (s *site) sh(script string, env ...string) *process {
	s.serve()
	cmd := s.command("sh", "-ec", script)
	cmd.Env = append(cmd.Env, "PYTHONPATH=", "COMPOSER_ALLOW_SUPERUSER=1", "DIBS_URL="+s.url, "DIBS_TOKEN="+s.token, "DIBS_SECRET="+s.secret)
	cmd.Env = append(cmd.Env, env...)
	return s.start(cmd)
}

func eachPackageRunsItsFirstExample(s *site) {
	for _, program := range []string{"npm", "composer", "zip", "unzip", "python3", "php"} {
		testbed.Need(s, program)
	}
	testbed.Need(s, "flit", must(filepath.Abs("../.tools/bin/flit")))
	dist := "DIST=" + s.TempDir()
	s.sh(`"$BUILD" "$DIST"`, dist, "BUILD="+must(filepath.Abs("../scripts/dist-clients.sh"))).succeeds()

	for folder, script := range map[string]string{
		"python": `unzip -q "$DIST"/*.whl; test -f dibs/py.typed; python3 -S -c "$EXAMPLE"`,
		"js":     `echo {} >package.json; npm install --silent --offline "$DIST"/*.tgz; node --input-type=module -e "$EXAMPLE"`,
	} {
		printed := s.sh(script, dist, "EXAMPLE="+s.firstExample(folder)).succeeds()
		s.equal("that "+folder+" printed a fence in "+printed, regexp.MustCompile(`^[^<]* fence \d{9,}\n$`).MatchString(printed), true)
	}
}

func pythonsOwnTests(s *site) {
	s.onSocket()
	python := must(filepath.Abs("python"))
	s.sh(`python3 -X dev -W error -m unittest discover -s "$PYTHONPATH/tests"`, "PYTHONPATH="+python).succeeds()
}
