# shellcheck shell=bash
# Sourced by the scripts that need SeaweedFS and a Kafka broker. It installs both into the user's cache folder.
# It needs Java 17 or later and Maven on the PATH, and micromamba unless SeaweedFS's `weed` is there too.
poms=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
tools=${XDG_CACHE_HOME:-$HOME/.cache}/lakehouse-kafka
seaweedfs=4.18
export PATH="$tools/seaweedfs-$seaweedfs/bin:$PATH" KAFKA_JARS=$tools/broker

# install_jars NAME puts the jars that NAME.pom.xml lists into $tools/NAME.
install_jars() {
  local name=$1 wanted
  wanted=$(cksum <"$poms/$name.pom.xml")
  if [ "$(cat "$tools/$name/.installed" 2>/dev/null)" != "$wanted" ]; then
    rm -rf "${tools:?}/$name"
    mvn -B -q -f "$poms/$name.pom.xml" -DoutputDirectory="$tools/$name" \
      org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies
    echo "$wanted" >"$tools/$name/.installed"
  fi
}

if ! command -v weed >/dev/null; then
  micromamba create -y -q -p "$tools/seaweedfs-$seaweedfs" -c conda-forge "seaweedfs=$seaweedfs"
fi
install_jars broker
