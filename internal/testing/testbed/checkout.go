package testbed

import (
	"bytes"
	"errors"
	"fmt"
	"os/exec"
	"strings"
)

// ErrNoHistory is the error of a copy of the repository that lacks a commit, as a shallow clone does.
var ErrNoHistory = errors.New("the repository's history")

// Checkout puts the files of one of this repository's commits into the directory.
func Checkout(commit, dir string) error {
	root, err := exec.Command("git", "rev-parse", "--show-toplevel").Output()
	if err != nil {
		return fmt.Errorf("%w: %w", ErrNoHistory, err)
	}
	archive, err := exec.Command("git", "-C", strings.TrimSpace(string(root)), "archive", commit).Output()
	if err != nil {
		return fmt.Errorf("%w: %w", ErrNoHistory, err)
	}
	unpack := exec.Command("tar", "-x", "-C", dir)
	unpack.Stdin = bytes.NewReader(archive)
	if out, err := unpack.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
}
