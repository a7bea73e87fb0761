#!/bin/sh
# Lists the includes that break the order of the core's folders, and fails if there are any.
cd "$(dirname "$0")" || exit

# What a folder may include, beside itself and util.
allowed() {
    case $1 in
        additive | experts | tasks | thought) echo 'run' ;;
        rules) echo 'additive' ;;
        learning) echo 'graph' ;;
        fock) echo 'graph|learning' ;;
        walk) echo 'graph|learning|run' ;;
        explain) echo 'graph|learning|walk' ;;
        *) echo 'util' ;;
    esac
}

for path in meps/*/; do
    folder=$(basename "$path")
    grep -rn '#include "' "$path" | grep -vE "\"meps/($folder|util|$(allowed "$folder"))/"
done | (! grep .) || exit

# The bindings compile as one unit, where a using-directive would reach into the files after it.
! grep -rn '^using namespace' bindings
