# shellcheck shell=bash
# Runs commands under Debian's kernel for another architecture, in qemu. To be sourced.
#
# Architectures have Debian's names. Packages are unpacked under $GUEST_CACHE, never installed, and
# kept for the next run. Needs mmdebstrap, cpio, qemu-system-{arm,misc,x86}, clang-22 and lld-22.

cache=${GUEST_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/perfunwind-guests}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

declare -A kernel_package=([amd64]=linux-image-cloud-amd64 [arm64]=linux-image-cloud-arm64
	[armhf]=linux-image-armmp [riscv64]=linux-image-riscv64)
declare -A console=([amd64]=ttyS0 [arm64]=ttyAMA0 [armhf]=ttyAMA0 [riscv64]=ttyS0)
declare -A emulator=(
	[amd64]='qemu-system-x86_64 -cpu qemu64'
	# Where there is SVE, perf 6.1 asks for a register that the kernel refuses.
	[arm64]='qemu-system-aarch64 -machine virt -cpu max,pauth-impdef=on,sve=off,sme=off'
	[armhf]='qemu-system-arm -machine virt,highmem=off -cpu cortex-a15'
	[riscv64]='qemu-system-riscv64 -machine virt')

# debian_root ARCH PACKAGE...: prints a folder that holds the packages and all that they need.
debian_root() {
	local arch=$1 suite=bookworm root
	shift
	[ "$arch" != riscv64 ] || suite=trixie # The first release to have it.
	root=$cache/$arch-$(cksum <<<"$*" | cut -d' ' -f1)
	if [ ! -d "$root" ]; then
		rm -rf "$root.new"
		mkdir -p "$cache"
		mmdebstrap --quiet --variant=extract --mode=chrootless --architectures="$arch" \
			--include="$*" "$suite" "$root.new" >&2 || return
		# Absolute links would lead a linker to this machine's libraries.
		find "$root.new" -lname '/*' -exec sh -c \
			'for link; do ln -sfnr "$0$(readlink "$link")" "$link"; done' "$root.new" {} +
		mv "$root.new" "$root"
	fi
	echo "$root"
}

# guest_new ARCH: starts an empty guest, whose files go under $guest.
guest_new() {
	guest_arch=$1
	guest=$scratch/guest
	guest_system=$(debian_root "$1" "${kernel_package[$1]}" busybox-static linux-perf)
	rm -rf "$guest"
	mkdir -p "$guest"/{bin,dev,lib,out,proc,sys,tmp}
	ln -s lib "$guest/lib64"
	cp "$(find "$guest_system" -type f -path '*/bin/busybox')" "$guest/bin"
}

# guest_install ROOT FILE [FOLDER]: copies in a file, and the libraries of ROOT that it needs.
guest_install() {
	local root=$1 file=$2 name
	cp -L "$file" "$guest/${3:-bin}"
	for name in $(readelf -d "$file" | sed -n 's/.*Shared library: \[\(.*\)\]/\1/p'); do
		[ -e "$guest/lib/$name" ] ||
			guest_install "$root" "$(find "$root" -name "$name" -print -quit)" lib
	done
}

# guest_run FOLDER <SCRIPT: runs the script in the guest's /out, and copies what is there to FOLDER.
guest_run() {
	cat >"$guest/script"
	cat >"$guest/init" <<-'END'
		#!/bin/busybox sh
		/bin/busybox --install -s /bin
		mount -t proc proc /proc
		mount -t sysfs sysfs /sys
		mount -t devtmpfs dev /dev
		hostname guest
		dmesg -n 1
		cd /out
		HOME=/tmp PATH=/bin sh -e /script && tar -cz . | base64 | sed 's/^/result /'
		reboot -f
	END
	chmod +x "$guest/init"
	(cd "$guest" && find . | cpio --quiet --create --format=newc --owner=0:0) >"$scratch/initrd"

	# Only with -icount does qemu interrupt a basic block, so that prologues get samples.
	# shellcheck disable=SC2086 # The emulator's command is several words.
	timeout 1800 ${emulator[$guest_arch]} -icount shift=2,sleep=off -m 512 -nic none -no-reboot \
		-display none -serial "file:$scratch/console" \
		-kernel "$guest_system"/boot/vmlinu* -initrd "$scratch/initrd" \
		-append "console=${console[$guest_arch]} quiet panic=-1 cryptomgr.notests"

	if ! grep -aq '^result ' "$scratch/console"; then
		cat "$scratch/console" >&2
		echo "$guest_arch: the guest's script failed" >&2
		return 1
	fi
	mkdir -p "$1"
	sed -n 's/\r//; s/^result //p' "$scratch/console" | base64 -d | tar -xzmo -C "$1"
}
