#!/bin/sh
# Creates the account s_ID for each student id on stdin, as root, and prints "account,password" for new ones.
set -eu
for student_id in $(tr -cd '[:graph:]\n' | tr '[:upper:]' '[:lower:]'); do  # without BOM, CR or spaces
  account=s_$student_id
  if ! id "$account" >/dev/null 2>&1; then
    useradd --create-home --key HOME_MODE=0700 --groups bplab-students --shell /bin/bash "$account"
    password=$(tr -dc a-km-z2-9 </dev/urandom | head -c 12)
    echo "$account:$password" | chpasswd
    echo "$account,$password"
  fi
done
