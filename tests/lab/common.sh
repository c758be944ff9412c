# Paths, credentials and installation steps that the lab's scripts share.
lab=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
home=$(realpath -m "${LAB_HOME:-$HOME/.cache/engine-lab}")
aws=(AWS_ACCESS_KEY_ID=lab-access AWS_SECRET_ACCESS_KEY=lab-secret AWS_REGION=us-east-1 AWS_EC2_METADATA_DISABLED=true)
export "${aws[@]}"
unset AWS_SESSION_TOKEN AWS_PROFILE
mkdir -p "$home/installed"

die() { echo "lab: $*" >&2; exit 1; }

# once PART FILE...: runs install_PART, unless it has run since that function and the files changed.
once() (
  stamp=$home/installed/$1
  wanted=$({ declare -f "install_$1"; cat /dev/null "${@:2}"; } | sha256sum)
  exec 9>"$stamp.lock"
  flock 9
  [[ -e $stamp && $(<"$stamp") == "$wanted" ]] && exit
  echo "lab: installing $1" >&2
  rm -f "$stamp"
  "install_$1" >&2
  echo "$wanted" >"$stamp"
)

# conda_forge FOLDER PACKAGE...
conda_forge() {
  command -v micromamba >/dev/null || die "put micromamba on the PATH: the lab installs $2 with it"
  rm -rf "$1"
  micromamba create -y -q -p "$1" -c conda-forge "${@:2}"
}

install_maven() { conda_forge "$home/maven" maven; }

maven() {
  if command -v mvn >/dev/null; then
    mvn -B -q "$@"
  else
    once maven
    micromamba run -p "$home/maven" mvn -B -q "$@"
  fi
}
