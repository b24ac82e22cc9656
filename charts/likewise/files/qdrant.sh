#!/bin/bash
# qdrant.sh start PEERS   runs Qdrant as one pod of a StatefulSet whose headless Service is PEERS
# qdrant.sh current       fails once Qdrant should restart for a renewed certificate
set -eu
ordinal=${POD_NAME##*-}
mounted=$QDRANT__TLS__CERT
loaded=${TMPDIR:-/tmp}/loaded.crt

case $1 in
start)
  cat "$mounted" >"$loaded"
  options=(--uri "https://$POD_NAME.$2:6335")
  ((ordinal == 0)) || options+=(--bootstrap "https://${POD_NAME%-*}-0.$2:6335")
  exec ./entrypoint.sh "${options[@]}"
  ;;
current)
  # Qdrant's gRPC ports read their certificate only at start. Pods take turns, five minutes apart.
  age=$(($(date +%s) - $(stat -L -c %Y "$mounted")))
  if [[ $(<"$mounted") != "$(<"$loaded")" ]] && ((age >= ordinal * 300)); then
    echo "The certificate was renewed. Qdrant restarts to load it."
    exit 1
  fi
  ;;
esac
