# shellcheck shell=bash
# Building and loading images. None can be pulled.

# buildah with a store of its own; the locks and caches it puts under /var are thrown away.
bld() {
  mkdir -p "$TOOLS"/{images,buildah/{tmp,cni}}
  TMPDIR=$TOOLS/buildah/tmp BUILDAH_ISOLATION=chroot unshare -m sh -ec \
    'mount -nt tmpfs tmpfs /var/lib; mount -nt tmpfs tmpfs /var/cache; exec "$@"' - \
    buildah --root "$TOOLS/buildah/root" --runroot "$TOOLS/buildah/run" --storage-driver overlay "$@"
}
archive() { echo "$TOOLS/images/${1//[:\/]/_}.tar"; }
load() { # IMAGE.tar, or the NAME:TAG of an image that was built here
  local tar=$1
  [[ -f $tar ]] || tar=$(archive "$1")
  run ctr -n k8s.io images import - <"$tar"
}

build() { # NAME:TAG [buildah build arguments] DIR
  local tar
  tar=$(archive "$1")
  # Buildah's own limit of 1024 open files is too low for npm.
  bld build --pull-never --layers --format docker --iidfile "$tar.id.new" --ulimit "nofile=$(ulimit -Hn):$(ulimit -Hn)" \
    --cni-config-dir "$TOOLS/buildah/cni" -t "$@"
  if [[ ! -f $tar ]] || ! cmp -s "$tar.id" "$tar.id.new"; then
    rm -f "$tar.new"
    bld push -q "$1" "docker-archive:$tar.new:$1"
    mv "$tar.new" "$tar" && mv "$tar.id.new" "$tar.id"
  fi
  if is_up; then load "$tar"; fi
}

pause_image() {
  local dir=$TOOLS/pause
  mkdir -p "$dir" && cp "$(command -v catatonit)" "$dir/"
  printf 'FROM scratch\nCOPY catatonit /\nUSER 65535:65535\nENTRYPOINT ["/catatonit","-P"]\n' >"$dir/Dockerfile"
  build "$PAUSE" -q "$dir"
}

base_image() { # minimal Debian, Node.js 22 in /usr/local, and the user "node" (1000)
  if [[ -f $(archive "$BASE") ]]; then
    if is_up; then load "$(archive "$BASE")"; fi
    return
  fi
  local dir=$TOOLS/base
  rm -rf --one-file-system "$dir" && mkdir -p "$dir"
  unshare -m debootstrap --variant=minbase bookworm "$dir/root" >"$dir/debootstrap.log"
  micromamba create -qy -p "$dir/node" --relocate-prefix /usr/local -c conda-forge nodejs=22
  cp -a "$dir"/node/{bin,lib,ssl} "$dir/root/usr/local/"
  rm -rf "$dir"/root/{dev/*,usr/share/{doc,info,locale,man},var/cache/apt/*,var/lib/apt/lists/*}
  printf 'FROM scratch\nCOPY root /\nENV PATH=%s\nRUN useradd -m -u 1000 node\nCMD ["node"]\n' \
    /usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin >"$dir/Dockerfile"
  build "$BASE" -q "$dir"
  rm -rf --one-file-system "$dir"
}

python_image() { # the base image with Python 3.12 in /usr/local
  [[ ! -f $(archive "$PYTHON") ]] || return 0
  local dir=$TOOLS/python
  rm -rf "$dir" && mkdir -p "$dir"
  micromamba create -qy -p "$dir/python" --relocate-prefix /usr/local -c conda-forge python=3.12 pip
  printf 'FROM %s\nCOPY python/bin /usr/local/bin\nCOPY python/lib /usr/local/lib\nCMD ["python3"]\n' "$BASE" >"$dir/Dockerfile"
  build "$PYTHON" -q "$dir"
  rm -rf "$dir"
}

etcd_image() { # like etcd's own: its programs, and no shell
  [[ ! -f $(archive "$ETCD") ]] || return 0
  local dir=$TOOLS/etcd
  mkdir -p "$dir" && cp "$TOOLS"/kube/bin/{etcd,etcdctl} "$dir/"
  printf 'FROM scratch\nCOPY etcd etcdctl /usr/local/bin/\nENV PATH=/usr/local/bin\n' >"$dir/Dockerfile"
  build "$ETCD" -q "$dir"
  rm -rf "$dir"
}
