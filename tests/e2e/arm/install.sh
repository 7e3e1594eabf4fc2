#!/bin/sh
# Makes an emulated Raspberry Pi 4 in the folder $1, and installs this checkout for its $1/venv/bin/python.
# It needs Debian's qemu-user and mmdebstrap, and changes nothing outside that folder.
set -eu
mkdir -p "$1/venv/bin"
pi=$(realpath "$1")

# Raspberry Pi OS 12 is built on these packages. They are only unpacked, so none of their scripts runs.
if [ ! -x "$pi/root/usr/bin/python3.11" ]; then
  mmdebstrap --quiet --mode=chrootless --variant=extract --architectures=arm64 \
    --include=python3,libstdc++6 bookworm "$pi/root"
  rm -r "$pi/root/dev" "$pi/root/tmp" # They would hide the host's.
fi

# LLVM chooses its instructions by this file, and QEMU would show it the host's.
mkdir -p "$pi/root/proc"
cat >"$pi/root/proc/cpuinfo" <<END
processor	: 0
Features	: fp asimd evtstrm crc32 cpuid
CPU implementer	: 0x41
CPU architecture: 8
CPU variant	: 0x0
CPU part	: 0xd08
CPU revision	: 3
END

# Python takes this script for itself, so the processes that it starts are emulated too.
cat >"$pi/venv/bin/python" <<END
#!/bin/sh
exec qemu-aarch64 -cpu cortex-a72 -L "$pi/root" -0 "\$0" "$pi/root/usr/bin/python3.11" "\$@"
END
chmod +x "$pi/venv/bin/python"
echo "home = $pi/root/usr/bin" >"$pi/venv/pyvenv.cfg"
echo "include-system-site-packages = false" >>"$pi/venv/pyvenv.cfg"

# A Pi may have no compiler, so only wheels will do. Raspberry Pi OS 12 has glibc 2.36.
.venv/bin/uv build --quiet --wheel --clear --out-dir "$pi/wheel"
.venv/bin/uv pip install --quiet --target "$pi/venv/lib/python3.11/site-packages" \
  --python-version 3.11 --python-platform aarch64-manylinux_2_36 --only-binary :all: \
  --constraint requirements.lock --reinstall-package vedette "$pi"/wheel/*.whl
