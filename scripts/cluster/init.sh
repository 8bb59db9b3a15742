# shellcheck shell=bash
# What keeps the cluster apart from the machine.


