package bubblewrap

import "golang.org/x/sys/unix"

const nativeABI = unix.AUDIT_ARCH_AARCH64

var forbiddenHere []uint32
