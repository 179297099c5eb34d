//go:build linux && (amd64 || arm64)

package bubblewrap

import (
	"slices"
	"strings"
)

const (
	forAppArmor = "AppArmor restricts user namespaces, as on Ubuntu since 24.04. Let bwrap make them: `sudo apt install apparmor-profiles && " +
		"sudo cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict`"
	forContainer = "If this is a container, it forbids what bwrap needs. Start it with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined " +
		"--security-opt systempaths=unconfined` (in Kubernetes: Unconfined seccomp and AppArmor profiles, procMount: Unmasked and hostUsers: false), " +
		"which loosens that container, or run code on another host. Otherwise allow user namespaces: set the sysctls " +
		"user.max_user_namespaces and kernel.unprivileged_userns_clone above 0, and take RestrictNamespaces out of the systemd service"
	forOldVersion = "It needs bubblewrap 0.8 or later, not installed setuid"
	forRoot       = "Its folders need a working /bin/sh, and must be open to the worker's user or, if that is root, to nobody"
)

// advice returns the fix for what bwrap said, as a further sentence, or "".
func advice(said string, appArmor bool) string {
	mentions := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(said, phrase) })
	}
	var fix string
	switch {
	case mentions("Unknown option", "setuid mode"):
		fix = forOldVersion
	case appArmor && mentions("RTM_NEWADDR", "uid map"):
		fix = forAppArmor
	case mentions("namespace", "RTM_NEWADDR", "uid map", "make / slave", "mount proc", "pivot_root"):
		fix = forContainer
	case mentions("execvp", "source"):
		fix = forRoot
	default:
		return ""
	}
	return ". " + fix
}

func appArmorRestricts() bool {
	return slices.Contains(words("/proc/sys/kernel", "apparmor_restrict_unprivileged_userns"), "1")
}
