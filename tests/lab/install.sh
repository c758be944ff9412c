# Installs the servers, Spark and PyIceberg under $home. Jars stay in Maven's local repository.

install_jdk() {
  rm -rf "$home/jdk"
  for candidate in "${LAB_JDK:-}" /usr/lib/jvm/{java,temurin}-17-*; do
    if [[ -n $candidate && -x $candidate/bin/javac ]]; then
      ln -s "$candidate" "$home/jdk"
      return
    fi
  done
  conda_forge "$home/openjdk" openjdk=17
  ln -s openjdk/lib/jvm "$home/jdk"
}

install_python() {
  local version python
  version=$(<"$lab/../../.python-version")
  python=${LAB_PYTHON:-python$version}
  if ! "$python" -c 'import ensurepip' 2>/dev/null; then
    conda_forge "$home/cpython" "python=$version"
    python=$home/cpython/bin/python
  fi
  [[ $("$home/python/bin/python" -V 2>/dev/null) == "Python $version."* ]] || "$python" -m venv --clear "$home/python"
  "$home/python/bin/pip" install -q --disable-pip-version-check -r "$lab/requirements.txt"
}

install_minio() { conda_forge "$home/minio" minio-server; }

resolve() {
  maven -f "$lab/$1/pom.xml" dependency:build-classpath -DincludeScope=runtime -Dmdep.outputFile="$home/$1.classpath"
}

install_spark() { resolve spark; }

install_rest() {
  resolve rest
  "$home/jdk/bin/javac" -proc:none -cp "$(<"$home/rest.classpath")" -d "$home/rest" "$lab/rest/LabRestServer.java"
}

install_metastore() {
  local empty=$home/metastore/empty
  resolve metastore
  rm -rf "$empty" && mkdir -p "$empty"
  "$home/jdk/bin/javac" -proc:none -cp "$(<"$home/metastore.classpath")" -d "$home/metastore/classes" \
    "$lab/Loopback.java" "$lab/metastore/CreateSchema.java"
  metastore_java "$empty"
  (cd "$empty" && "${command[@]}" CreateSchema &>log) || die "see $empty/log"
}

install() {
  # A cache may outlive the JDK, the Python or the jars that it points to.
  [[ -x $home/jdk/bin/java ]] || rm -f "$home/installed/jdk"
  [[ -x $home/python/bin/python ]] || rm -f "$home/installed/python"
  for part in spark rest metastore; do
    [[ -e $home/$part.classpath && -e $(cut -d: -f1 "$home/$part.classpath") ]] || rm -f "$home/installed/$part"
  done
  once jdk
  once python "$lab/requirements.txt" "$lab/../../.python-version"
  once minio
  once spark "$lab/spark/pom.xml"
  once rest "$lab"/rest/{pom.xml,LabRestServer.java}
  once metastore "$lab"/metastore/{pom.xml,CreateSchema.java} "$lab/Loopback.java"
}
