//go:build unix

package clients_test

import (
	"os"
	"path/filepath"
	"regexp"

	"github.com/dibs/dibs"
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
		"php": `unzip -q "$DIST"/*.zip -d package
			echo '{"repositories": [{"packagist.org": false}, {"type": "path", "url": "package"}]}' >composer.json
			composer -q require --no-audit dibs/dibs; printf %s "$EXAMPLE" >example.php; php example.php`,
	} {
		printed := s.sh(script, dist, "EXAMPLE="+s.firstExample(folder)).succeeds()
		s.equal("that "+folder+" printed a fence in "+printed, regexp.MustCompile(`^[^<]* fence \d{9,}\n$`).MatchString(printed), true)
	}
}

func aPHPShopMovesWithNoSecret(s *site) {
	s.onSocket()
	s.flags = []string{"--php-named", "lock_"}
	const shop = `require getenv('SUPPORT');
		$dibs = new Dibs\Client(getenv('DIBS_URL'));
		$records = new Dibs\Legacy\RecordLocks($dibs);
		$named = new Dibs\Legacy\NamedLocks($dibs);
		same([true, false], [(bool) $records->lockEx('shop', 9, 3, 600), (bool) $records->lockEx('shop', 9, 4)]);
		same(3, $records->getLockInfo('shop', 9)->uid);
		same([true, true], [(bool) $records->lock('shop', 9), (bool) $records->unlock('shop', 9)]);
		same([true, true], [(bool) $named->lock('lock_shop'), (bool) $named->unlock('lock_shop')]);
		same('李 & Co', $dibs->claim('shop/10', 7, ownerName: '李 & Co')->ownerName);
		same('secret', throws(Dibs\InvalidException::class, fn () => $dibs->token(7))->field);`
	s.sh(`php -r "$SHOP"`, "SHOP="+shop, "SUPPORT="+must(filepath.Abs("php/tests/support.php")), "http_proxy=http://"+testbed.FreeAddr(s)).succeeds()
	s.equal("the old classes' key", len(s.redis.Keys("str_exlock_shop_9")), 1)
	_, err := s.locks.Check(s.ctx, "shop/10", "7", dibs.AnyTab())
	s.ok(err)
}

func pythonsOwnTests(s *site) {
	s.onSocket()
	python := must(filepath.Abs("python"))
	s.sh(`python3 -X dev -W error -m unittest discover -s "$PYTHONPATH/tests"`, "PYTHONPATH="+python).succeeds()
}
